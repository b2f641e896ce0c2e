package format

import (
	"regexp"

	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/pattern"
)

// Contents are the options that find the rows inside a file that is not a plain table.
type Contents struct {
	Records     string `json:"records,omitempty" doc:"the array of a JSON document that holds the rows, such as Records or data.items, or . for the document as one row"`
	LinePattern string `json:"linePattern,omitempty" doc:"regular expression that splits each line of a log; each group (?P<name>...) is a column"`
	Member      string `json:"member,omitempty" doc:"a glob for the members to read from a zip or tar archive, such as orders*.csv"`
	// Keys come from the datastore's credentials, and are never stored with the options.
	Keys *pgp.Keys `json:"-"`
	// MemberColumn adds _member to the rows that come from an archive. It follows from pathColumns.
	MemberColumn bool `json:"-"`
}

// contents are [Contents] that have been checked and parsed.
type contents struct {
	linePattern *regexp.Regexp
	memberGlob  *pattern.Pattern
}

func (s *settings) parseContents() error {
	for _, parse := range []func() error{s.parseLinePattern, s.parseRecords, s.parseMember} {
		if err := parse(); err != nil {
			return err
		}
	}
	return nil
}

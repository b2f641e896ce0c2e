package format

import (
	"regexp"
)

// Contents are the options that find the rows inside a file that is not a plain table.
type Contents struct {
	LinePattern string `json:"linePattern,omitempty" doc:"regular expression that splits each line of a log; each group (?P<name>...) is a column"`
}

// contents are [Contents] that have been checked and parsed.
type contents struct {
	linePattern *regexp.Regexp
}

func (s *settings) parseContents() error {
	return s.parseLinePattern()
}

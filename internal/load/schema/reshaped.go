package schema

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/remedy"
)

// This file has the rules of [Rules.Reshape] that depend on what the table holds.

// An Unguarded error says that a file lacks a column that an option names, and has a
// new one, which may be that column under another name. Other files may yet bring the
// new column, and so decide it.
type Unguarded struct{ remedy.Message }

func (u *Unguarded) Error() string { return u.Text }

// Remedies implements [remedy.Carrier].
func (u *Unguarded) Remedies() []remedy.Remedy { return u.Message.Remedies }

// matchReshaped is match under a plan.
func (c *Converter) matchReshaped(b *column.Batch) ([]int, error) {
	for _, label := range c.labels {
		b.AddConstant(label.Column, label.Value)
	}
	if err := c.reshaped.Apply(b); err != nil {
		return nil, err
	}
	indexes := make([]int, len(b.Columns))
	for i := range b.Columns {
		source := &b.Columns[i]
		indexes[i] = c.findingFor(source.Name, source.Spelling, i, source.IsConstant())
		c.findings[indexes[i]].hashed = c.reshaped.Hashed(i)
	}
	return indexes, nil
}

// mayLeak reports whether the values of a member's batch may be some that must not be
// seen. Even an error about them could give one away.
func (c *Converter) mayLeak(member string) bool {
	if c.reshaped == nil {
		return false
	}
	_, lacks := c.reshaped.LacksIn(member)
	return lacks && len(c.schema.newColumns(c)) > 0
}

// newColumns returns the names of the file's own columns that s lacks.
func (s Schema) newColumns(c *Converter) (names []string) {
	for i, f := range c.findings {
		if !f.isLabel && s.place(c.findings, i) < 0 {
			names = append(names, f.name)
		}
	}
	return names
}

// checkLacks refuses a file that lacks a column which an option names, unless nothing can come of that.
func (s Schema) checkLacks(c *Converter) error {
	if c.reshaped == nil {
		return nil
	}
	lack, lacks := c.reshaped.Lacks()
	if !lacks {
		return nil
	}
	fresh := s.newColumns(c)
	own := len(slices.DeleteFunc(slices.Clone(c.findings), func(f finding) bool { return f.isLabel }))
	if len(fresh) > 0 {
		return &Unguarded{ExplainLack(lack, fresh, len(fresh) < own)}
	}
	if lack.Needed && c.ended {
		return ExplainLack(lack, nil, false).Err()
	}
	return nil
}

// ExplainLack says why a file with these new columns is refused. Unless sure says that
// they are names, they may be the first row of a file that has no header, and are not shown.
func ExplainLack(lack reshape.Lack, fresh []string, sure bool) remedy.Message {
	what := "the file"
	if lack.Member != "" {
		what = fmt.Sprintf("member %q", lack.Member)
	}
	lacks := remedy.Sprintf("%s has no column %q for %v", what, lack.Column, lack.Option)
	near, isNear := invalid.Nearest(lack.Column, fresh)
	switch {
	case len(fresh) == 0:
		return remedy.Sprintf("%v; correct the name, or leave the file out", lacks)
	case sure && len(fresh) == 1:
		near = fresh[0]
	case sure && !isNear:
		return remedy.Sprintf("%v, and has the new columns %s; if one of them is that column, name it with %v, and otherwise add them to the table first",
			lacks, list(fresh), remedy.Option("rename"))
	case !isNear:
		return remedy.Sprintf("%v, and has new columns, of which one may be it; correct the name or the file's header, or give the file's name for it with %v",
			lacks, remedy.Option("rename"))
	}
	return remedy.Sprintf("%v, and has the new column %q; if they are the same, correct the name or pass %v, and otherwise add the new column to the table first",
		lacks, near, remedy.Set("rename", near+"="+lack.Column))
}

// hashing returns c as it must be to take a file's values, which are hashed or not. One
// column never mixes plain values with hashes, or the hashes of two keys: equal values
// would differ, and an upsert would double their rows.
func (c Column) hashing(hashed bool, rules Rules) (Column, error) {
	switch {
	case !hashed && c.HashedWith != "":
		return c, remedy.Errorf("the column %q holds hashes, and these values would be plain; pass %v", c.Name, remedy.Set("hash", c.Name))
	case !hashed:
		c.Adopted = false
		return c, nil
	case c.HashedWith == "" && !c.Adopted:
		return c, remedy.Errorf("the column %q was loaded without %v, and would mix plain values with hashes; load into a new table, or drop that column first",
			c.Name, remedy.Option("hash"))
	case c.HashedWith != "" && rules.Reshape.Fingerprint() == "":
		return c, fmt.Errorf("the column %q holds hashes, so reading files for it takes their key; set $%s to that key", c.Name, reshape.HashKeyVariable)
	case c.HashedWith != "" && c.HashedWith != rules.Reshape.Fingerprint():
		return c, fmt.Errorf("the column %q was hashed with another key, so equal values would no longer match; set $%s or the credential %s to that key, or load into a new table",
			c.Name, reshape.HashKeyVariable, dest.HashKeyCredential)
	}
	c.HashedWith, c.Adopted = rules.Reshape.Fingerprint(), false
	return c, nil
}

// CheckHashes refuses rules under which no file could fill a column that they hash.
func (s Schema) CheckHashes(rules Rules) error {
	for _, c := range s.Columns {
		if rules.Reshape.Hashes(c.Key) {
			if _, err := c.hashing(true, rules); err != nil {
				return err
			}
		}
	}
	return nil
}

// likelyRename finds a file that gains one column and lacks another. It returns the index
// of that finding, or -1, and the column that it may stand for: the only one that is
// lacking or, of several, the one at the same position.
func (s Schema) likelyRename(c *Converter) (gained int, former string) {
	gained = -1
	lacked := slices.Repeat([]bool{true}, len(s.Columns))
	for i, f := range c.findings {
		switch at := s.place(c.findings, i); {
		case at >= 0:
			lacked[at] = false
		case f.isLabel:
		case gained >= 0:
			return -1, ""
		default:
			gained = i
		}
	}
	at := slices.Index(lacked, true)
	if slices.Contains(lacked[at+1:], true) {
		at = gained
	}
	if gained < 0 || at < 0 || at >= len(lacked) || !lacked[at] {
		return -1, ""
	}
	return gained, s.Columns[at].Name
}

// renameOffer says what to do if a new column is only another name for an old one.
func renameOffer(name, former string) remedy.Message {
	return remedy.Sprintf("the column %q came in a file that lacks %q; if they are the same, pass %v", name, former, remedy.Set("rename", name+"="+former))
}

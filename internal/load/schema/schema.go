// Package schema infers the columns of a table from the files that it is given.
// It knows nothing of SQL.
//
// A [Converter] reads one file against a [Schema] and finds what the file needs.
// [Schema.Admit] gives the schema that takes the file too, and [Changes] says
// what that means for the rows already stored. A new column stays open, so that
// any file of the run can still change its type, until [Schema.Finalize].
package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/remedy"
)

// The columns that every row carries.
const (
	FileColumn     = "_file"
	LoadedAtColumn = "_loaded_at"
)

// A Column is one of a table's own columns.
type Column struct {
	Name string `json:"name"`
	// Key matches the column with a file's, however either is spelled.
	Key string `json:"key"`
	// Spelling is the files' name for a column that is numbered because another
	// differs from it only in case or spacing.
	Spelling string `json:"spelling,omitempty"`
	column.Target
	// Optional says that the destination fills the column where a file lacks it.
	Optional bool `json:"optional,omitempty"`
	// Profile sums up the values of an open column.
	Profile column.Profile `json:"profile,omitzero"`
	// Since is the revision of the table that added an open column.
	Since int64 `json:"since,omitempty"`
	// InKey says that an open column is one of [Rules.Key].
	InKey bool `json:"inKey,omitempty"`
	// InsteadOf is a column that was lacking in the file which added this open one.
	InsteadOf string `json:"insteadOf,omitempty"`
	// HashedWith is the fingerprint of the key, if the column holds hashes.
	HashedWith string `json:"hashedWith,omitempty"`
	// Adopted says that the column was found in the table, and that no file has filled it since.
	Adopted bool `json:"adopted,omitempty"`
}

// Stored returns the type to store the column as. One with no value yet is text.
func (c Column) Stored() column.Type { return stored(c.Type) }

func stored(t column.Type) column.Type {
	if t.Kind == column.Unknown {
		return column.Type{Kind: column.Text}
	}
	return t
}

// A Schema is a value that can be stored as JSON. No method changes its receiver.
type Schema struct {
	Columns []Column `json:"columns,omitempty"`
	// Hints has, by key, what was seen in files that wait for an ambiguity to be
	// decided. Two such files may well decide each other.
	Hints map[string]column.Profile `json:"hints,omitempty"`
}

// Rules say how far files may bend a schema.
type Rules struct {
	// Types has the types that the user chose, by [column.Key].
	Types map[string]column.Type
	// Key names the columns in which every row needs a value.
	Key []string
	// Sequence, if set, names one more such column, and DeleteFlag one that every file needs.
	Sequence, DeleteFlag string
	// Strict forbids new, missing and widened columns.
	Strict bool
	// Fixed forbids new columns, because the user made the table.
	Fixed      bool
	MaxBadRows int
	// NoNUL refuses text with a zero byte.
	NoNUL bool
	// Name, if set, turns a file's column name into one that the destination takes.
	Name func(string) string
	// Reshape, if set, is applied to each batch first. The other rules use its names.
	Reshape *reshape.Plan
}

func (r Rules) inKey(key string) bool {
	return slices.ContainsFunc(r.Key, func(name string) bool { return column.Key(name) == key })
}

// Find returns the index of the column that a name matches, or -1.
func (s Schema) Find(name string) int { return s.find(name, column.Key(name), 0) }

// find tries the likely index first, since most files keep the table's order.
func (s Schema) find(name, key string, likely int) int {
	if likely < len(s.Columns) && s.Columns[likely].Name == name {
		return likely
	}
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.Key == key })
}

// IsOpen reports whether any column is not final yet.
func (s Schema) IsOpen() bool {
	return slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Origin == column.Open })
}

// ReadsLike reports whether a file would be read in the same way against either schema.
func (s Schema) ReadsLike(other Schema) bool {
	return maps.Equal(s.Hints, other.Hints) &&
		slices.EqualFunc(s.Columns, other.Columns, func(a, b Column) bool { return a.Name == b.Name && a.Target == b.Target })
}

// Choose applies the user's types to the columns that exist. Where the rules
// allow, a column may become text or a wider type of its kind.
func (s Schema) Choose(rules Rules) (Schema, error) {
	s.Columns = slices.Clone(s.Columns)
	for i, c := range s.Columns {
		chosen, ok := rules.Types[c.Key]
		if !ok {
			continue
		}
		next := c
		next.Origin, next.Profile = column.Chosen, column.Profile{}
		switch {
		case rules.Fixed && chosen.Kind == c.Type.Kind:
		case rules.inKey(c.Key) && c.Origin != column.Open && chosen.Kind == column.Text && c.Type.Kind != column.Text && c.Type.Kind != column.Integer:
			return s, remedy.Errorf("the key column %q is %s, and as text its stored values might not match the files' spelling, which would double keys; "+
				"load into a new table, or start this one over with %v", c.Name, c.Type, remedy.Set("mode", "replace"))
		case !rules.Fixed && (c.Origin == column.Open || chosen == c.Type || chosen == stored(column.Type{}) || Widens(c.Type, chosen)):
			next.Type = chosen
		default:
			return s, fmt.Errorf("column %q is %s already and cannot become %s; alter the table yourself, or load into a new one", c.Name, c.Type, chosen)
		}
		s.Columns[i] = next
	}
	return s, nil
}

// Admit returns the schema that also takes the file which c has read, or the
// reason why the rules refuse it. New columns are marked with revision.
func (s Schema) Admit(c *Converter, revision int64) (Schema, error) {
	if err := s.checkLacks(c); err != nil { // first, since other errors show names that may be values
		return s, err
	}
	if err := s.checkNames(c); err != nil {
		return s, err
	}
	next, shared := s, true
	for i, f := range c.findings {
		at, current := next.columnFor(c.findings, i, c.rules)
		adapted, err := next.adapt(current, f.profile(), c.rules)
		if err = cmp.Or(err, adapted.honours(f.declared)); err == nil {
			adapted, err = adapted.hashing(f.hashed, c.rules)
		}
		if err != nil {
			return s, err
		}
		if at >= 0 && adapted == current {
			continue
		}
		if shared {
			next.Columns, shared = slices.Clone(s.Columns), false
		}
		if at >= 0 {
			next.Columns[at] = adapted
		} else {
			adapted.Since = revision
			next.Columns = append(next.Columns, adapted)
		}
	}
	if len(next.Columns) > len(s.Columns) {
		if gained, former := s.likelyRename(c); gained >= 0 {
			if added := &next.Columns[next.place(c.findings, gained)]; added.Origin == column.Open {
				added.InsteadOf = former
			}
		}
	}
	return next, nil
}

// honours fails if a column would take a field as another type than the user declared for it.
func (c Column) honours(declared column.Type) error {
	from, to := declared.Kind, c.Type.Kind
	if from == column.Unknown || c.Origin != column.Final || from == to ||
		from == column.Integer && to == column.Decimal || from == column.Date && to == column.Timestamp {
		return nil
	}
	if wider := (column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: declared.Scale}); from == column.Decimal && Widens(c.Type, wider) {
		return remedy.Errorf("the layout declares %q as %s, but the table has it as %s; widen it with %v, and run %v on the files that were read under the earlier layout",
			c.Name, declared, c.Type, remedy.Set("type", c.Name+"="+wider.String()), remedy.Command("forget"))
	}
	return fmt.Errorf("the layout declares %q as %s, but the table has it as %s; correct the layout, or load into a new table", c.Name, declared, c.Type)
}

// columnFor returns a finding's column and its index, or a new column and -1.
func (s Schema) columnFor(findings []finding, i int, rules Rules) (int, Column) {
	name, key := s.identify(findings, i)
	if at := s.find(name, key, i); at >= 0 {
		return at, s.Columns[at]
	}
	fresh := Column{Name: name, Key: key, InKey: rules.inKey(key)}
	if name != findings[i].spelling {
		fresh.Spelling = findings[i].spelling
	}
	if findings[i].hashed {
		fresh.HashedWith = rules.Reshape.Fingerprint()
	}
	if rules.Name != nil {
		fresh.Name = rules.Name(name)
	}
	if chosen, ok := rules.Types[key]; ok {
		fresh.Type, fresh.Origin, fresh.InKey = chosen, column.Chosen, false
	}
	return -1, fresh
}

// adapt returns c as it must be to take the values of p.
func (s Schema) adapt(c Column, p column.Profile, rules Rules) (Column, error) {
	if c.Origin == column.Open {
		p.Merge(c.Profile)
	}
	if p == c.Profile {
		return c, nil
	}
	target, err := c.Adapt(c.Name, p)
	if hint, ok := s.Hints[c.Key]; ok && err != nil {
		p.Merge(hint)
		target, err = c.Adapt(c.Name, p)
	}
	if c.Origin == column.Open {
		c.Profile = p
	} else if rules.Strict {
		target.Type = c.Type
	}
	c.Target = target
	return c, err
}

// checkNames applies the rules on new and missing columns. What a file lacks is
// known only once it has been read to its end.
func (s Schema) checkNames(c *Converter) error {
	if len(s.Columns) == 0 || len(c.findings) == 0 {
		return nil
	}
	var fresh []string
	present, related := make([]bool, len(s.Columns)), false
	for i, f := range c.findings {
		if at := s.place(c.findings, i); at >= 0 {
			present[at], related = true, related || !f.isLabel
		} else {
			fresh = append(fresh, f.name)
		}
	}
	var offer remedy.Message
	if len(fresh) > 0 {
		if gained, former := s.likelyRename(c); gained >= 0 {
			offer = remedy.Sprintf(", or pass %v if it is the same as %q", remedy.Set("rename", c.findings[gained].name+"="+former), former)
		}
	}
	switch {
	case !related:
		return remedy.Errorf("the file has none of the table's columns: it has %s, and the table has %s; check its header, %v and %v (for JSON, %v), or leave the file out",
			list(fresh), list(s.names()), remedy.Option("delimiter"), remedy.Option("skip"), remedy.Option("records"))
	case len(fresh) > 0 && c.rules.Fixed:
		return remedy.Errorf("the table has no column %s, and sluice does not alter a table that it did not make; add the column%v", list(fresh), offer)
	case len(fresh) > 0 && c.rules.Strict:
		return remedy.Errorf("the table has no column %s, and %v forbids new ones; add the column or correct the file%v", list(fresh), remedy.Set("schema", "strict"), offer)
	}
	for i, own := range s.Columns {
		switch {
		case present[i] || own.Optional:
		case own.Required:
			return fmt.Errorf("the file has no column %q, which the table requires; correct the file or give the column a default", own.Name)
		case c.rules.Strict && c.ended:
			return remedy.Errorf("the file has no column %q, and %v forbids missing ones; correct the file", own.Name, remedy.Set("schema", "strict"))
		}
	}
	return nil
}

func (s Schema) names() []string {
	names := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Name
	}
	return names
}

// list quotes the first few names.
func list(names []string) string {
	const maxShown = 5
	var quoted []string
	for _, name := range names[:min(len(names), maxShown)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > maxShown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxShown)
	}
	return strings.Join(quoted, ", ")
}

// Hint remembers what was seen in a file that failed with a [*column.Ambiguity].
func (s Schema) Hint(c *Converter) Schema {
	hints := map[string]column.Profile{}
	maps.Copy(hints, s.Hints)
	for _, f := range c.findings {
		if cmp.Or(string(f.target.Notation.Dates), string(f.target.Notation.Mark)) != "" {
			hint := hints[f.key]
			hint.Merge(f.profile())
			hints[f.key] = hint
		}
	}
	s.Hints = hints
	return s
}

// Finalize fixes the types of the open columns. Its notes name the values that
// kept columns text, and the columns that may only have been renamed.
func (s Schema) Finalize() (final Schema, notes []remedy.Message) {
	final.Columns = slices.Clone(s.Columns)
	for i, c := range final.Columns {
		if c.Origin != column.Open {
			continue
		}
		// No value of a key can stand for null.
		why := c.Profile.WhyText(c.Name)
		if nulls := slices.ContainsFunc(why.Remedies, func(r remedy.Remedy) bool { return r.Option == "null" }); why.Text != "" && (!c.InKey || !nulls) {
			notes = append(notes, why)
		}
		if c.InsteadOf != "" {
			notes = append(notes, renameOffer(c.Name, c.InsteadOf))
		}
		c.Type, c.Origin, c.Profile, c.Since, c.InKey, c.InsteadOf = c.Stored(), column.Final, column.Profile{}, 0, false, ""
		final.Columns[i] = c
	}
	return final, notes
}

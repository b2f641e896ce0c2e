package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/remedy"
)

// A finding is what has been learnt of one column of a file.
type finding struct {
	name, key string
	// spelling is the name as the file has it, and stem is that one's key. Columns
	// are alike if they differ in spelling but not in stem.
	spelling, stem string
	alike          bool
	isLabel        bool
	hashed         bool
	// misfits sums up the batches that did not fit. Thousands of files may wait for
	// one transaction, and most have none.
	misfits *column.Profile
	// wholeDigits is the size of the numbers in the other batches.
	wholeDigits int
	// declared is the type that the user gave it, if any.
	declared column.Type

	// These belong to the current reading.
	target    column.Target
	ambiguity error
}

func (f finding) profile() (p column.Profile) {
	if f.misfits != nil {
		p = *f.misfits
	}
	p.WithPoint.Whole, p.WithComma.Whole = max(p.WithPoint.Whole, f.wholeDigits), max(p.WithComma.Whole, f.wholeDigits)
	return p
}

// A Converter turns the batches of one file into typed rows. It is optimistic:
// it converts to the types that it has, and studies only the values that do not
// fit them. Where that changes a type after rows have been returned, the reading
// is no good. It goes on to the end, to learn the rest, and must then be repeated.
type Converter struct {
	// Declares says that the types which batches declare are the user's own, as in a layout.
	Declares bool

	rules    Rules
	labels   []dest.Label
	findings []finding
	byKey    map[string]int
	// lateSigns has, by member, the signs that came after the first rows.
	lateSigns map[string]column.Signs
	reshaped  *reshape.File // nil without a plan

	// These belong to the current reading.
	schema        Schema
	begun         bool // rows have been returned
	reread, ended bool
	badRows       int
}

// NewConverter returns a converter for a file with these labels.
func NewConverter(labels []dest.Label) *Converter {
	return &Converter{labels: labels, byKey: map[string]int{}, lateSigns: map[string]column.Signs{}}
}

// Start begins a reading of the file, with all that earlier ones have learnt.
func (c *Converter) Start(s Schema, rules Rules) {
	if c.reshaped == nil && rules.Reshape != nil {
		c.reshaped = rules.Reshape.NewFile()
	}
	if len(c.findings) == 0 { // most files have the table's columns
		c.findings, c.byKey = make([]finding, 0, len(s.Columns)), make(map[string]int, len(s.Columns))
	}
	c.schema, c.rules = s, rules
	c.begun, c.reread, c.ended, c.badRows = false, false, false, 0
	for i := range c.findings {
		c.aim(i)
	}
}

// aim sets the target of a finding from the schema and all that has been seen.
func (c *Converter) aim(i int) {
	f := &c.findings[i]
	_, current := c.schema.columnFor(c.findings, i, c.rules)
	adapted, err := c.schema.adapt(current, f.profile(), c.rules)
	f.target, f.ambiguity = adapted.Target, err
	f.target.NoNUL = c.rules.NoNUL
	f.target.Required = f.target.Required || c.rules.inKey(current.Key) || c.rules.Sequence != "" && column.Key(c.rules.Sequence) == current.Key
}

// NeedsReread reports whether the rows of this reading must be thrown away.
func (c *Converter) NeedsReread() bool { return c.reread }

// End closes a reading that reached the end of the file. It returns a
// [*column.Ambiguity] if neither the file nor the schema decides a column, and
// an [*Unguarded] if a column to be hidden may have come under another name.
func (c *Converter) End() error {
	c.ended = true
	if err := c.schema.checkLacks(c); err != nil {
		return err
	}
	if _, ok := c.byKey[column.Key(c.rules.DeleteFlag)]; c.rules.DeleteFlag != "" && len(c.findings) > 0 && !ok {
		return remedy.Errorf("the file has no column %q, so its deletions cannot be told from its rows; correct the file or %v", c.rules.DeleteFlag, remedy.Option("deleteWhen"))
	}
	for _, f := range c.findings {
		if f.ambiguity != nil {
			return f.ambiguity
		}
	}
	return nil
}

// Positions returns the index in s of each of the file's columns, in the order
// of [Rows.Vectors]. It returns false if the rows were converted to other types
// than s has, so that the file must be read again.
func (c *Converter) Positions(s Schema) ([]int, bool) {
	positions := make([]int, len(c.findings))
	for i, f := range c.findings {
		if positions[i] = s.place(c.findings, i); positions[i] < 0 {
			return nil, false
		}
		used, final := f.target, s.Columns[positions[i]].Target
		if used.Type != final.Type || used.Origin > final.Origin || !used.Notation.Agrees(final.Notation) {
			return nil, false
		}
	}
	return positions, !c.reread
}

// Convert adds the labels to b and converts it. The rows do not point into b.
// A reading that must be repeated returns none. The error is the file's fault.
func (c *Converter) Convert(b *column.Batch) (Rows, error) {
	b.Signs |= c.lateSigns[b.Member]
	indexes, err := c.match(b)
	if err != nil {
		return Rows{}, err
	}
	if c.mayLeak(b.Member) { // until a later batch has the column, or the file ends
		c.reread = true
		return Rows{}, nil
	}
	rows := Rows{Len: b.Rows(), Vectors: make([]*column.Vector, len(c.findings))}
	misfits := make([][]int, len(indexes))
	for i, at := range indexes {
		rows.Vectors[at], misfits[i] = c.convertColumn(&b.Columns[i], b.Member, at)
	}
	// Values may have been read against a sign that is new, as 1.234 is against a late 2,5.
	if fresh := c.lateSigns[b.Member] &^ b.Signs; fresh != 0 {
		c.reread = c.reread || slices.ContainsFunc(c.findings, func(f finding) bool { return fresh.Oppose(f.target.Notation) })
	}
	c.begun = true
	if c.reread {
		rows.Release()
		return Rows{}, nil
	}
	lacks := func(name string) bool {
		at, ok := c.byKey[column.Key(name)]
		return rows.Len > 0 && (!ok || rows.Vectors[at] == nil)
	}
	if name := c.rules.Sequence; name != "" && lacks(name) {
		return Rows{}, remedy.Errorf("line %d: the sequence column %q is missing; correct the file or %v", b.Lines[0], name, remedy.Option("sequence"))
	}
	for _, name := range c.rules.Key {
		if lacks(name) {
			return Rows{}, remedy.Errorf("line %d: the key column %q is missing; correct the file or %v", b.Lines[0], name, remedy.Option("key"))
		}
	}
	return rows, c.reject(b, indexes, misfits, &rows)
}

// match returns the index of the finding for each column of b.
func (c *Converter) match(b *column.Batch) ([]int, error) {
	if c.reshaped != nil {
		return c.matchReshaped(b)
	}
	indexes := make([]int, len(b.Columns), len(b.Columns)+len(c.labels))
	for i := range b.Columns {
		indexes[i] = c.findingFor(b.Columns[i].Name, b.Columns[i].Spelling, i, false)
	}
	for _, label := range c.labels {
		// A column of the file beats a folder of the same name.
		if at := c.findingFor(label.Column, "", len(indexes), true); !slices.Contains(indexes, at) {
			b.AddConstant(label.Column, label.Value)
			indexes = append(indexes, at)
		}
	}
	return indexes, nil
}

func (c *Converter) findingFor(name, spelling string, likely int, isLabel bool) int {
	if likely < len(c.findings) && c.findings[likely].name == name {
		return likely
	}
	key := column.Key(name)
	if strings.HasPrefix(key, "_") && (key == column.Key(FileColumn) || key == column.Key(LoadedAtColumn)) {
		name, spelling = "_source"+name, ""
		key = column.Key(name)
	}
	at, ok := c.byKey[key]
	if !ok {
		at = len(c.findings)
		c.byKey[key], c.findings = at, append(c.findings, finding{name: name, key: key, spelling: name, stem: key, isLabel: isLabel})
		c.noteSpelling(at, spelling)
		c.aim(at)
		c.reread = c.reread || c.begun
	}
	return at
}

// noteSpelling records how the file spells a column that it had to number, unless
// it has that very spelling twice, so that only their order tells the two apart.
func (c *Converter) noteSpelling(at int, spelling string) {
	if spelling == "" || spelling == c.findings[at].name || slices.ContainsFunc(c.findings, func(f finding) bool { return f.spelling == spelling }) {
		return
	}
	f := &c.findings[at]
	f.spelling, f.stem, f.alike = spelling, column.Key(spelling), true
	if first, ok := c.byKey[f.stem]; ok {
		c.findings[first].alike = true
		c.aim(first)
	}
}

func (c *Converter) convertColumn(source *column.Column, member string, at int) (*column.Vector, []int) {
	f := &c.findings[at]
	if c.Declares {
		f.declared = source.Declared
	}
	out := newVector(f.target.Type.Kind, source)
	misfits := source.Convert(f.target, out)
	if signs := source.NewSigns(f.target, misfits); signs != 0 {
		c.lateSigns[member] |= signs
	}
	declaresType := f.target.Type.Kind == column.Unknown && source.Declared.Kind != column.Unknown
	if len(misfits) > 0 || declaresType {
		before := f.target
		if f.misfits == nil {
			f.misfits = new(column.Profile)
		}
		f.misfits.Add(source)
		if c.aim(at); f.target != before {
			misfits = source.Convert(f.target, out)
			c.reread = c.reread || c.begun && (f.target.Type != before.Type || !before.Notation.Agrees(f.target.Notation))
		}
		c.reread = c.reread || f.ambiguity != nil
	}
	switch {
	case f.target.Type.Kind == column.Unknown:
		// Blanks are values if the column turns out to be text.
		source.Convert(column.Target{Type: stored(f.target.Type)}, out)
	case f.target.Origin == column.Open && f.target.Type.Kind.IsExact():
		// A later type with more places must still have room for these.
		f.wholeDigits = max(f.wholeDigits, wholeDigits(out))
	}
	return out, misfits
}

// wholeDigits returns the most digits before the mark in an exact vector.
func wholeDigits(v *column.Vector) int {
	var largest column.Int128
	for _, n := range v.Ints {
		largest.Lo = max(largest.Lo, uint64(max(n, -n)))
	}
	for _, n := range v.Decimals {
		if n.Hi < 0 {
			n = n.Neg()
		}
		if n.Hi > largest.Hi || n.Hi == largest.Hi && n.Lo > largest.Lo {
			largest = n
		}
	}
	var buffer [column.MaxPrecision + 1]byte
	return max(len(largest.AppendText(buffer[:0], 0))-v.Type.Scale, 0)
}

// reject moves the bad rows of b out of rows, and fails if there are too many.
func (c *Converter) reject(b *column.Batch, indexes []int, misfits [][]int, rows *Rows) error {
	culprits := map[int]int{} // the first column that does not fit, in each row
	var dropped []int
	for i, bad := range misfits {
		for _, row := range bad {
			if _, seen := culprits[row]; !seen {
				culprits[row], dropped = i, append(dropped, row)
			}
		}
	}
	if len(dropped) == 0 && len(b.Bad) == 0 {
		return nil
	}
	slices.Sort(dropped)
	rows.Bad = slices.Clone(b.Bad)
	for _, row := range dropped[:min(len(dropped)-1, c.rules.MaxBadRows)+1] {
		rows.Bad = append(rows.Bad, b.Misfit(culprits[row], row, c.findings[indexes[culprits[row]]].target))
	}
	slices.SortStableFunc(rows.Bad, func(a, b *column.BadRow) int { return cmp.Compare(a.Line, b.Line) })
	allowed := c.rules.MaxBadRows - c.badRows
	c.badRows += len(rows.Bad)
	switch {
	case len(rows.Bad) > allowed && c.rules.MaxBadRows == 0:
		return remedy.Errorf("%w (or reject such rows with %v)", rows.Bad[0], remedy.Option("maxBadRows"))
	case len(rows.Bad) > allowed:
		return remedy.Errorf("%w (that is more bad rows than %v allows)", rows.Bad[allowed], remedy.Set("maxBadRows", strconv.Itoa(c.rules.MaxBadRows)))
	}
	for _, v := range rows.Vectors {
		if v != nil {
			v.Drop(dropped)
		}
	}
	rows.Len -= len(dropped)
	return nil
}

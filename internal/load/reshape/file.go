package reshape

import (
	"bytes"
	"maps"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// A File applies a plan to the batches of one file, over any number of readings.
type File struct {
	plan   *Plan
	layout *layout
	// found says, for each member, which of the plan's mentions it has shown. In JSON,
	// a column may first appear in any batch.
	found map[string][]bool
}

// NewFile starts on a file.
func (p *Plan) NewFile() *File { return &File{plan: p, found: map[string][]bool{}} }

// Apply reshapes a batch. Constant columns, if any, must come last. The error is the file's fault.
func (f *File) Apply(b *column.Batch) error {
	if !f.layout.fits(b) {
		var err error
		if f.layout, err = f.plan.layoutOf(b); err != nil {
			return err
		}
	}
	f.noteFound(b)
	f.pickRows(b)
	if f.plan.Hides() {
		hideRecords(b)
	}
	for i, a := range f.layout.actions {
		if !a.drop && a.into != i {
			if err := merge(b, &b.Columns[a.into], &b.Columns[i]); err != nil {
				return err
			}
		}
	}
	for i, a := range slices.Backward(f.layout.actions) {
		if a.drop || a.into != i {
			b.RemoveColumn(i)
			continue
		}
		c := &b.Columns[i]
		if c.Name, c.Spelling = a.to.name, a.to.spelling; a.hash {
			if err := f.plan.hashColumn(c); err != nil {
				return err
			}
		}
	}
	if len(f.layout.from) > 0 && len(b.Columns) == 0 {
		return remedy.Errorf("%v leaves it no column; leave the file out of the selection", remedy.Option("drop"))
	}
	return nil
}

// Hashed reports whether column i of the batch that was last reshaped holds hashes.
func (f *File) Hashed(i int) bool { return f.layout.hashed[i] }

// Dropped names, as the options do, the dropped columns that the file has shown.
func (f *File) Dropped() (names []string) {
	for i, m := range f.plan.mentions {
		for _, found := range f.found {
			if m.drop && found[i] {
				names = append(names, m.name)
				break
			}
		}
	}
	return names
}

func (f *File) noteFound(b *column.Batch) {
	if len(f.plan.mentions) == 0 || !slices.ContainsFunc(f.layout.from, func(h heading) bool { return !h.constant }) {
		return // a batch of nothing but bad rows says nothing of columns
	}
	found := f.found[b.Member]
	if found == nil {
		f.found[b.Member] = slices.Clone(f.layout.found)
	}
	for i := range found {
		found[i] = found[i] || f.layout.found[i]
	}
}

// merge gives into the values of another spelling of the same column.
func merge(b *column.Batch, into, from *column.Column) error {
	if into.Declared != from.Declared {
		into.Declared = column.Type{}
	}
	into.Untype()
	from.Untype()
	for row, cell := range from.Cells {
		switch have := into.Cells[row]; {
		case cell.Class == column.Null:
		case have.Class == column.Null:
			into.Cells[row] = cell
		case !bytes.Equal(b.Bytes(have), b.Bytes(cell)):
			problem := remedy.Sprintf("%v makes it one with the column %q, and their values differ; give each a name of its own", remedy.Option("rename"), into.Name)
			return &column.BadRow{Member: b.Member, Line: b.Lines[row], Column: from.Name, Problem: problem.Text, Named: problem.Remedies}
		}
	}
	return nil
}

// A Lack is a column that an option names, and that a file has not shown.
type Lack struct {
	Member, Column string
	Option         remedy.Remedy
	// Needed says that no row can be picked without the column.
	Needed bool
}

// LacksIn returns such a column of one member, which is "" outside an archive. One that is needed comes first.
func (f *File) LacksIn(member string) (lack Lack, lacks bool) {
	for i, found := range f.found[member] {
		m := &f.plan.mentions[i]
		if needed := !m.holds(nil); !found && (!lacks || needed && !lack.Needed) {
			lack, lacks = Lack{member, m.name, m.option(), needed}, true
			if needed {
				lack.Option = remedy.Option("where")
			}
		}
	}
	return lack, lacks
}

// Lacks is [File.LacksIn] for all members.
func (f *File) Lacks() (lack Lack, lacks bool) {
	if len(f.found) == 1 { // nearly always, and it saves sorting
		for member := range f.found {
			return f.LacksIn(member)
		}
	}
	for _, member := range slices.Sorted(maps.Keys(f.found)) {
		if l, ok := f.LacksIn(member); ok && (!lacks || l.Needed && !lack.Needed) {
			lack, lacks = l, true
		}
	}
	return lack, lacks
}

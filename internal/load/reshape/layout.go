package reshape

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// A layout is what a plan does to a batch that has certain columns.
type layout struct {
	from    []heading
	actions []action // for each of those
	tests   []test
	found   []bool // by mention
	hashed  []bool // for each column that is left
}

// A heading is what a layout depends on in a column.
type heading struct {
	name, spelling string
	constant       bool
}

func headingOf(c *column.Column) heading { return heading{c.Name, c.Spelling, c.IsConstant()} }

// written returns the name as the file has it, without the number of a repeat.
func (h heading) written() string { return cmp.Or(h.spelling, h.name) }

type action struct {
	to heading
	// byRename says that the user chose the name, so that other columns may share it.
	byRename   bool
	drop, hash bool
	// into is the column that takes this one's values, which may be itself.
	into int
}

// A test is a condition on some columns, which all land in one. There are none if the batch lacks it.
type test struct {
	*condition
	columns []int
}

func (l *layout) fits(b *column.Batch) bool {
	if l == nil || len(l.from) != len(b.Columns) {
		return false
	}
	for i := range b.Columns {
		if l.from[i] != headingOf(&b.Columns[i]) {
			return false
		}
	}
	return true
}

func (p *Plan) layoutOf(b *column.Batch) (*layout, error) {
	if l := p.latest.Load(); l.fits(b) {
		return l, nil
	}
	l := &layout{found: make([]bool, len(p.mentions))}
	taken := map[string]bool{} // the keys of the columns that a rename names exactly
	for i := range b.Columns {
		h := headingOf(&b.Columns[i])
		if l.from = append(l.from, h); p.exact[h.written()] != "" {
			taken[column.Key(h.written())] = true
		}
	}
	for i, h := range l.from {
		l.actions = append(l.actions, p.actionFor(h, taken))
		l.actions[i].into = i
	}
	for i := range p.mentions {
		l.apply(&p.mentions[i], i)
	}
	if err := l.resolveCollisions(); err != nil {
		return nil, err
	}
	for i, a := range l.actions {
		if !a.drop && a.into == i {
			l.hashed = append(l.hashed, a.hash)
		}
	}
	p.latest.Store(l)
	return l, nil
}

// actionFor names a column. Where a file has both Env and env, a rename of one leaves the other.
func (p *Plan) actionFor(h heading, taken map[string]bool) action {
	written := h.written()
	name := p.exact[written]
	if !taken[column.Key(written)] {
		name = p.renamed(written)
	}
	if name == "" && h.name != written { // a repeat, by its numbered name
		name = p.renames[column.Key(h.name)]
	}
	if name == "" && !p.snake {
		return action{to: h}
	}
	return action{to: heading{name: cmp.Or(name, p.styled(written)), constant: h.constant}, byRename: name != ""}
}

// apply marks the columns that a mention means. To hide too much is safer than too
// little, so that goes by any name that a column has or gets.
func (l *layout) apply(m *mention, number int) {
	t := test{condition: &m.condition}
	for i, h := range l.from {
		a := &l.actions[i]
		if column.Key(a.to.name) != m.final && !slices.Contains(m.keys, column.Key(h.name)) && !slices.Contains(m.keys, column.Key(h.written())) {
			continue
		}
		a.drop, a.hash, l.found[number] = a.drop || m.drop, a.hash || m.hash, true
		if !h.constant || len(t.columns) == 0 { // a column of the file beats a folder of the same name
			t.columns = append(t.columns, i)
		}
	}
	if m.isSet() {
		l.tests = append(l.tests, t)
	}
}

// resolveCollisions decides the columns that have come to one name. It never numbers
// two that the file tells apart, since the next file may have them in another order.
func (l *layout) resolveCollisions() error {
	first := map[string]int{}
	repeats := map[string]bool{}
	for i, h := range l.from {
		a := &l.actions[i]
		if a.drop {
			continue
		}
		if repeats[h.written()] && !h.constant && a.to != h && l.sharesName(i, first) {
			a.to.name, a.to.spelling = a.to.name+strings.TrimPrefix(h.name, h.written()), a.to.name
		}
		repeats[h.written()] = true
		key := column.Key(a.to.name)
		at, collides := first[key]
		switch {
		case !collides:
			first[key] = i
		case h.constant:
			a.drop = true
		case a.byRename || l.actions[at].byRename:
			a.into = at
			l.actions[at].hash = l.actions[at].hash || a.hash
		default:
			return remedy.Errorf("the column %q and the column %q would get the same name; give one a name of its own with %v",
				l.from[at].written(), h.written(), remedy.Option("rename"))
		}
	}
	return nil
}

func (l *layout) sharesName(i int, first map[string]int) bool {
	_, ok := first[column.Key(l.actions[i].to.name)]
	return ok
}

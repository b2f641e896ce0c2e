package web

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
)

// newFieldWidth is a guess that is easy to see over the sample lines.
const newFieldWidth = 8

func entryPrefix(at int) string { return fmt.Sprintf("transferEntity[%d].", at) }

func layoutPrefix(at, field int) string { return fmt.Sprintf("%slayout[%d].", entryPrefix(at), field) }

// contents are the answers to "what are the files?", and what each means for a table.
var contents = []struct {
	choice
	mode   string
	latest bool
}{
	{choice{"rows", "New rows"}, "", false},
	{choice{"changes", "Changes to rows, with any deletes"}, "upsert", false},
	{choice{"snapshots", "Full snapshots: keep the latest"}, "replace", true},
	{choice{"parts", "Together, the whole table"}, "replace", false},
}

func contentChoices() (choices []choice) {
	for _, c := range contents {
		choices = append(choices, c.choice)
	}
	return choices
}

func contentOf(e engine.Entity) string {
	for _, c := range contents {
		if c.mode == e.Mode && (c.mode != "replace" || c.latest == e.Latest) {
			return c.value
		}
	}
	return contents[0].value
}

func setContent(e *engine.Entity, value string) {
	for _, c := range contents {
		if c.value == value {
			e.Mode, e.Latest = c.mode, c.latest
		}
	}
}

// asShown returns an entry as its fields show it: with what it inherits, and any layout that it had before.
func (w *wizard) asShown(at int) engine.Entity {
	e := w.draft.TransferEntity[at]
	if e.Reading = *w.Datastore.ReadingFor(e); len(e.Layout) == 0 {
		m := w.remembered(at)
		e.Layout, e.LayoutUnit = m.Layout, cmp.Or(e.LayoutUnit, m.LayoutUnit)
	}
	e.Layout = slices.Clone(e.Layout)
	return e
}

// setReading has an entry read its files in some way, and differ from its datastore in no more than that takes.
func (w *wizard) setReading(e *engine.Entity, reading engine.Reading) {
	now, wanted, inherited := option.All(w.Datastore.ReadingFor(*e)), option.All(&reading), option.All(&w.Datastore.Reading)
	same := func(a, b option.Option) bool { return reflect.DeepEqual(a.Value.Interface(), b.Value.Interface()) }
	for i, own := range option.All(&e.Reading) {
		if same(now[i], wanted[i]) {
			continue
		}
		own.Value.Set(wanted[i].Value)
		e.Cleared = slices.DeleteFunc(e.Cleared, func(name string) bool { return name == own.Name })
		if same(wanted[i], inherited[i]) {
			own.Value.SetZero()
		} else if own.Value.IsZero() {
			e.Cleared = append(e.Cleared, own.Name)
		}
	}
}

func (w *wizard) readDestination(form url.Values) (mistake error) {
	entities := w.draft.TransferEntity
	showed := slices.Clone(entities)
	for i := range entities {
		if !w.takesRows() { // a folder has one set of fields, for all the entries
			mistake = cmp.Or(mistake, readOptions(form, entryPrefix(0), showed[0], &entities[i]))
			continue
		}
		mistake = cmp.Or(mistake, invalid.Under(strings.TrimSuffix(entryPrefix(i), "."), w.readTable(form, i)))
		if first, merged := w.mergedInto(i); merged {
			entities[i].Loading, entities[i].Latest = first.Loading, first.Latest
		}
	}
	return mistake
}

// readTable reads the fields of one entry. Those that its choices hide do not count.
func (w *wizard) readTable(form url.Values, at int) error {
	prefix, saved, showed, e := entryPrefix(at), &w.draft.TransferEntity[at], w.asShown(at), w.asShown(at)
	e.Table = strings.TrimSpace(form.Get(prefix + "table"))
	err := readOptions(form, prefix, showed, &e)
	for j, field := range e.Layout {
		err = cmp.Or(err, invalid.Under(fmt.Sprintf("layout[%d]", j), readOptions(form, layoutPrefix(at, j), field, &e.Layout[j])))
	}
	if content := form.Get(prefix + "content"); content != contentOf(showed) {
		setContent(&e, content)
	}
	m := w.remembered(at)
	readColumns(form, at, m.Columns, showed, &e)
	if e.Mode != "upsert" {
		e.Key, e.DeleteWhen, e.Sequence = nil, "", ""
	}
	m.Layout, m.LayoutUnit = nil, ""
	if e.Format != "fixed" && (e.Format != showed.Format || len(w.Datastore.ReadingFor(*saved).Layout) == 0) && len(e.Layout) > 0 {
		m.Layout, m.LayoutUnit, e.Layout, e.LayoutUnit = e.Layout, e.LayoutUnit, nil, ""
	}
	reading := e.Reading
	e.Reading = saved.Reading
	w.setReading(&e, reading)
	*saved = e
	return err
}

// mergedInto returns the earlier entry whose table this one loads too, and whose mode it follows.
func (w *wizard) mergedInto(at int) (engine.Entity, bool) {
	table := w.draft.TransferEntity[at].Table
	first := w.firstInto(table)
	return w.draft.TransferEntity[first], first < at && table != ""
}

func sameGlobs(a, b engine.Entity) bool {
	all := []string{selectAll}
	return slices.Equal(pick(len(a.Globs) == 0, all, a.Globs), pick(len(b.Globs) == 0, all, b.Globs))
}

func (w *wizard) actOnDestination(r *request, action string, at int) {
	e := &w.draft.TransferEntity[at]
	reading := *w.Datastore.ReadingFor(*e)
	field, isField := r.position("field", len(reading.Layout))
	switch {
	case action == "share-globs":
		e.Globs = w.draft.TransferEntity[w.firstInto(e.Table)].Globs
		w.focus = entryPrefix(at) + "table"
	case action == "close-columns":
		w.remembered(at).Columns, w.focus = nil, entryPrefix(at)+"table"
	case action == "add-field":
		w.focus = layoutPrefix(at, len(reading.Layout)) + "name"
		reading.Layout = append(slices.Clone(reading.Layout), format.Field{Name: fmt.Sprint("field", len(reading.Layout)+1), Width: newFieldWidth})
	case action == "delete-field" && isField:
		reading.Layout = slices.Delete(slices.Clone(reading.Layout), field, field+1)
		w.focus = fmt.Sprint("add-field-", at)
	}
	if len(reading.Layout) == 0 {
		reading.Layout = nil
	}
	w.setReading(e, reading)
}

package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
)

// newFieldWidth is a guess that is easy to see over the sample lines.
const newFieldWidth = 8

func entryPrefix(at int) string { return fmt.Sprintf("transferEntity[%d].", at) }

func layoutPrefix(at, field int) string { return fmt.Sprintf("%slayout[%d].", entryPrefix(at), field) }

func (w *wizard) readDestination(form url.Values) (mistake error) {
	entities := w.draft.TransferEntity
	showed := slices.Clone(entities)
	for i := range entities {
		if !w.takesRows() { // a folder has one set of fields, for all the entries
			mistake = cmp.Or(mistake, readOptions(form, entryPrefix(0), showed[0], &entities[i]))
			continue
		}
		e := &entities[i]
		e.Table = strings.TrimSpace(form.Get(entryPrefix(i) + "table"))
		err := readOptions(form, entryPrefix(i), *e, e)
		for j, field := range e.Layout {
			err = cmp.Or(err, invalid.Under(fmt.Sprintf("layout[%d]", j), readOptions(form, layoutPrefix(i, j), field, &e.Layout[j])))
		}
		if e.Format != showed[i].Format && e.Format != "fixed" && showed[i].Format == "fixed" {
			e.Layout, e.LayoutUnit = nil, ""
		}
		mistake = cmp.Or(mistake, invalid.Under(strings.TrimSuffix(entryPrefix(i), "."), err))
		if first, merged := w.mergedInto(i); merged {
			e.Loading = first.Loading
		}
	}
	return mistake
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
	field, isField := r.position("field", len(e.Layout))
	switch {
	case action == "share-globs":
		e.Globs = w.draft.TransferEntity[w.firstInto(e.Table)].Globs
		w.focus = entryPrefix(at) + "table"
	case action == "add-field":
		w.focus = layoutPrefix(at, len(e.Layout)) + "name"
		e.Layout = append(e.Layout, format.Field{Name: fmt.Sprint("field", len(e.Layout)+1), Width: newFieldWidth})
	case action == "delete-field" && isField:
		e.Layout = slices.Delete(e.Layout, field, field+1)
		w.focus = fmt.Sprint("add-field-", at)
	}
}

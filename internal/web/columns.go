package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/service"
)

// maxEditedColumns keeps the form of a very wide file small. The options' own fields have no limit.
const maxEditedColumns = 300

// columnOptions are the options that the column editor stands in for while it is open.
var columnOptions = []string{"rename", "drop", "hash", "type", "key"}

var (
	columnUses  = []choice{{"", "Keep"}, {"hash", "Hash"}, {"drop", "Drop"}}
	columnTypes = []choice{
		{"", "Inferred"}, {"text", "Text"}, {"integer", "Integer"}, {"decimal(18,2)", "Decimal, 2 places"}, {"float", "Float"}, {"boolean", "Boolean"},
		{"date", "Date"}, {"timestamp", "Timestamp"}, {"timestamptz", "Timestamp with zone"}, {"json", "JSON"},
	}
)

// A columnChoice is what an entry's options make of one column of its files.
type columnChoice struct {
	rename, use, kind string
	isKey             bool
}

func columnField(at, i int, name string) string {
	return fmt.Sprintf("%scolumn[%d].%s", entryPrefix(at), i, name)
}

// oneOf returns a test for the names by which options may call a column.
func oneOf(names ...string) func(string) bool {
	return func(other string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name != "" && column.Key(name) == column.Key(other) })
	}
}

func valueFor(options map[string]string, is func(string) bool) string {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if is(name) {
			return options[name]
		}
	}
	return ""
}

func choiceFor(e engine.Entity, name string) columnChoice {
	c := columnChoice{rename: valueFor(e.Rename, oneOf(name))}
	is := oneOf(name, c.rename)
	c.kind, c.isKey = valueFor(e.Type, is), slices.ContainsFunc(e.KeyColumns(), is)
	if slices.ContainsFunc(e.Drop, is) {
		c.use = "drop"
	} else if slices.ContainsFunc(e.Hash, is) {
		c.use = "hash"
	}
	return c
}

// choose changes the options for one column. Those that use its name in the table follow a rename.
func choose(e *engine.Entity, name string, was, c columnChoice) {
	is, final := oneOf(name, was.rename), cmp.Or(c.rename, name)
	kept := c.use != "drop"
	e.Rename = withValue(e.Rename, oneOf(name), name, pick(c.rename == name, "", c.rename))
	e.Type = withValue(e.Type, is, final, pick(c.use == "", c.kind, ""))
	e.Drop = withName(e.Drop, is, name, !kept)
	e.Hash = withName(e.Hash, is, name, c.use == "hash")
	e.Key = withName(e.KeyColumns(), is, final, c.isKey && kept)
	if is(e.Sequence) {
		e.Sequence = final
	}
	if flag, value, ok := strings.Cut(e.DeleteWhen, "="); ok && is(flag) {
		e.DeleteWhen = final + "=" + value
	}
}

// withValue returns options in which a column has a value under a name or, with "", none.
func withValue(options map[string]string, is func(string) bool, name, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, options)
	maps.DeleteFunc(changed, func(other, _ string) bool { return is(other) })
	if value != "" {
		changed[name] = value
	}
	return pick(len(changed) > 0, changed, nil)
}

// withName returns a list that has a column under a name, in any place that it had, or lacks it.
func withName(list []string, is func(string) bool, name string, wanted bool) []string {
	at := slices.IndexFunc(list, is)
	list = slices.DeleteFunc(slices.Clone(list), is)
	if wanted {
		list = slices.Insert(list, pick(at < 0, len(list), at), name)
	}
	return pick(len(list) > 0, list, nil)
}

// readColumns applies the rows of the column editor that differ from what it showed.
func readColumns(form url.Values, at int, names []string, showed engine.Entity, e *engine.Entity) {
	for i, name := range names {
		posted := func(field string) string { return strings.TrimSpace(form.Get(columnField(at, i, field))) }
		c := columnChoice{rename: posted("rename"), use: posted("use"), kind: posted("type"), isKey: posted("key") != ""}
		if was := choiceFor(showed, name); c != was {
			choose(e, name, was, c)
		}
	}
}

// openColumns starts the column editor, with the columns that an entry's first file has before it changes them.
func (a *app) openColumns(r *request, w *wizard, at int) error {
	plain := w.draft.TransferEntity[at]
	plain.PathColumns, plain.Loading = plain.PathColumns || len(plain.ReplaceBy) > 0, engine.Loading{OrderBy: plain.OrderBy, Reshaping: load.Reshaping{Names: plain.Names}}
	sample, err := a.service.Sample(r.ctx, w.Share.ID, plain, "", 0)
	if err != nil {
		return err
	}
	if n := len(sample.Columns); n == 0 || n > maxEditedColumns {
		return service.Conflict("the editor needs a sample with 1 to " + count(maxEditedColumns, "column") + "; use the fields under “How the table changes”")
	}
	m := w.remembered(at)
	m.Columns = nil
	for _, c := range sample.Columns {
		m.Columns = append(m.Columns, c.Name)
	}
	w.focus = columnField(at, 0, "rename")
	return nil
}

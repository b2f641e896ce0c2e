package load

import (
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// A table remembers the options whose absence would leak a column, double rows or let
// an older file win. It refuses every file of a run that lacks one, since even the
// error about a file can quote a value.

// rememberOptions notes the options under which these files have been loaded.
func (t *txn) rememberOptions(loaded []*job) {
	if len(loaded) == 0 {
		return
	}
	live, o := t.live, t.Options
	live.Drop = slices.DeleteFunc(slices.Clone(live.Drop), o.choosesType)
	for _, j := range loaded {
		for _, name := range j.converter.Dropped() {
			if !slices.ContainsFunc(live.Drop, func(known string) bool { return column.Key(known) == column.Key(name) }) {
				live.Drop = append(live.Drop, name)
			}
		}
	}
	if o.ranksFiles() {
		live.ReplaceBy, live.ByName = names(o.ReplaceBy), o.OrderBy == ByName
	}
}

func (o Options) choosesType(name string) bool {
	for chosen := range o.Type {
		if column.Key(chosen) == column.Key(name) {
			return true
		}
	}
	return false
}

// forgottenOption says which remembered option is missing, or returns nil.
func (t *target) forgottenOption(o Options) error {
	for _, name := range t.Drop {
		if o.Hides(name) || o.choosesType(name) {
			continue
		}
		kind := column.Type{Kind: column.Text}
		if at := t.Schema.Find(name); at >= 0 {
			kind = t.Schema.Columns[at].Stored()
		}
		return remedy.Errorf("the table was loaded with %v, and without it that column's values would be stored; pass that or, to load the column from now on, %v",
			remedy.Set("drop", name), remedy.Set("type", name+"="+kind.String()))
	}
	switch ranks := o.ranksFiles(); {
	case o.Mode == ledger.Replace:
	case len(t.ReplaceBy) > 0 && !ranks:
		return remedy.Errorf("the table was loaded with %v, and without it a file that is sent again would double its rows; pass that, or start the table over with %v",
			remedy.Set("replaceBy", strings.Join(t.ReplaceBy, ",")), remedy.Set("mode", ledger.Replace))
	case t.ByName && ranks && o.OrderBy == "":
		return remedy.Errorf("the table was loaded with %v, and without it an older file could win; pass that or, to go by times from now on, %v",
			remedy.Set("orderBy", ByName), remedy.Set("orderBy", ByModified))
	}
	return nil
}

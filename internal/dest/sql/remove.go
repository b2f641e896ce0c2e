package sql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

const (
	supersededSuffix   = "_superseded"
	supersededAtColumn = "_superseded_at"
)

// nameTaken is the error for a table of the user's that has the name of one of sluice's.
func nameTaken(name dialect.Name, holds string) error {
	return &load.Refusal{Err: fmt.Errorf("the table %q is not the one that sluice makes for %s; rename it", name.Table, holds)}
}

// remove takes rows out of the table. It may first have to alter TABLE_superseded.
func (p *part) remove(removals []*load.Removal) error {
	if len(removals) == 0 {
		return nil
	}
	if err := p.supersede(removals); err != nil {
		return err
	}
	err := p.forOwnRows(entriesOf(removals, func(r *load.Removal) bool { return r.Rows }), p.deleteFrom(p.name))
	if err != nil {
		return err
	}
	if err := p.dropRejects(entriesOf(removals, func(r *load.Removal) bool { return r.Rejects })); err != nil {
		return err
	}
	return fault.At("sql.removed")
}

func entriesOf(removals []*load.Removal, picks func(*load.Removal) bool) (entries []ledger.Entry) {
	for _, r := range removals {
		if picks(r) {
			entries = append(entries, r.Entry)
		}
	}
	return entries
}

func (p *part) deleteFrom(name dialect.Name) func(where string, args []any) error {
	return func(where string, args []any) error {
		return p.exec("DELETE FROM "+p.traits.Table(name)+where, args...)
	}
}

// forOwnRows is [part.forRowsOf] for the table itself, by the quickest way.
func (p *part) forOwnRows(entries []ledger.Entry, use func(where string, args []any) error) error {
	if p.bySpans {
		return p.forSpans(entries, use)
	}
	return p.forRowsOf(p.table, entries, use)
}

// bySince groups the escaped IDs of entries.
func bySince(entries []ledger.Entry) map[int64][]string {
	groups := map[int64][]string{}
	for _, e := range entries {
		groups[e.Since] = append(groups[e.Since], ledger.Escape(e.ID))
	}
	return groups
}

// forRowsOf calls use with WHERE clauses that together pick the rows which these
// files hold in a table.
func (p *part) forRowsOf(in *dialect.Table, entries []ledger.Entry, use func(where string, args []any) error) error {
	file, _ := load.Stamp(in.Columns, schema.FileColumn)
	loadedAt, _ := load.Stamp(in.Columns, schema.LoadedAtColumn)
	for since, files := range bySince(entries) {
		err := p.forFiles(p.bytewise(file), files, func(where string, args []any) error {
			if since != 0 {
				where += " AND " + p.traits.Name(loadedAt.Name) + " >= " + timeLiteral(loadedAt.Type, since)
			}
			return use(where, args)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func timeLiteral(t column.Type, micros int64) string {
	return "'" + string(load.TimeValue(t, micros).AppendText(nil, 0)) + "'"
}

// supersede copies the rows that go aside to TABLE_superseded, and counts them.
func (p *part) supersede(removals []*load.Removal) error {
	entries := entriesOf(removals, func(r *load.Removal) bool { return r.Aside })
	file, _ := load.Stamp(p.table.Columns, schema.FileColumn)
	counts := map[string]int64{}
	var name string
	var count int64
	err := p.forOwnRows(entries, func(where string, args []any) error {
		query := fmt.Sprintf("SELECT %s, count(*) FROM %s%s GROUP BY 1", p.exact(p.traits.Name(file.Name)), p.traits.Table(p.name), where)
		return p.each(query, args, []any{&name, &count}, func() { counts[name] = count })
	})
	for _, r := range removals {
		if r.Aside {
			r.Count = counts[ledger.Escape(r.Entry.ID)]
		}
	}
	if err != nil || len(counts) == 0 {
		return err
	}
	columns := slices.Clone(p.table.Columns)
	for i, c := range columns {
		if strings.EqualFold(c.Name, supersededAtColumn) {
			columns[i].Name = "_source" + c.Name
		}
	}
	to := p.beside(p.name.Table + supersededSuffix)
	aside, err := p.prepareSuperseded(to, append(slices.Clone(columns), p.define(supersededAtColumn, instantType)))
	if err != nil {
		return err
	}
	stamp, _ := aside.Find(supersededAtColumn)
	return p.forOwnRows(entries, func(where string, args []any) error {
		return p.exec(fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s FROM %s%s",
			p.traits.Table(to), p.traits.Names("", columns), p.traits.Name(stamp.Name),
			p.traits.Names("", p.table.Columns), timeLiteral(stamp.Type, time.Now().UnixMicro()), p.traits.Table(p.name), where), args...)
	})
}

// prepareSuperseded makes sure that a table can hold any value of these columns.
// It outlives the types that they had, and even the table that they were in.
func (p *part) prepareSuperseded(name dialect.Name, columns []dialect.Column) (*dialect.Table, error) {
	if err := p.ensure(name, columns, ""); err != nil {
		return nil, err
	}
	table, err := p.describe(name)
	if err != nil {
		return nil, err
	}
	if _, ours := table.Find(supersededAtColumn); !ours {
		return nil, nameTaken(name, "superseded rows")
	}
	for _, c := range columns {
		i := slices.IndexFunc(table.Columns, func(own dialect.Column) bool { return p.sameColumn(own.Name, c.Name) })
		if i < 0 {
			err = p.addColumn(name, c)
		} else if own := table.Columns[i]; follows(own, c) {
			err = p.Retype(p.ctx, p.conn, name, own, c.Type, false)
		} else if !p.takes(own, c) {
			err = p.Retype(p.ctx, p.conn, name, own, textType, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return p.describe(name)
}

// follows reports whether a superseded column can widen as the table's own has.
func follows(own, table dialect.Column) bool {
	from, to := own.Type, table.Type
	morePlaces := from.Kind == column.Decimal && to.Precision == column.MaxPrecision && to.Scale > from.Scale
	return from != to && !own.Foreign && !table.Foreign && (schema.Widens(from, to) || morePlaces)
}

// takes reports whether one column holds every value of another.
func (db *database) takes(to, from dialect.Column) bool {
	return strings.EqualFold(to.Declared, from.Declared) || db.holdsAs(to, textType) || db.holdsAs(to, from.Type) && !from.Foreign
}

func (db *database) sameColumn(a, b string) bool {
	return a == b || !db.traits.ExactColumns && strings.EqualFold(a, b)
}

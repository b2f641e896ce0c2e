package sql

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

const rejectsSuffix = "_rejects"

// A reject is one row of TABLE_rejects.
type reject struct {
	file     string
	loadedAt int64
	*column.BadRow
}

func (p *part) rejectsTable() dialect.Name { return p.beside(p.of.name.Table + rejectsSuffix) }

func (db *database) rejectColumns() []dialect.Column {
	return []dialect.Column{
		db.define("member", textType), db.define("line", integerType), db.define("column_name", textType), db.define("problem", textType),
		db.define("raw", textType), db.define(schema.FileColumn, textType), db.define(schema.LoadedAtColumn, instantType),
	}
}

// isRejects tells sluice's table of rejects from one of the user's that has its name.
func isRejects(table *dialect.Table) bool {
	return table != nil && !slices.ContainsFunc([]string{"member", "line", "column_name", "problem", "raw", schema.FileColumn}, func(name string) bool {
		_, ok := table.Find(name)
		return !ok
	})
}

func (p *part) prepareRejects() error {
	table, err := p.describe(p.rejectsTable())
	switch {
	case err != nil || isRejects(table):
		return err
	case table != nil:
		return nameTaken(p.rejectsTable(), "rejected rows")
	}
	return p.create(p.rejectsTable(), p.rejectColumns())
}

func (p *part) writeRejects(rejects []reject) error {
	escape := ledger.Escape
	err := p.insertRecords(p.rejectsTable(), p.rejectColumns(), len(rejects), func(i int) []any {
		r := &rejects[i]
		return []any{new(escape(r.Member)), &r.Line, new(escape(r.Column)), new(escape(r.Problem)), new(escape(r.Raw)), &r.file, &r.loadedAt}
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", p.rejectsTable().Table, err)
	}
	return nil
}

// dropRejects deletes the rejects that go with the rows of these files.
func (p *part) dropRejects(entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	table, err := p.describe(p.rejectsTable())
	if !isRejects(table) {
		return err
	}
	return p.forRowsOf(table, entries, p.deleteFrom(p.rejectsTable()))
}

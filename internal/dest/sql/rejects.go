package sql

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/load/schema"
)

const rejectsSuffix = "_rejects"

// A reject is one row of TABLE_rejects.
type reject struct {
	file     string
	loadedAt int64
	*column.BadRow
}

func (s *Sink) rejectsTable() dialect.Name { return s.beside(s.name.Table + rejectsSuffix) }

func (db *database) rejectColumns() []dialect.Column {
	return []dialect.Column{
		db.define("member", textType), db.define("line", integerType), db.define("column_name", textType), db.define("problem", textType),
		db.define("raw", textType), db.define(schema.FileColumn, textType), db.define(schema.LoadedAtColumn, instantType),
	}
}

// prepareRejects creates TABLE_rejects if these files have, or may have, any.
func (t *txn) prepareRejects(loads []*load) error {
	for _, l := range loads {
		if l.rest != nil && t.sink.options.MaxBadRows > 0 || slices.ContainsFunc(l.rows, func(r schema.Rows) bool { return len(r.Bad) > 0 }) {
			return t.ensure(t.sink.rejectsTable(), t.rejectColumns(), "")
		}
	}
	return nil
}

func (t *txn) writeRejects(rejects []reject) error {
	err := t.insertRecords(t.sink.rejectsTable(), t.rejectColumns(), len(rejects), func(i int) []any {
		r := &rejects[i]
		return []any{new(Escape(r.Member)), &r.Line, new(Escape(r.Column)), new(Escape(r.Problem)), new(Escape(r.Raw)), &r.file, &r.loadedAt}
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", t.sink.rejectsTable().Table, err)
	}
	return nil
}

// dropRejects deletes the rejects that go with the earlier rows of these files.
func (t *txn) dropRejects(loads []*load) (err error) {
	rejects := &target{name: t.sink.rejectsTable()}
	if len(loads) > 0 {
		rejects.table, err = t.describe(rejects.name)
	}
	if !rejects.has(schema.FileColumn) || err != nil {
		return err
	}
	return t.forRowsOf(rejects, loads, func(where string, args []any) error {
		return t.exec("DELETE FROM "+t.traits.Table(rejects.name)+where, args...)
	})
}

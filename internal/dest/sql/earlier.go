package sql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/load/schema"
)

const (
	supersededSuffix   = "_superseded"
	supersededAtColumn = "_superseded_at"
)

// retires reports whether the file's earlier rows are to meet this fate.
func (l *load) retires(f fate) bool {
	return l.earlier == f && (l.result.Outcome == "" || l.result.Outcome == dest.Duplicate)
}

// retire takes the earlier rows of changed files out of the table. It may first
// have to alter TABLE_superseded.
func (t *txn) retire(to *target, loads []*load) error {
	var moved, gone, redone []*load
	for _, l := range loads {
		if l.retires(supersede) {
			moved = append(moved, l)
		}
		if l.retires(supersede) || l.retires(drop) {
			gone = append(gone, l)
		}
		upsertedAgain := t.sink.options.Mode == Upsert && l.retires(stay) && l.hash == l.entry.hash
		if l.retires(drop) || upsertedAgain || to.Stage != nil && l.result.Outcome == "" {
			redone = append(redone, l)
		}
	}
	if len(gone)+len(redone) == 0 {
		return nil
	}
	if err := t.supersede(to, moved); err != nil {
		return err
	}
	err := t.forRowsOf(to, gone, func(where string, args []any) error {
		return t.exec("DELETE FROM "+t.traits.Table(to.name)+where, args...)
	})
	if err == nil {
		err = t.dropRejects(redone)
	}
	if err != nil {
		return err
	}
	return fault.At("table.retired")
}

// forRowsOf calls use with WHERE clauses that together pick the rows which these
// files hold in a table.
func (t *txn) forRowsOf(in *target, loads []*load, use func(where string, args []any) error) error {
	file, _ := in.stamp(schema.FileColumn)
	loadedAt, _ := in.stamp(schema.LoadedAtColumn)
	bySince := map[int64][]string{}
	for _, l := range loads {
		since := l.entry.loadedAt * l.entry.kept
		bySince[since] = append(bySince[since], l.file)
	}
	for since, files := range bySince {
		err := t.inChunks(files, column.Text, func(test string, args []any) error {
			where := " WHERE " + fmt.Sprintf(t.traits.Exact, t.traits.Name(file.Name)) + " " + test
			if since != 0 {
				where += " AND " + t.traits.Name(loadedAt.Name) + " >= " + timeLiteral(loadedAt.Type, since)
			}
			return use(where, args)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// timeValue returns a time as the one value of a vector, for a column of any type.
func timeValue(t column.Type, micros int64) *column.Vector {
	v := new(column.Vector)
	switch v.Reset(t, 1); {
	case t.Kind == column.Date:
		v.Ints[0] = micros / (24 * time.Hour).Microseconds()
	case len(v.Ints) > 0:
		v.Ints[0] = micros
	case len(v.Offsets) > 0:
		setText(v, 0, string(timeValue(instantType, micros).AppendText(nil, 0)))
	default:
		v.SetNull(0)
	}
	return v
}

func timeLiteral(t column.Type, micros int64) string {
	return "'" + string(timeValue(t, micros).AppendText(nil, 0)) + "'"
}

// supersede copies the rows of these files to TABLE_superseded.
func (t *txn) supersede(from *target, loads []*load) error {
	file, _ := from.stamp(schema.FileColumn)
	counts := map[string]int64{}
	var name string
	var count int64
	err := t.forRowsOf(from, loads, func(where string, args []any) error {
		query := fmt.Sprintf("SELECT %s, count(*) FROM %s%s GROUP BY 1", fmt.Sprintf(t.traits.Exact, t.traits.Name(file.Name)), t.traits.Table(from.name), where)
		return t.each(query, args, []any{&name, &count}, func() { counts[name] = count })
	})
	if err != nil || len(counts) == 0 {
		return err
	}
	for _, l := range loads {
		l.result.Superseded = counts[l.file]
	}
	to := t.sink.beside(from.name.Table + supersededSuffix)
	columns := slices.DeleteFunc(slices.Clone(from.table.Columns), func(c dialect.Column) bool { return c.Name == supersededAtColumn })
	stamp := t.define(supersededAtColumn, instantType)
	aside, err := t.prepareSuperseded(to, append(slices.Clone(columns), stamp))
	if err != nil {
		return err
	}
	stamp, _ = aside.Find(supersededAtColumn)
	return t.forRowsOf(from, loads, func(where string, args []any) error {
		return t.exec(fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s FROM %s%s",
			t.traits.Table(to), t.traits.Names("", columns), t.traits.Name(stamp.Name),
			t.traits.Names("", columns), timeLiteral(stamp.Type, time.Now().UnixMicro()), t.traits.Table(from.name), where), args...)
	})
}

// prepareSuperseded makes sure that a table can hold any value of these columns.
// It outlives the types that they had, and even the table that they were in.
func (t *txn) prepareSuperseded(name dialect.Name, columns []dialect.Column) (*dialect.Table, error) {
	if err := t.ensure(name, columns, ""); err != nil {
		return nil, err
	}
	table, err := t.describe(name)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		i := slices.IndexFunc(table.Columns, func(own dialect.Column) bool { return t.sameColumn(own.Name, c.Name) })
		if i < 0 {
			err = t.addColumn(name, c)
		} else if own := table.Columns[i]; follows(own, c) {
			err = t.Retype(t.ctx, t.conn, name, own, c.Type, false)
		} else if !t.takes(own, c) {
			err = t.Retype(t.ctx, t.conn, name, own, textType, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return t.describe(name)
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

package sql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// migrate gives a table the next schema. Since that commits in some databases, it
// must come before any change to rows.
func (t *txn) migrate(to *target, next schema.Schema) error {
	changes := schema.Changes(to.Schema, next)
	established := slices.ContainsFunc(to.Schema.Columns, func(c schema.Column) bool { return c.Origin == column.Settled })
	for _, change := range changes {
		if note := change.Note(); note != "" && established && to.Stage == nil {
			t.tell(remedy.Message{Text: note})
		}
		if !change.Reload {
			continue
		}
		if err := t.rewind(to, change.From.Since); err != nil {
			return err
		}
		// Keys that were equal as numbers may differ as text.
		if slices.Contains(t.keyOfRows(to), to.Schema.Find(change.From.Name)) {
			if err := t.forgetKeys(); err != nil {
				return err
			}
		}
	}
	if len(next.Columns) == 0 || len(changes) == 0 && to.table != nil {
		to.Schema = next
		return t.identify(to)
	}
	to.Intent, to.Made = &next, to.Made || to.table == nil
	if t.traits.DDLCommits {
		if err := t.save(); err != nil {
			return err
		}
	}
	return t.alter(to)
}

// rewind makes the files that were loaded since a revision due again. Their rows
// stay until each is loaded in its own place, so a file that is gone loses nothing.
func (t *txn) rewind(to *target, since int64) error {
	to.oweAll()
	return t.exec("UPDATE "+t.sink.own(ledgerTable)+" SET state = ? WHERE table_name = ? AND state = ? AND revision >= ? AND row_count > 0",
		string(ledger.Forgotten), to.key, string(ledger.Delivered), since)
}

// alter carries out a target's Intent, of which a killed run may have done a part.
func (t *txn) alter(to *target) (err error) {
	if to.Intent == nil {
		return nil
	}
	if to.table == nil {
		err = t.createTarget(to)
	} else {
		err = t.alterColumns(to)
	}
	if err != nil && t.traits.DDLCommits && t.ctx.Err() == nil {
		to.Intent = nil // or every later writer would fail at it too
		return errors.Join(err, t.save(), t.exec("COMMIT"))
	} else if err != nil {
		return err
	}
	to.Schema, to.Intent = *to.Intent, nil
	if to.table, err = t.describe(to.name); err != nil {
		return err
	}
	return t.identify(to)
}

func (t *txn) createTarget(to *target) error {
	var columns []dialect.Column
	for _, c := range to.Intent.Columns {
		defined := t.define(c.Name, c.Stored())
		if t.live.table != nil { // a stage, whose rows must be able to move to the table
			if actual, _ := t.live.table.Find(c.Name); actual.Foreign && actual.Type == c.Type {
				defined = actual
			}
		}
		if t.varied[c.Name] {
			defined.Declared += t.traits.VariedText
		}
		columns = append(columns, defined)
	}
	columns = append(columns, t.define(schema.FileColumn, textType), t.define(schema.LoadedAtColumn, instantType))
	if err := t.create(to.name, columns); err != nil {
		return err
	}
	return fault.At("table.altered")
}

// variedText returns the names of the text columns in which the first rows of
// these files are mostly distinct.
func variedText(s schema.Schema, loads []*load) map[string]bool {
	const sampleSize = column.MaxRows
	type sample struct {
		values   int
		distinct map[uint64]bool
	}
	samples := make([]sample, len(s.Columns))
	for _, l := range loads {
		for _, rows := range l.rows {
			for i, v := range rows.Vectors {
				seen := &samples[l.positions[i]]
				if v == nil || v.Type.Kind != column.Text || seen.values >= sampleSize {
					continue
				}
				if seen.values += rows.Len; seen.distinct == nil {
					seen.distinct = map[uint64]bool{}
				}
				for row := range rows.Len {
					seen.distinct[xxh3.Hash(v.Text(row))] = true
				}
			}
		}
	}
	varied := map[string]bool{}
	for i, seen := range samples {
		varied[s.Columns[i].Name] = seen.values >= sampleSize && len(seen.distinct) > seen.values*9/10
	}
	return varied
}

func (t *txn) alterColumns(to *target) (err error) {
	for _, change := range schema.Changes(to.Schema, *to.Intent) {
		switch actual, exists := to.table.Find(change.To.Name); {
		case !exists:
			err = t.addColumn(to.name, t.define(change.To.Name, change.To.Stored()))
		case !t.holdsAs(actual, change.To.Stored()):
			err = t.Retype(t.ctx, t.conn, to.name, actual, change.To.Stored(), change.Clear)
		}
		if err != nil {
			return fmt.Errorf("column %q must be %s for this file: %w", change.To.Name, change.To.Stored(), err)
		}
		if err := fault.At("table.altered"); err != nil {
			return err
		}
	}
	return nil
}

// identify remembers which table this is, to notice when it is dropped and made anew.
func (t *txn) identify(to *target) (err error) {
	if to.table == nil || to.Stage != nil || to.Exists && to.Identity == to.table.Identity {
		return nil
	}
	if to.table.Identity == "" {
		if err := t.Mark(t.ctx, t.conn, to.name); err != nil {
			return err
		}
		if to.table, err = t.describe(to.name); err != nil {
			return err
		}
	}
	to.Exists, to.Identity = true, to.table.Identity
	return nil
}

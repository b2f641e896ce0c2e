package load

import (
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// migrate gives a table the next schema, for these files. Since that commits in
// some tables, it must come before any change to rows.
func (t *txn) migrate(to *target, next schema.Schema, jobs []*job) error {
	changes := schema.Changes(to.Schema, next)
	established := slices.ContainsFunc(to.Schema.Columns, func(c schema.Column) bool { return c.Origin == column.Final })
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
		// Values that were equal or in order as numbers may not be as text.
		ranking := append(t.Options.KeyColumns(), t.Options.Sequence)
		if slices.ContainsFunc(ranking, func(name string) bool { return name != "" && column.Key(name) == change.From.Key }) {
			if err := t.forgetKeys(); err != nil {
				return err
			}
		}
	}
	if len(next.Columns) == 0 || len(changes) == 0 && to.seen.Exists {
		to.Schema = next
		return nil
	}
	to.Intent, to.Made = &next, to.Made || !to.seen.Exists
	if t.traits.AlterCommits {
		if err := t.save(); err != nil {
			return err
		}
	}
	return t.alter(to, func() map[string]bool { return variedText(next, jobs) })
}

// rewind makes the files that were loaded since a revision due again. Their rows
// stay until each is loaded in its own place, so a file that is gone loses nothing.
func (t *txn) rewind(to *target, since int64) error {
	to.repeatAll()
	return revise(to.tx, ledger.Query{State: ledger.Delivered}, func(e *ledger.Entry) bool {
		e.State = ledger.Forgotten
		return e.Revision >= since && e.Rows > 0
	})
}

// alter carries out a target's Intent, of which a killed run may have done a part.
func (t *txn) alter(to *target, varied func() map[string]bool) error {
	if to.Intent == nil {
		return nil
	}
	err := to.tx.Alter(Alteration{From: to.Schema, To: *to.Intent, Varied: varied})
	if _, refused := errors.AsType[*Refusal](err); refused && t.traits.AlterCommits {
		to.Intent = nil // or every later writer would fail at it too
		if err := t.save(); err != nil {
			return err
		}
		return errors.Join(err, to.tx.Alter(Alteration{}))
	} else if err != nil {
		return err
	}
	to.Schema, to.Intent = *to.Intent, nil
	return to.refresh()
}

// variedText returns the names of the text columns in which the first rows of
// these files are mostly distinct.
func variedText(s schema.Schema, jobs []*job) map[string]bool {
	const sampleSize = column.MaxRows
	type sample struct {
		values   int
		distinct map[uint64]bool
	}
	samples := make([]sample, len(s.Columns))
	for _, j := range jobs {
		for _, rows := range j.rows {
			for i, v := range rows.Vectors[:min(len(rows.Vectors), len(j.positions))] {
				seen := &samples[j.positions[i]]
				if v == nil || v.Type.Kind != column.Text && v.Type.Kind != column.JSON || seen.values >= sampleSize {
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

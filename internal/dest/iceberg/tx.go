package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// A tx is one update of a table, or of one of its stages.
type tx struct {
	*batch
	ctx context.Context
	// stage is empty for the table itself.
	stage     string
	vacancies *load.Vacancies
}

var (
	_ load.Tx     = tx{}
	_ load.Merger = tx{}
	_ load.Stager = tx{}
	_ load.Placed = tx{}
)

func (b *batch) tx(ctx context.Context) tx {
	return tx{batch: b, ctx: ctx, vacancies: new(load.Vacancies)}
}

// book returns the table's or the stage's. A stage is made only to be changed.
func (t tx) book(changing bool) *book {
	if t.stage == "" {
		return &t.head.book
	}
	if t.head.Stages[t.stage] == nil {
		if !changing {
			return &book{}
		}
		set(&t.workspace, &t.head.Stages, withEntry(t.head.Stages, t.stage, &stageHead{book: book{Entries: t.newSpace()}}))
	}
	return &t.head.Stages[t.stage].book
}

// rows returns the table's or the stage's.
func (t tx) rows(changing bool) *draft {
	if t.stage == "" {
		return t.live
	}
	if t.book(changing); t.head.Stages[t.stage] == nil {
		return resume(&t.workspace, nil, parked{})
	}
	if t.stages[t.stage] == nil {
		set(&t.workspace, &t.stages, withEntry(t.stages, t.stage, t.adopt(resume(&t.workspace, t.base.table, t.head.Stages[t.stage].Rows))))
	}
	return t.stages[t.stage]
}

// withEntry returns a copy of a map with one more value, or without a key whose value is nil.
func withEntry[V any](m map[string]*V, key string, value *V) map[string]*V {
	next := map[string]*V{}
	if maps.Copy(next, m); value == nil {
		delete(next, key)
	} else {
		next[key] = value
	}
	return next
}

func (t tx) entries(changing bool) entries {
	return entries{t.ctx, t.records, t.book(changing).Entries}
}

func (t tx) Snapshot() (load.Snapshot, error) {
	rows := t.rows(false)
	isOurs := rows.table == nil || isMade(rows.table)
	s := load.Snapshot{State: t.book(false).State, Exists: !isOurs || !rows.isBare(), Mark: load.NoMark}
	for i := 0; s.Exists && i < len(rows.Columns); i++ {
		c := rows.Columns[i]
		s.Columns = append(s.Columns, load.Column{Name: rows.nameOf(c), Declared: datafile.IcebergType(c.Type).String(), Type: c.Type, NotNull: c.Required})
	}
	return s, nil
}

func (t tx) Get(ids []string) (map[string]ledger.Entry, error) { return t.entries(false).get(ids) }

func (t tx) Page(q ledger.Query, size int) ([]ledger.Entry, error) {
	return t.entries(false).page(q, size)
}

func (t tx) WithHash(hashes []string, original bool) ([]ledger.Entry, error) {
	return t.entries(false).withHash(hashes, original)
}

func (t tx) Census(ids []string) ([]load.Count, error) {
	rows := t.rows(false)
	if err := rows.storeRowsOf(t.ctx, ids); err != nil {
		return nil, err
	}
	wanted, counts := map[string]bool{}, map[load.Count]int64{}
	for _, id := range ids {
		wanted[id] = true
	}
	counting := rows.byStamps(ids, func(id string, loadedAt, count int64) (bool, error) {
		if ids == nil || wanted[id] {
			counts[load.Count{ID: id, LoadedAt: loadedAt}] += count
		}
		return false, nil
	})
	err := rows.previewMerge(t.ctx, counting)
	if err == nil {
		err = rows.search(t.ctx, counting, nil)
	}
	census := slices.SortedFunc(maps.Keys(counts), func(a, b load.Count) int {
		return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(a.LoadedAt, b.LoadedAt))
	})
	for i, c := range census {
		census[i].Rows = counts[c]
	}
	return census, err
}

func (t tx) Save(state []byte) error {
	if !bytes.Equal(t.book(false).State, state) {
		set(&t.workspace, &t.book(true).State, slices.Clone(state))
	}
	return nil
}

func (t tx) Put(entries []ledger.Entry) error {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return t.entries(len(ids) > 0).replace(ids, entries)
}

func (t tx) Delete(ids []string) error {
	return t.entries(len(ids) > 0).replace(ids, make([]ledger.Entry, len(ids)))
}

func (t tx) Clear() error {
	set(&t.workspace, &t.book(true).Entries, t.newSpace())
	return nil
}

// Mark does nothing, since the ledger is part of the table.
func (tx) Mark(int64) error { return nil }

func (t tx) Alter(a load.Alteration) error {
	rows := t.rows(true)
	before := rows.shape
	if rows.isBare() {
		a.From = schema.Schema{}
	}
	for _, change := range schema.Changes(a.From, a.To) {
		at := rows.find(change.To.Name)
		if at >= 0 && rows.Columns[at].Type == datafile.Stored(change.To.Stored()) && !change.Clear {
			continue
		}
		if at >= 0 && rows.table != nil && slices.Contains(rows.table.Schema(rows.table.CurrentSchemaID).IdentifierFieldIDs, rows.Columns[at].ID) {
			return &load.Refusal{Err: fmt.Errorf("column %q must be %s for this file, but it is one of the table's identifier fields", change.To.Name, change.To.Stored())}
		}
		if err := rows.retype(t.ctx, change.To.Name, change.To.Stored(), change.Clear); err != nil {
			return err
		}
	}
	if t.stage != "" {
		return nil
	}
	return t.partition(before)
}

func (t tx) Write(w load.Write) error {
	if err := t.remove(w.Remove); err != nil {
		return err
	}
	var m *merger
	if w.Merge != nil {
		m = t.newMerger(*w.Merge)
	}
	if err := t.vacate(w.Vacate); err != nil {
		return err
	}
	for _, insert := range w.Insert {
		if err := t.insert(insert, m); err != nil {
			return err
		}
	}
	return m.resolve()
}

// insert adds rows to the table, or else hands them to a merger.
func (t tx) insert(in load.Insert, m *merger) error {
	to := t.rows(true)
	fields := make([]datafile.Field, len(in.Columns))
	for i, c := range in.Columns {
		if at := to.find(c.Name); at >= 0 {
			fields[i] = datafile.Field{ID: to.Columns[at].ID, Type: c.Type}
		} else if c.Name != schema.FileColumn && c.Name != schema.LoadedAtColumn {
			return fmt.Errorf("the table has no column %q", c.Name)
		}
	}
	for _, c := range to.Columns {
		if m != nil && len(fields) > 0 && !slices.ContainsFunc(fields, func(f datafile.Field) bool { return f.ID == c.ID }) {
			return &load.Refusal{Err: fmt.Errorf("it lacks the column %q, whose values an upsert would lose, since it replaces whole rows of an Iceberg table", c.Name)}
		}
	}
	for _, file := range in.Files {
		for batch, more := file.Next(); more; batch, more = file.Next() {
			if m != nil && m.Restoring {
				batch.Bad = nil // they were rejected the first time
			}
			if err := t.reject(file.Entry, batch.Bad); err != nil {
				return err
			} else if batch.Len == 0 {
				continue
			}
			rows, err := datafile.Adapt(datafile.Rows{Len: batch.Len, Vectors: batch.Vectors}, fields, to.Columns)
			if err == nil {
				err = checkRequired(to.Columns, rows, batch)
			}
			if err != nil {
				return &load.Refusal{Err: err}
			}
			if to.unwritten[file.Entry.ID] = t.update; m != nil {
				err = m.add(file.Entry, batch, rows, load.NewSortedKeys(m.Merge, in.Columns))
			} else {
				err = to.add(t.ctx, to.Layout, rows, nil)
			}
			if err != nil {
				return err
			}
		}
	}
	set(&t.workspace, &t.changed, true)
	return nil
}

func checkRequired(columns []datafile.Column, rows datafile.Rows, batch load.Batch) error {
	for i, c := range columns {
		for row := 0; c.Required && row < rows.Len; row++ {
			if v, _ := datafile.At(rows, i, row); v == nil && !isDeleted(batch, row) {
				return fmt.Errorf("the table's column %q must have a value in every row", c.Name)
			}
		}
	}
	return nil
}

func (t tx) remove(removals []*load.Removal) error {
	byID, ids, aside := map[string]*load.Removal{}, []string(nil), false
	for _, r := range removals {
		if r.Rejects {
			t.dropRejects(r.Entry)
		}
		if r.Rows || r.Aside {
			byID[r.Entry.ID], ids, aside, r.Count = r, append(ids, r.Entry.ID), aside || r.Aside, 0
		}
	}
	if ids == nil {
		return nil
	}
	from := t.rows(true)
	if err := from.storeRowsOf(t.ctx, ids); err != nil {
		return err
	}
	picks := func(pick func(r *load.Removal, rows int64) bool) search {
		return from.byStamps(ids, func(id string, loadedAt, rows int64) (bool, error) {
			r := byID[id]
			return r != nil && loadedAt >= r.Entry.Since && pick(r, rows), nil
		})
	}
	if aside {
		err := from.search(t.ctx, picks(func(r *load.Removal, _ int64) bool { return r.Aside }), func(f *dataFile, rows bitmap) error {
			return t.supersede(from, f, rows)
		})
		if err != nil {
			return err
		}
	}
	return from.search(t.ctx, picks(func(r *load.Removal, rows int64) bool { r.Count += rows; return true }), from.remove)
}

func (t tx) Relocate(move load.Move) error {
	rows := t.rows(true)
	set(&t.workspace, &t.journal.Moves, append(slices.Clip(t.journal.Moves), move))
	set(&t.workspace, &t.urgent, true)
	if err := rows.relocate(t.ctx, move); err != nil {
		return err
	}
	return t.relocateWinners(move)
}

// relocate has _file rewritten in the files that have a row to move.
func (d *draft) relocate(ctx context.Context, move load.Move) error {
	if err := d.store(ctx); err != nil {
		return err
	}
	return d.search(ctx, d.byStamps(nil, func(id string, _, _ int64) (bool, error) {
		_, moves := move.Apply(id)
		return moves, nil
	}), func(f *dataFile, _ bitmap) error {
		d.track(f)
		set(d.workspace, &f.moves, append(slices.Clip(f.moves), move))
		return nil
	})
}

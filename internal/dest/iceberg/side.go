package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// A catalog commits one table at a time. So a commit only records, in a journal,
// what TABLE_rejects and TABLE_superseded need. That run applies it next, or else
// the next run does, and each of those tables remembers the last that it has had.

const (
	rejectsSuffix, supersededSuffix = "_rejects", "_superseded"
	supersededAtColumn              = "_superseded_at"
	// supersededAtID is above the ID of any column of a table.
	supersededAtID = 1 << 30
	// appliedKey, followed by a table's UUID, is the property that has the generation of its last journal.
	appliedKey = "sluice.applied."
)

// A journal is what one commit has for the tables beside its own.
type journal struct {
	Generation int64       `json:"generation"`
	Rejects    parked      `json:"rejects"`
	Superseded parked      `json:"superseded"`
	Drops      []*drop     `json:"drops,omitempty"`
	Moves      []load.Move `json:"moves,omitempty"`
}

// A drop deletes the rejects of a file from a time on, but for those that came after it.
type drop struct {
	// File is escaped.
	File  string  `json:"file"`
	Since int64   `json:"since,omitempty"`
	Spare []int64 `json:"spare,omitempty"`
}

func rejectsShape() shape {
	s := emptyShape()
	for _, name := range []string{"member", "line", "column_name", "problem", "raw"} {
		if name == "line" {
			s = s.with(name, integerType, false)
		} else {
			s = s.with(name, textType, false)
		}
	}
	return s
}

func (t tx) reject(of *ledger.Entry, bad []*column.BadRow) error {
	if len(bad) == 0 {
		return nil
	}
	file := ledger.Escape(of.ID)
	rows := datafile.Rows{Len: len(bad), Vectors: []*column.Vector{new(column.Vector), new(column.Vector), new(column.Vector), new(column.Vector), new(column.Vector), load.TextValue(file), load.TimeValue(instantType, of.LoadedAt)}}
	lines, texts := rows.Vectors[1], []*column.Vector{rows.Vectors[0], rows.Vectors[2], rows.Vectors[3], rows.Vectors[4]}
	lines.Reset(integerType, len(bad))
	for _, v := range texts {
		v.Reset(textType, 0)
	}
	for row, r := range bad {
		lines.Ints[row] = r.Line
		for i, text := range [...]string{r.Member, r.Column, r.Problem, r.Raw} {
			datafile.AppendText(texts[i], ledger.Escape(text))
		}
	}
	for _, d := range t.dropsOf[file] {
		if !slices.Contains(d.Spare, of.LoadedAt) {
			set(&t.workspace, &d.Spare, append(slices.Clip(d.Spare), of.LoadedAt))
		}
	}
	set(&t.workspace, &t.head.HasRejects, true)
	return t.rejects.add(t.ctx, t.rejects.Layout, rows, nil)
}

func (t tx) dropRejects(of ledger.Entry) {
	if !t.head.HasRejects {
		return
	}
	d := &drop{File: ledger.Escape(of.ID), Since: of.Since}
	set(&t.workspace, &t.journal.Drops, append(t.journal.Drops, d))
	t.dropsOf[d.File] = append(t.dropsOf[d.File], d)
}

// supersede copies some rows of a file for TABLE_superseded.
func (t tx) supersede(from *draft, f *dataFile, picked bitmap) error {
	s := from.shape
	s.Layout = datafile.Layout{Columns: append(slices.Clone(s.Columns), newColumn(supersededAtID, supersededAtColumn, instantType))}
	for i, c := range s.Columns {
		s.Columns[i].Name, s.Columns[i].Required = s.nameOf(c), false
	}
	set(&t.workspace, &t.superseded.shape, s)
	open, err := from.open(t.ctx, f)
	if err != nil {
		return err
	}
	now := load.TimeValue(instantType, time.Now().UnixMicro())
	return open.scan(t.ctx, from.Columns, func(_ int, first, end int64) bool { return picked.mayHave(first, end) }, func(rows datafile.Rows, live []int, first int64) error {
		rows.Vectors = append(rows.Vectors, now)
		return t.superseded.add(t.ctx, s.Layout, rows, slices.DeleteFunc(live, func(row int) bool { return !picked.has(first + int64(row)) }))
	})
}

// applyJournal brings the tables beside a version up to date. The journal may be nil.
func (t *Table) applyJournal(ctx context.Context, v *version, j *journal) error {
	if j == nil {
		return nil
	}
	for _, side := range []sideTable{{rejectsSuffix, j.Rejects, j.Drops}, {supersededSuffix, j.Superseded, nil}} {
		if len(side.rows.Files)+len(side.drops)+len(j.Moves) == 0 {
			continue
		}
		name := t.name.Beside(t.name.Table + side.suffix)
		err := catalog.ErrConflict
		for attempt := 0; attempt < maxConflicts && errors.Is(err, catalog.ErrConflict); attempt++ {
			err = t.applyTo(ctx, name, side, v, j)
		}
		if err != nil {
			return fmt.Errorf("%s has its rows, but %s could not be brought up to date, which the next run will try again: %s", t.name, name, err.Error())
		}
	}
	return nil
}

// A sideTable is one table's part of a journal.
type sideTable struct {
	suffix string
	rows   parked
	drops  []*drop
}

func (t *Table) applyTo(ctx context.Context, name catalog.Name, side sideTable, v *version, j *journal) error {
	// The files are looked for first: whoever deleted them had committed them by then.
	for _, location := range side.rows.Files {
		if _, err := v.table.Storage.Open(ctx, location); errors.Is(err, store.ErrNotFound) {
			side.rows.Files = nil
		} else if err != nil {
			return err
		}
	}
	w := &workspace{fileSize: t.fileSize}
	parked := resume(w, v.table, side.rows)
	table, err := snapshot.Load(ctx, t.catalog, name)
	if errors.Is(err, catalog.ErrNoTable) {
		if len(side.rows.Files) == 0 {
			return nil
		}
		table, err = t.create(ctx, name, renumbered(parked.Columns), map[string]string{})
	}
	if err != nil {
		return err
	}
	key := appliedKey + v.table.UUID
	if table.Number(key, 0) < j.Generation {
		w.home = func(context.Context) (*snapshot.Table, error) { return table, nil }
		if err := commitSide(ctx, w, table, parked, side.drops, j, key); err != nil {
			if table, loadErr := table.Reload(ctx); loadErr != nil || table.Number(key, 0) < j.Generation {
				return err
			}
		}
	}
	v.table.DeleteFiles(ctx, side.rows.Files)
	return nil
}

func renumbered(columns []datafile.Column) []datafile.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].ID = i + 1
	}
	return columns
}

func commitSide(ctx context.Context, w *workspace, table *snapshot.Table, parked *draft, drops []*drop, j *journal, key string) error {
	s, err := shapeOf(table)
	if err != nil {
		return err
	}
	d := newDraft(w, table, s)
	defer d.discard()
	for i := 0; i < len(parked.Columns) && len(parked.loose) > 0 && err == nil; i++ {
		err = d.makeRoom(ctx, parked.Columns[i])
	}
	if d.take(parked); err == nil {
		err = d.drop(ctx, drops)
	}
	for i := 0; i < len(j.Moves) && err == nil; i++ {
		err = d.relocate(ctx, j.Moves[i])
	}
	if err != nil {
		return err
	}
	edit, err := d.finish(ctx)
	if err != nil || len(edit.Add)+len(edit.Remove) == 0 {
		return err
	}
	edit.Properties = func(catalog.Snapshot) map[string]string {
		return map[string]string{key: strconv.FormatInt(j.Generation, 10)}
	}
	edit.Holds = func(later *snapshot.Table) (bool, error) { return later.Properties[key] == table.Properties[key], nil }
	if err := fault.At("iceberg.journal"); err != nil {
		return err
	}
	next, err := table.Commit(ctx, edit)
	if err == nil {
		_, _ = compact(ctx, next, d.shape, w.fileSize, func(edit *snapshot.Edit) { // it can wait for the next commit
			edit.Holds = func(*snapshot.Table) (bool, error) { return true, nil }
		})
	} else if !errors.Is(err, catalog.ErrUnknownOutcome) {
		table.DeleteFiles(ctx, w.created)
	}
	return err
}

// makeRoom has a column that holds its own values and those of c. TABLE_superseded
// outlives the types that its table had, and even that table.
func (d *draft) makeRoom(ctx context.Context, c datafile.Column) error {
	at, t := d.find(c.Name), c.Type
	if at >= 0 {
		switch own := d.Columns[at].Type; {
		case own == t || own == textType || schema.Widens(t, own) || d.Columns[at].ID == d.loadedAtID:
			return nil
		case !schema.Widens(own, t) && (!own.Kind.IsExact() || t.Precision != column.MaxPrecision || t.Scale < own.Scale):
			t = textType
		}
	}
	if err := d.retype(ctx, c.Name, t, false); !isRefusal(err) {
		return err
	}
	return d.retype(ctx, c.Name, textType, false)
}

func (d *draft) drop(ctx context.Context, drops []*drop) error {
	byID, ids := map[string][]*drop{}, []string(nil)
	for _, each := range drops {
		id := ledger.Unescape(each.File)
		byID[id], ids = append(byID[id], each), append(ids, id)
	}
	if ids == nil {
		return nil
	}
	return d.search(ctx, d.byStamps(ids, func(id string, loadedAt, _ int64) (bool, error) {
		return slices.ContainsFunc(byID[id], func(each *drop) bool { return loadedAt >= each.Since && !slices.Contains(each.Spare, loadedAt) }), nil
	}), d.remove)
}

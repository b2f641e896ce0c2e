package parquet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/store"
)

// rewriteAll gives the outputs the table's columns, and the _file of a move. A
// plain glob reads them all by the first one's columns, so none can be left. It
// passes over those that are right, so it can be repeated after a kill.
func (t *table) rewriteAll(ctx context.Context, w *journal.Writer, s state) error {
	if !s.Uneven && s.Move == nil {
		return nil
	}
	if w.Blind() {
		return fmt.Errorf("some files in %s have earlier columns, and may not be read; allow reading them, so that they can be rewritten", t.URL(""))
	}
	var rewritten atomic.Int64
	fields := s.outputFields()
	rewriteEach := func(outputs []store.Object) error {
		return eachAtOnce(len(outputs), func(i int) error {
			changed, err := t.rewrite(ctx, w, outputs[i], fields, s.Move)
			if changed {
				rewritten.Add(1)
			}
			return unlessTaken(err)
		})
	}
	for outputs, err := range listOutputs(ctx, t.Folder) {
		if errors.Is(err, store.ErrDenied) {
			err = t.outputsInLedger(ctx, rewriteEach)
		} else if err == nil {
			err = rewriteEach(outputs)
		}
		if err != nil {
			return fmt.Errorf("rewrite the earlier files of %s, which the next run will try again: %w", t.config.Table, err)
		}
	}
	if n := rewritten.Load(); n > 0 && s.Move == nil {
		t.notef("rewrote %d of its Parquet files with these columns", n)
	}
	return nil
}

// outputsInLedger stands in for a listing that is not allowed. It finds the outputs
// of archived files by their names, and so not in partitions or after a move.
func (t *table) outputsInLedger(ctx context.Context, visit func([]store.Object) error) error {
	s, err := t.state(ctx)
	if err != nil {
		return err
	}
	for e, err := range t.Ledger.Entries(ctx, ledger.Query{}) {
		if err != nil {
			return err
		}
		paths := []string{e.Copy}
		for n := range e.Archivals {
			if s.Relocations > 0 || len(s.PartitionBy) > 0 {
				return fmt.Errorf("list %s: %w", t.URL(""), store.ErrDenied)
			}
			paths = append(paths, outputName(e.ID, n, 0))
		}
		var outputs []store.Object
		for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
			if path == "" {
				continue
			}
			// A bucket that may not be listed says of a missing file that it is denied.
			if o, err := t.Store.Stat(ctx, t.Prefix+path); err == nil {
				outputs = append(outputs, o)
			} else if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDenied) {
				return err
			}
		}
		if err := visit(outputs); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) rewrite(ctx context.Context, w *journal.Writer, current store.Object, fields []field, m *move) (changed bool, err error) {
	out := newOutput(fields)
	defer out.discard()
	var file *column.Vector // in place of _file
	first := true
	err = readOutput(ctx, t.Store, current, func(batch *column.Batch) error {
		if first && m != nil && batch.Rows() > 0 {
			id, _ := originOf(batch)
			moved, err := t.movedID(ctx, id, load.Move{From: string(m.From), To: string(m.To)})
			if err != nil {
				return err
			}
			if text := []byte(ledger.Escape(moved)); moved != id {
				file = &column.Vector{Type: originFields()[0].Type, Nulls: []bool{false}, Offsets: []uint32{0, uint32(len(text))}, Bytes: text}
			}
		}
		if first && file == nil && slices.Equal(fieldsIn(batch), fields) {
			return errEnough
		}
		first = false
		rows, err := cast(batch, fields)
		if err != nil {
			return err
		}
		if file != nil {
			rows.Vectors[len(fields)-2] = file
		}
		return out.write(rows)
	})
	if errors.Is(err, errEnough) {
		return false, nil
	}
	if err == nil {
		err = errors.Join(out.close(), w.Renew(ctx), fault.At("parquet.rewrite"))
	}
	if err != nil {
		return false, err
	}
	t.DiscardPartial(ctx, current.Key[len(t.Prefix):])
	err = out.put(ctx, t.Store, current.Key)
	return err == nil, err
}

// movedID returns the _file that an output is to have. The ledger has moved already.
func (t *table) movedID(ctx context.Context, id string, m load.Move) (string, error) {
	moved, moves := m.Apply(id)
	if !moves || !strings.HasPrefix(m.From, m.To) {
		return moved, nil
	}
	// After a move up, an ID that has moved can still begin as it did.
	entries, err := t.Ledger.Get(ctx, []string{id})
	if _, arrived := entries[id]; arrived {
		return id, err
	}
	return moved, err
}

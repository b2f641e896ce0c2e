package load

import (
	"context"
	"errors"
	"math"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// Unload moves the rows of these files to TABLE_superseded, all or none, and keeps
// their versions from loading again. It returns the entries of those that had any,
// with Rows counting what was moved. A read-only Loader says what it would do.
func (l *Loader) Unload(ctx context.Context, ids []string) (unloaded []ledger.Entry, err error) {
	if l.ReadOnly {
		err = l.table.Read(ctx, func(r Reader) error {
			live, err := readTarget(r)
			if err == nil && !l.unwritten.dropped {
				unloaded, err = live.rowsOf(r, ids)
			}
			return err
		})
		return unloaded, err
	}
	err = l.write(ctx, func(t *txn) (err error) {
		if unloaded, err = t.live.rowsOf(t.live.tx, ids); err != nil || len(unloaded) == 0 {
			return err
		}
		return t.unload(unloaded)
	})
	if err != nil {
		return nil, err
	}
	return unloaded, nil
}

// rowsOf returns the entries of those files that were loaded, with the number of
// their rows that the table has now.
func (t *target) rowsOf(r Reader, ids []string) (loaded []ledger.Entry, err error) {
	found, err := get(r, ids)
	for _, e := range inOrder(found) {
		if e.Holds() && !isOwn(e) {
			loaded = append(loaded, e)
		}
	}
	if err != nil || len(loaded) == 0 || !t.seen.Exists {
		return loaded, err
	}
	for _, e := range loaded {
		if !t.has(schema.FileColumn) || e.Since != 0 && !t.has(schema.LoadedAtColumn) {
			return nil, errors.New("the table lacks the column _file or _loaded_at, by which to find a file's rows; delete them yourself")
		}
	}
	counts, err := r.Census(idsOf(loaded))
	rows := map[string]int64{}
	for _, c := range counts {
		if c.LoadedAt >= found[c.ID].Since {
			rows[c.ID] += c.Rows
		}
	}
	for i := range loaded {
		loaded[i].Rows = rows[loaded[i].ID]
	}
	return loaded, err
}

func (t *txn) unload(files []ledger.Entry) error {
	live := t.live
	live.Revision++
	var write Write
	var changed []ledger.Entry
	var departed []departure
	for _, e := range files {
		write.Remove = append(write.Remove, &Removal{Entry: e, Rows: true, Aside: true, Count: e.Rows})
		if e.Original {
			departed = append(departed, departure{hash: e.Hash})
		}
		// A later version that failed or was set aside keeps its state.
		state := e.State
		if e.Version == e.Held || state == ledger.Archived || state == ledger.Forgotten {
			state, e.Error, e.Remedies, e.At = ledger.Unloaded, "", nil, time.Now()
			if e.Held != "" {
				e.Version = e.Held
			}
		}
		e = withoutRows(e, state)
		if e.Rank, e.Revision = 0, live.Revision; state != ledger.Unloaded {
			e.Hash = "" // otherwise it tells a corrected version from one that was only touched
		}
		changed = append(changed, e)
	}
	merger, merges := live.tx.(Merger)
	if merges = merges && live.Upserted; merges {
		write.Vacate = files
	}
	if merges && live.Upserts == nil {
		return remedy.Errorf("the table does not say by which key it was upserted; load one more file with %v first", remedy.Set("mode", ledger.Upsert))
	}
	if live.seen.Exists {
		if err := t.mark(live); err != nil {
			return err
		}
		if err := live.write(write); err != nil {
			return err
		}
	}
	if merges {
		if err := t.restoreKeys(live, merger, keySearch{except: idsOf(files), fill: true, above: math.MaxInt64}); err != nil {
			return err
		}
	}
	if err := live.tx.Put(changed); err != nil {
		return err
	}
	if err := t.handOver(live, departed); err != nil {
		return err
	}
	if err := t.reviveSuperseded(idsOf(files)); err != nil {
		return err
	}
	delete(live.Runs, t.RunID) // it makes no further pass
	return fault.At("load.unloaded")
}

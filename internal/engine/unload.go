package engine

import (
	"context"
	"fmt"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// An unloader is a table that can give up a file's rows.
type unloader interface {
	Unload(ctx context.Context, ids []string) ([]ledger.Entry, error)
}

// Unload takes the rows of the picked files out of their tables, and keeps those versions
// from loading again. It counts the files. Each table changes whole or not at all.
// The filter's Source also has the secrets for files that must be read again.
func (h *History) Unload(ctx context.Context, f Filter, each func(Record)) (files int64, err error) {
	for _, t := range h.targets {
		if _, ok := t.Sink.(unloader); !ok {
			return 0, invalid.Fieldf("destination.url", "this destination cannot unload files; delete what they brought yourself")
		}
	}
	h.opts.reopener.known = f.Source
	ids := map[string][]string{}
	for record, err := range h.stored(ctx, f) {
		if err != nil {
			return 0, err
		}
		ids[record.Table] = append(ids[record.Table], record.ID)
	}
	for _, t := range h.targets {
		if len(ids[t.table]) == 0 {
			continue
		}
		unloaded, err := t.Sink.(unloader).Unload(ctx, ids[t.table])
		if err != nil {
			return files, err
		}
		for _, entry := range unloaded {
			if files++; each != nil {
				entry.State = ledger.Unloaded
				each(h.opts.record(t.table, entry))
			}
		}
	}
	return files, nil
}

// keepUnloaded finds the unloaded files that were touched, or sent again with the same
// bytes. It records their new versions as unloaded too, and corrects their statuses.
func (r *Run) keepUnloaded(ctx context.Context, t *target, objects []store.Object, statuses []ledger.Status) error {
	var suspects []int
	var changed []store.Object
	for i, status := range statuses {
		if status.State == ledger.Unloaded && status.Due(objects[i].Version()) {
			suspects, changed = append(suspects, i), append(changed, objects[i])
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	ids := r.idsIn(t, changed)
	entries, err := t.Get(ctx, ids)
	if err != nil {
		return readFailure(err)
	}
	var records []ledger.Entry
	for i, o := range changed {
		e := entries[ids[i]]
		if e.State != ledger.Unloaded || e.HeldSize != o.Size {
			continue
		}
		switch same, err := store.BeginsWith(ctx, r.source.Store, o, o.Size, e.Hash); {
		case err != nil && !dest.MovedOn(err):
			r.fail(t, r.bareFile(o), fmt.Errorf("compare it with the version that was unloaded: %w", err))
			statuses[suspects[i]].Version = o.Version() // for this run
		case err == nil && same:
			records, statuses[suspects[i]].Version = append(records, r.bareFile(o).Entry(ledger.Unloaded)), o.Version()
		}
	}
	return r.record(ctx, t, records)
}

// stillUnloaded returns the keys of the files that changed under the run, and have
// come to the bytes that were unloaded, as one does while it is being sent again.
func (r *Run) stillUnloaded(ctx context.Context, changed []changedFile, current map[string]store.Object) (map[*target]map[string]bool, error) {
	byTarget := map[*target][]store.Object{}
	for _, f := range changed {
		if o, exists := current[f.Key]; exists && f.target.table != "" {
			byTarget[f.target] = append(byTarget[f.target], o)
		}
	}
	unloaded := map[*target]map[string]bool{}
	for t, objects := range byTarget {
		statuses, err := r.lookup(ctx, t, objects)
		if err != nil {
			return nil, err
		}
		unloaded[t] = map[string]bool{}
		for i, status := range statuses {
			unloaded[t][objects[i].Key] = status.State == ledger.Unloaded && !status.Due(objects[i].Version())
		}
	}
	return unloaded, nil
}

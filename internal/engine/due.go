package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// due counts an entity's selected files, and returns those to deliver.
func (r *Run) due(ctx context.Context, entity int, objects []store.Object) (Batch, error) {
	statuses, err := r.lookup(ctx, r.parts[entity].target, objects)
	if err != nil {
		return Batch{}, err
	}
	return r.dueAmong(ctx, entity, objects, statuses)
}

// dueAmong is due for files whose statuses are known.
func (r *Run) dueAmong(ctx context.Context, entity int, objects []store.Object, statuses []ledger.Status) (Batch, error) {
	p := r.parts[entity]
	batch := Batch{Entity: entity, Listed: time.Now()}
	if err := fault.At("transfer.listed"); err != nil {
		return batch, err
	}
	var tally Tally
	var due []store.Object
	var delivered []dest.File
	for i, object := range objects {
		if p.isMarker(object.Key) || r.takenEarlier(entity, object) {
			continue
		}
		tally.Selected++
		status := statuses[i]
		if p.replaces() && r.opts.DryRun && (status.State != ledger.Skipped || status.Due(object.Version())) {
			r.wouldKeep(p.target, object)
		}
		switch {
		case status.Due(object.Version()):
			if status.State == ledger.Archived && status.Version != "" && !r.opts.DryRun {
				if err := r.settleMove(ctx, p.target, object); err != nil {
					r.fail(p.target, r.file(p, object), err) // a guess could double or lose rows
					continue
				}
			}
			due = append(due, object)
		case status.State == ledger.Skipped:
			tally.Skipped++
		case p.replaces() && !r.opts.DryRun:
			due = append(due, object) // the sink must see all that the table is to hold
		case p.Repair:
			delivered = append(delivered, r.file(p, object))
		}
	}
	missing, err := r.missing(ctx, p.target, delivered)
	if err != nil {
		return batch, err
	}
	due = append(due, missing...)
	named := len(due)
	due = r.withoutSecondNames(p, due)
	tally.Selected -= int64(named - len(due))
	ready := len(due)
	if batch.Objects, err = r.released(ctx, p, due); err != nil {
		return batch, err
	}
	tally.Due, tally.Waiting = int64(len(batch.Objects)), int64(ready-len(batch.Objects))
	for _, object := range batch.Objects {
		tally.DueBytes += object.Size
	}
	r.count(p.Table, tally)
	return batch, nil
}

// takenEarlier reports whether an earlier entity brings this file to the same place.
func (r *Run) takenEarlier(entity int, o store.Object) bool {
	return slices.ContainsFunc(r.parts[:entity], func(p *part) bool {
		return p.target == r.parts[entity].target && p.selects(o)
	})
}

// withoutSecondNames drops the files that were reached through a symbolic link,
// such as latest/, and that go to the same table under their real names too.
// A copy has a place for each name, but a table would hold the rows twice.
func (r *Run) withoutSecondNames(p *part, objects []store.Object) []store.Object {
	folder, isLocal := store.Driver(r.source.Store).(*local.Store)
	if !isLocal || p.Table == "" {
		return objects
	}
	var kept []store.Object
	for i, key := range folder.RealKeys(keysOf(objects)) {
		original := store.Object{Key: key, ModTime: objects[i].ModTime}
		if key == objects[i].Key || !slices.ContainsFunc(r.parts, func(o *part) bool { return o.target == p.target && o.selects(original) }) {
			kept = append(kept, objects[i])
		}
	}
	return kept
}

func (p *part) selects(o store.Object) bool {
	return p.whole.Select(o.Key, o.ModTime) && !p.isMarker(o.Key)
}

func (r *Run) lookup(ctx context.Context, t *target, objects []store.Object) ([]ledger.Status, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = r.source.Store.ID(object.Key)
	}
	statuses, err := t.Lookup(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return statuses, nil
}

// missing returns those delivered files whose copies are gone.
func (r *Run) missing(ctx context.Context, t *target, delivered []dest.File) ([]store.Object, error) {
	if len(delivered) == 0 {
		return nil, nil
	}
	gone, err := t.copies().Missing(ctx, delivered)
	if err != nil {
		return nil, err
	}
	var objects []store.Object
	for i, f := range delivered {
		if gone[i] {
			objects = append(objects, f.Object)
		}
	}
	return objects, nil
}

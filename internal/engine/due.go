package engine

import (
	"context"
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
	batch := Batch{Entity: entity, Listed: time.Now()}
	shares, err := r.route(ctx, r.parts[entity], objects, func(o store.Object, err error) {
		r.report(nil, dest.Result{File: r.bareFile(o), Outcome: dest.Failed, Err: err}, Tally{Selected: 1, Failed: 1})
	})
	if err != nil {
		return batch, err
	}
	for _, s := range shares {
		statuses, err := r.statuses(ctx, s.target, s.objects)
		if err != nil {
			return batch, err
		}
		due, err := r.dueAmong(ctx, entity, s, statuses)
		if err != nil {
			return batch, err
		}
		batch.Objects = append(batch.Objects, due...)
	}
	return batch, nil
}

// dueAmong is due for the files of one target, whose statuses are known.
func (r *Run) dueAmong(ctx context.Context, entity int, s targetFiles, statuses []ledger.Status) ([]store.Object, error) {
	p, t := r.parts[entity], s.target
	if err := fault.At("transfer.listed"); err != nil {
		return nil, err
	}
	var tally Tally
	var due []store.Object
	var delivered []dest.File
	refusals := r.checkSnapshot(p, s.objects, statuses)
	for i, object := range s.objects {
		if p.isMarker(object.Key) && !p.comesLast(object.Key) || slices.ContainsFunc(r.parts[:entity], func(earlier *part) bool { return r.brings(earlier, t, object) }) {
			continue
		}
		status := statuses[i]
		isDue := status.Due(object.Version())
		if !isDue && status.State == ledger.Archived && t.replaces && len(r.archives) > 0 {
			switch {
			case r.opts.DryRun: // a real run would have archived it by now
			case r.resumedArchive.Load(): // so another run is moving it now
				tally.Selected++
				tally.Vanished++
			default:
				r.report(t, dest.Result{File: r.bareFile(object), Outcome: dest.Failed, Err: errHalfArchived}, Tally{Selected: 1, Failed: 1})
			}
			continue
		}
		if tally.Selected++; t.replaces && r.opts.DryRun && (isDue || !status.State.SetAside()) {
			r.wouldKeep(t, object, !isDue)
		}
		if !isDue && status.State == ledger.Delivered && status.ReadWith != "" && p.reading != nil && status.ReadWith != p.reading.Fingerprint {
			tally.ReadOtherwise++
		}
		switch {
		case isDue:
			if refusal := refusals[object.Key]; refusal != nil {
				f := r.file(p, object)
				r.fail(t, f, refusal)
				// The record lets the user skip it.
				if err := r.record(ctx, t, []ledger.Entry{f.Entry(ledger.Failed).Fail(refusal)}); err != nil {
					return nil, err
				}
				continue
			}
			if status.State == ledger.Archived && status.Version != "" && !r.opts.DryRun {
				if err := r.recoverMove(ctx, t, object); err != nil {
					r.fail(t, r.bareFile(object), err) // a guess could double or lose rows
					continue
				}
			}
			due = append(due, object)
		case status.State.SetAside():
			tally.Skipped++
		case t.replaces && !r.opts.DryRun:
			due = append(due, object) // the sink must see all that the table is to hold
		case p.Repair:
			delivered = append(delivered, r.file(p, object))
		}
	}
	missing, err := r.missing(ctx, t, delivered)
	if err != nil {
		return nil, err
	}
	due = append(due, missing...)
	named := len(due)
	due = r.withoutLinks(p, t, due)
	tally.Selected -= int64(named - len(due))
	ready := len(due)
	if due, err = r.released(ctx, p, due); err != nil {
		return nil, err
	}
	released := len(due)
	if due, err = r.holdMarkers(ctx, p, due); err != nil {
		return nil, err
	}
	tally.Selected -= int64(released - len(due)) // they count when their turn comes
	tally.Due, tally.Waiting = int64(len(due)), int64(ready-released)
	for _, object := range due {
		tally.DueBytes += object.Size
	}
	r.count(t, tally)
	return due, nil
}

// withoutLinks drops the files that were reached through a symbolic link,
// such as latest/, and that go to the same table under their real names too.
// A copy has a place for each name, but a table would hold the rows twice.
func (r *Run) withoutLinks(p *part, t *target, objects []store.Object) []store.Object {
	folder, isLocal := store.Driver(r.source.Store).(*local.Store)
	if !isLocal || p.Table == "" {
		return objects
	}
	var kept []store.Object
	for i, key := range folder.RealKeys(keysOf(objects)) {
		original := store.Object{Key: key, ModTime: objects[i].ModTime}
		if key == objects[i].Key || !slices.ContainsFunc(r.parts, func(other *part) bool { return r.reaches(other, t, original) }) {
			kept = append(kept, objects[i])
		}
	}
	return kept
}

func (p *part) selects(o store.Object) bool {
	return p.whole.Select(o.Key, o.ModTime) && !p.isMarker(o.Key)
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

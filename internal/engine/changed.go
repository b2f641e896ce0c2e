package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// A changedFile changed or went between its listing and the end of its read.
type changedFile struct {
	dest.File
	entity int
	target *target
	// missed says that the store answered that there is no such file.
	missed bool
}

// recheck returns the present versions of files that changed, if they are still
// to be delivered. With final, a version that was missed has had its second chance.
func (r *Run) recheck(ctx context.Context, changed []changedFile, final bool) ([]Batch, error) {
	keys := make([]string, len(changed))
	for i, f := range changed {
		keys[i] = f.Key
	}
	objects, err := r.stat(ctx, keys)
	if err != nil {
		return nil, err
	}
	current := byKey(objects)
	// A file is gone only if the listing agrees.
	objects, err = r.listKeys(ctx, slices.DeleteFunc(keys, func(key string) bool { return current[key].Key != "" }), &r.listing)
	if err != nil {
		return nil, err
	}
	listed := byKey(objects)

	present := make([][]store.Object, len(r.parts))
	for _, f := range changed {
		if o, ok := current[f.Key]; ok && r.parts[f.entity].selects(o) {
			present[f.entity] = append(present[f.entity], o)
		}
	}
	released := make([]map[string]store.Object, len(r.parts))
	for entity, p := range r.parts {
		// A writer that starts over takes its marker away first.
		if objects, err = r.released(ctx, p, present[entity]); err != nil {
			return nil, err
		}
		released[entity] = byKey(objects)
	}

	unloaded, err := r.stillUnloaded(ctx, changed, current)
	if err != nil {
		return nil, err
	}

	batches := make([]Batch, len(r.parts))
	for _, f := range changed {
		o, exists := current[f.Key]
		again, isListed := listed[f.Key]
		switch b := &batches[f.entity]; {
		case final && f.missed && (exists && o.Version() == f.Version() || isListed && again.Version() == f.Version()):
			if err := r.failUnreadable(ctx, f); err != nil {
				return nil, err
			}
		case isListed:
			b.Entity, b.Listed, b.Objects = f.entity, time.Now(), append(b.Objects, again)
		case !exists || !r.parts[f.entity].selects(o):
			r.report(f.target, dest.Result{File: f.File, Outcome: Vanished}, Tally{Vanished: 1})
		case unloaded[f.target][f.Key]:
			r.count(f.target, Tally{Due: -1, DueBytes: -f.Size, Skipped: 1})
		case released[f.entity][f.Key].Key == "":
			r.count(f.target, Tally{Due: -1, DueBytes: -f.Size, Waiting: 1})
		default:
			b.Entity, b.Listed, b.Objects = f.entity, time.Now(), append(b.Objects, o)
		}
	}
	return batches, nil
}

// failUnreadable fails a file that is listed but never served. The record lets the user set it aside.
func (r *Run) failUnreadable(ctx context.Context, f changedFile) error {
	err := errors.New("the store lists it, but answers that there is no such file; check its name for odd characters, and the right to read it")
	r.report(f.target, dest.Result{File: f.File, Outcome: dest.Failed, Err: err}, Tally{Failed: 1, Unread: 1})
	return r.record(ctx, f.target, []ledger.Entry{f.Entry(ledger.Failed).Fail(err)})
}

func (r *Run) leaveUnsettled(t *target, f dest.File) {
	err := errors.New("still being written; a later run will deliver it")
	r.report(t, dest.Result{File: f, Outcome: Unsettled, Err: err}, Tally{Unsettled: 1})
}

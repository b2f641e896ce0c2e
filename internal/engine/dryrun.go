package engine

import (
	"context"
	"iter"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// decide says what the target would do with each file, by the rule that it follows itself.
func (r *Run) decide(ctx context.Context, t *target, objects []store.Object) ([]ledger.Decision, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	ids := r.idsIn(t, objects)
	entries, err := t.get(ctx, ids)
	if err != nil {
		return nil, err
	}
	decisions := make([]ledger.Decision, len(objects))
	for i, o := range objects {
		entry, file := entries[ids[i]], ledger.File{Version: o.Version()}
		policy := t.policy()
		decisions[i] = ledger.Decide(entry, file, policy)
		// Comparing bytes is worth a read only where it may turn a delivery into a refusal.
		if decisions[i].Earlier == ledger.Compare && (policy.NoFileColumn || policy.NoTimeColumn) {
			file.Content = ledger.Differs
			if includes, _ := store.BeginsWith(ctx, r.source.Store, o, entry.HeldSize, entry.Hash); includes {
				file.Content = ledger.Includes
			}
			decisions[i] = ledger.Decide(entry, file, policy)
		}
	}
	return decisions, nil
}

// deliverDry is a dry run's delivery.
func (r *Run) deliverDry(ctx context.Context, t *target, files iter.Seq[dest.File], observer dest.Observer) error {
	return inChunks(files, batchSize, func(files []dest.File) error {
		objects := make([]store.Object, len(files))
		for i, f := range files {
			objects[i] = f.Object
		}
		decisions, err := r.decide(ctx, t, objects)
		for i, decision := range decisions {
			result := dest.Result{File: files[i], Outcome: dest.Delivered, Replaced: decision.Changed}
			switch decision.Action { // a file that is to be left is here to be repaired
			case ledger.Skip:
				result.Outcome = dest.Ignored
			case ledger.Refuse:
				result.Outcome, result.Err = dest.Failed, decision.Err
				r.keepOpenInDryRun(files[i].Key)
			}
			observer.Done(result)
		}
		return err
	})
}

// inChunks calls do for each n files, and for those that are left.
func inChunks(files iter.Seq[dest.File], n int, do func([]dest.File) error) error {
	var pending []dest.File
	for f := range files {
		if pending = append(pending, f); len(pending) == n {
			if err := do(pending); err != nil {
				return err
			}
			pending = slices.Delete(pending, 0, n)
		}
	}
	return do(pending)
}

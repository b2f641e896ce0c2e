package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

const (
	defaultSettle = 2 * time.Second

	// A file that changes under the run is looked at again, for this long or
	// this many times, whichever is more. After that it is left to the next run.
	settlePatience = 30 * time.Second
	settleRounds   = 3
	// mostRestless bounds the memory that such files take.
	mostRestless = 100_000
)

// Deliver hands batches to the destination, and returns once each file's outcome
// is durable. A bad file goes into the summary; an error ends the run.
func (r *Run) Deliver(ctx context.Context, batches iter.Seq[Batch]) error {
	restless, err := r.deliverOnce(ctx, batches)
	giveUp := time.Now().Add(settlePatience)
	for round := 1; err == nil && len(restless) > 0; round++ {
		if round > settleRounds && (!r.sourceIsTree() || time.Now().After(giveUp)) {
			break
		}
		var again []Batch
		if again, err = r.lookAgain(ctx, restless); err == nil {
			restless, err = r.deliverOnce(ctx, slices.Values(again))
		}
	}
	if err != nil {
		return err
	}
	for _, f := range restless {
		r.leaveUnsettled(r.parts[f.entity].target, f.File)
	}
	return nil
}

// A restlessFile changed between its listing and the end of its read.
type restlessFile struct {
	dest.File
	entity int
}

// deliverOnce streams each stretch of batches for one entity through its sink.
func (r *Run) deliverOnce(ctx context.Context, batches iter.Seq[Batch]) ([]restlessFile, error) {
	next, stop := iter.Pull(batches)
	defer stop()
	var restless []restlessFile
	for batch, more := next(); more; {
		if len(batch.Objects) == 0 {
			batch, more = next()
			continue
		}
		entity := batch.Entity
		p := r.parts[entity]
		stretch := func(yield func(dest.File) bool) {
			for ; more && batch.Entity == entity; batch, more = next() {
				for _, object := range batch.Objects {
					if !r.waitUntilStill(ctx, p, batch.Listed, object) || !yield(r.file(p, object)) {
						return
					}
				}
			}
		}
		watcher := &watcher{run: r, target: p.target}
		if err := errors.Join(r.send(ctx, p, stretch, watcher), fault.At("transfer.delivered")); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for _, f := range watcher.restless {
			restless = append(restless, restlessFile{f, entity})
		}
	}
	return restless, nil
}

func (r *Run) send(ctx context.Context, p *part, files iter.Seq[dest.File], w *watcher) error {
	switch {
	case p.MarkDelivered:
		return r.mark(ctx, p.target, files)
	case r.opts.DryRun:
		for f := range files {
			w.Done(dest.Result{File: f, Outcome: dest.Delivered})
		}
		return nil
	}
	return p.target.Deliver(ctx, files, w)
}

func (r *Run) sourceIsTree() bool {
	_, ok := r.source.Store.(store.Tree)
	return ok
}

// waitUntilStill waits out a file's settle time, unless ctx ends first. The
// read that follows is pinned to the listed version, so it proves that the file
// was still meanwhile.
func (r *Run) waitUntilStill(ctx context.Context, p *part, listed time.Time, o store.Object) bool {
	if !r.sourceIsTree() || r.opts.DryRun || p.MarkDelivered {
		return true
	}
	stillSince := listed
	if r.source.local && o.ModTime.Before(listed) { // a server's clock may be wrong, but ours agrees with itself
		stillSince = o.ModTime
	}
	return wait.For(ctx, time.Until(stillSince.Add(duration(p.Settle, defaultSettle))))
}

// lookAgain returns the present versions of files that changed.
func (r *Run) lookAgain(ctx context.Context, restless []restlessFile) ([]Batch, error) {
	keys := make([]string, len(restless))
	for i, f := range restless {
		keys[i] = f.Key
	}
	objects, err := r.stat(ctx, keys)
	if err != nil {
		return nil, err
	}
	current := map[string]store.Object{}
	for _, object := range objects {
		current[object.Key] = object
	}
	batches := make([]Batch, len(r.parts))
	for _, f := range restless {
		p, b := r.parts[f.entity], &batches[f.entity]
		if object, ok := current[f.Key]; ok && p.selects(object) {
			b.Entity, b.Listed, b.Objects = f.entity, time.Now(), append(b.Objects, object)
		} else {
			r.report(p.target, dest.Result{File: f.File, Outcome: Vanished}, Tally{Vanished: 1})
		}
	}
	return batches, nil
}

func (r *Run) leaveUnsettled(t *target, f dest.File) {
	err := errors.New("still being written; a later run will deliver it")
	r.report(t, dest.Result{File: f, Outcome: Unsettled, Err: err}, Tally{Unsettled: 1})
}

// mark records files as delivered without sending them.
func (r *Run) mark(ctx context.Context, t *target, files iter.Seq[dest.File]) error {
	var pending []dest.File
	flush := func() error {
		if err := r.record(ctx, t, pending, ledger.Marked); err != nil {
			return err
		}
		for _, f := range pending {
			r.report(t, dest.Result{File: f, Outcome: Marked}, Tally{Marked: 1})
		}
		pending = pending[:0]
		return nil
	}
	for f := range files {
		if pending = append(pending, f); len(pending) == recordsAtOnce {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// record gives these versions of files a state, without delivering them.
func (r *Run) record(ctx context.Context, t *target, files []dest.File, state ledger.State) error {
	if r.opts.DryRun || len(files) == 0 {
		return nil
	}
	entries := make([]ledger.Entry, len(files))
	for i, f := range files {
		entries[i] = entryOf(f, state)
	}
	if err := t.Record(ctx, entries); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

func entryOf(f dest.File, state ledger.State) ledger.Entry {
	return ledger.Entry{
		ID: f.ID(), Path: f.Path, Status: ledger.Status{State: state, Version: f.Version()},
		Size: f.Size, ModTime: f.ModTime, At: time.Now(),
	}
}

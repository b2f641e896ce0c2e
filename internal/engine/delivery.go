package engine

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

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
	settleTimeout = 30 * time.Second
	settleRounds  = 3
	// maxChanged bounds the memory that such files take.
	maxChanged = 100_000

	// A template's files are gathered up to this many and divided among their tables,
	// so that each takes many at a time. This many tables load at once.
	filesRouted, tablesAtOnce = 32_000, 4
)

// Deliver hands batches to the destination, and returns once each file's outcome
// is durable. A bad file goes into the summary; an error ends the run.
func (r *Run) Deliver(ctx context.Context, batches iter.Seq[Batch]) error {
	changed, err := r.deliverOnce(ctx, batches)
	giveUp := time.Now().Add(settleTimeout)
	for round := 1; err == nil && len(changed) > 0; round++ {
		if round > settleRounds && (!r.showsPartialFiles() || time.Now().After(giveUp)) {
			break
		}
		var again []Batch
		if again, err = r.recheck(ctx, changed, round > 1); err == nil {
			changed, err = r.deliverOnce(ctx, slices.Values(again))
		}
	}
	if err != nil {
		return err
	}
	for _, f := range changed {
		r.leaveUnsettled(f.target, f.File)
	}
	return nil
}

// deliverOnce streams each stretch of batches for one entity through its sinks.
func (r *Run) deliverOnce(ctx context.Context, batches iter.Seq[Batch]) ([]changedFile, error) {
	next, stop := iter.Pull(batches)
	defer stop()
	var changed changedFiles
	for batch, more := next(); more; {
		if len(batch.Objects) == 0 {
			batch, more = next()
			continue
		}
		entity := batch.Entity
		var err error
		if p := r.parts[entity]; p.template == nil {
			err = r.send(ctx, entity, p.target, &changed, func(yield func(Batch) bool) {
				for ; more && batch.Entity == entity && yield(batch); batch, more = next() {
				}
			})
		} else {
			gathered := Batch{Entity: entity}
			for ; more && batch.Entity == entity && len(gathered.Objects) < filesRouted; batch, more = next() {
				gathered.Objects, gathered.Listed = append(gathered.Objects, batch.Objects...), batch.Listed
			}
			err = r.sendToTables(ctx, gathered, &changed)
		}
		if err = errors.Join(err, fault.At("transfer.delivered")); err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return changed.files, nil
}

// sendToTables delivers a batch whose files name their own tables.
func (r *Run) sendToTables(ctx context.Context, batch Batch, changed *changedFiles) error {
	shares, err := r.route(ctx, r.parts[batch.Entity], batch.Objects, func(o store.Object, err error) { r.fail(nil, r.bareFile(o), err) })
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(tablesAtOnce); r.parts[batch.Entity].Parallel > 0 {
		group.SetLimit(1) // each table keeps to that number by itself
	}
	for _, s := range shares {
		group.Go(func() error {
			return r.send(ctx, batch.Entity, s.target, changed, slices.Values([]Batch{{Objects: s.objects, Listed: batch.Listed}}))
		})
	}
	return group.Wait()
}

func (r *Run) send(ctx context.Context, entity int, t *target, changed *changedFiles, batches iter.Seq[Batch]) error {
	p, w := r.parts[entity], &runObserver{run: r, target: t, entity: entity, changed: changed}
	files := func(yield func(dest.File) bool) {
		for batch := range batches {
			for _, object := range batch.Objects {
				if !r.waitToSettle(ctx, p, batch.Listed, object) || !yield(r.file(p, object)) {
					return
				}
			}
		}
	}
	switch {
	case p.MarkDelivered:
		return r.mark(ctx, t, files, w)
	case r.opts.DryRun:
		return r.deliverDry(ctx, t, files, w)
	}
	if t.turn != nil {
		if err := t.turn.Enter(ctx); err != nil {
			return err
		}
		defer t.turn.Leave()
	}
	return t.Deliver(p.bandwidth.Limit(ctx), files, w)
}

func (r *Run) showsPartialFiles() bool {
	return store.ShowsPartialFiles(r.source.Store)
}

// waitToSettle waits out a file's settle time, unless ctx ends first. The
// read that follows is pinned to the listed version, so it proves that the file
// was still meanwhile.
func (r *Run) waitToSettle(ctx context.Context, p *part, listed time.Time, o store.Object) bool {
	if !r.showsPartialFiles() || r.opts.DryRun || p.MarkDelivered {
		return true
	}
	unchangedSince := listed
	if r.source.local && o.ModTime.Before(listed) { // a server's clock may be wrong, but ours agrees with itself
		unchangedSince = o.ModTime
	}
	return wait.For(ctx, time.Until(unchangedSince.Add(duration(p.Settle, defaultSettle))))
}

// mark records files as delivered without sending them.
func (r *Run) mark(ctx context.Context, t *target, files iter.Seq[dest.File], observer dest.Observer) error {
	return inChunks(files, recordsAtOnce, func(files []dest.File) error {
		entries := make([]ledger.Entry, len(files))
		for i, f := range files {
			entries[i] = f.Entry(ledger.Marked)
		}
		if err := r.record(ctx, t, entries); err != nil {
			return err
		}
		for _, f := range files {
			observer.Done(dest.Result{File: f, Outcome: Marked})
		}
		return nil
	})
}

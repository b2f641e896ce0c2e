package engine

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
)

// MostPasses bounds how often [Run.Finish] may ask for another pass. Each one
// moves a column to a wider type, and there are only a few.
const MostPasses = 8

// ErrTooManyPasses ends a run that has had [MostPasses].
var ErrTooManyPasses = errors.New("the files kept changing the types of new columns; run again, or set the types")

// Execute opens a transfer, runs it once and closes it. The error is one that
// ended the run; [Summary.Err] judges a run that reached its end.
func Execute(ctx context.Context, t Transfer, opts Options) (Summary, error) {
	r, err := Open(ctx, t, opts)
	if err != nil {
		return Summary{}, err
	}
	err = errors.Join(r.Execute(ctx), r.Close())
	return r.Summary(), err
}

// Execute takes all the steps of a run in this process.
func (r *Run) Execute(ctx context.Context) error {
	for range MostPasses {
		if err := r.pass(ctx); err != nil {
			return err
		}
		if again, err := r.Finish(ctx, r.Summary()); !again || err != nil {
			return err
		}
		r.mu.Lock()
		r.summary.Restart()
		r.mu.Unlock()
		r.moved.Store(0)
		for _, p := range r.parts {
			p.polled = p.whole
		}
	}
	return ErrTooManyPasses
}

// pass delivers files while it is still discovering more. A spool between the
// two lets the listing run ahead, so that the totals are soon known.
func (r *Run) pass(ctx context.Context) error {
	due := newSpool()
	defer due.discard()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer due.end()
		for batch, err := range r.Discover(ctx, Cursor{}) {
			if err == nil {
				err = due.add(batch)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error { return errors.Join(r.Deliver(ctx, due.batches()), due.err()) })
	return group.Wait()
}

// Finish ends a run, given the sum of all that its jobs did. It completes each
// table, and then mirrors and archives. Its own work adds to [Run.Summary].
//
// If it returns true, the run needs another pass: call [Summary.Restart] on the
// sum, discover from the start with no Since, deliver, and call Finish again.
func (r *Run) Finish(ctx context.Context, total Summary) (again bool, err error) {
	if err := fault.At("transfer.finish"); err != nil {
		return false, err
	}
	for _, t := range r.targets {
		tally := total.Of(t.table)
		ended := dest.Run{
			Complete: tally.Complete() && tally.Waiting == 0, Partial: tally.Unlisted+tally.Unread > 0,
			Selected: tally.Selected - tally.Vanished - tally.Skipped,
		}
		var more bool
		switch {
		case !r.opts.DryRun:
			more, err = t.Finish(ctx, ended, &watcher{run: r, target: t})
		case t.replaces:
			err = r.foretellReplace(ctx, t, ended, tally.Delivered)
		}
		if err != nil {
			return false, err
		}
		if t.replaces && !ended.Complete {
			r.count(t.table, Tally{HeldBack: tally.Delivered})
		}
		again = again || more
	}
	if again {
		return true, nil
	}
	for _, p := range r.parts {
		switch {
		case p.Mirror && total.Unlisted > 0:
			r.note("the mirror deleted nothing, because the listing is incomplete")
		case p.Mirror && p.polled == p.whole: // a narrowed poll leaves that to the sweep
			if err := r.mirror(ctx, p); err != nil {
				return false, fmt.Errorf("mirror: %w", err)
			}
		case p.ArchiveTo != "":
			if err := r.archive(ctx, p); err != nil {
				return false, fmt.Errorf("archive: %w", err)
			}
		}
	}
	return false, nil
}

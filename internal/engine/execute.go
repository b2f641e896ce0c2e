package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/remedy"
)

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
	for pass := (Pass{Since: r.opts.Since}); ; {
		if err := r.pass(ctx, pass.Cursor); err != nil {
			return err
		}
		if again, err := r.Finish(ctx, r.Summary()); !again || err != nil {
			return err
		}
		if err := r.next(&pass); err != nil {
			return err
		}
	}
}

// next takes the run on to another pass, as opening it anew would.
func (r *Run) next(pass *Pass) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pass.Counted, pass.Cursor.Latest = r.summary, r.latest
	if err := pass.Next(); err != nil {
		return err
	}
	r.summary = pass.Counted
	r.moved.Store(0)
	for _, p := range r.parts {
		p.polled = p.whole
	}
	return nil
}

// pass delivers files while it is still discovering more. A spool between the
// two lets the listing run ahead, so that the totals are soon known.
func (r *Run) pass(ctx context.Context, from Cursor) error {
	due := newSpool()
	defer due.discard()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer due.end()
		for batch, err := range r.Discover(ctx, from) {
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
// If it returns true, even with an error, the run needs another pass: see [Pass].
func (r *Run) Finish(ctx context.Context, total Summary) (again bool, err error) {
	if err := fault.At("transfer.finish"); err != nil {
		return false, err
	}
	targets, err := r.targetsOf(ctx, total)
	if err != nil {
		return false, err
	}
	var more atomic.Bool
	var group errgroup.Group
	group.SetLimit(tablesAtOnce)
	for _, t := range targets {
		group.Go(func() error {
			again, err := r.finish(ctx, t, total)
			more.CompareAndSwap(false, again)
			return err
		})
	}
	if err := group.Wait(); err != nil || more.Load() {
		return more.Load(), err
	}
	for _, t := range targets {
		if tally := total.Of(t.table); len(t.options.Where) > 0 && tally.Delivered > 0 && tally.Rows == 0 && !r.opts.DryRun {
			r.note(remedy.Sprintf("%s: no row fits %v, which minds letter case; if it is mistyped, correct it and use %v on the files",
				t.table, remedy.Option("where"), remedy.Command("forget")))
		}
		if n := total.Of(t.table).ReadOtherwise; n > 0 {
			r.note(remedy.Sprintf("%s: it holds %s read under other options; to read them again with these, use %v on them",
				t.table, Count(n, "file"), remedy.Command("forget")))
		}
	}
	r.keepHints(ctx, total)
	if err := r.announce(ctx, total); err != nil {
		return false, err
	}
	if total.Unlisted == 0 {
		if err := r.archiveReplaced(ctx, &total); err != nil {
			return false, fmt.Errorf("archive: %w", err)
		}
	}
	for _, p := range r.parts {
		switch {
		case p.Mirror && total.Unlisted > 0:
			r.note(remedy.Sprintf("the mirror deleted nothing, because the listing is incomplete"))
		case p.Mirror && p.polled == p.whole: // a narrowed poll leaves that to the sweep
			if err := r.mirror(ctx, p); err != nil {
				return false, fmt.Errorf("mirror: %w", err)
			}
		case p.ArchiveTo != "" && !p.replaces():
			if err := r.archive(p.bandwidth.Limit(ctx), p); err != nil {
				return false, fmt.Errorf("archive: %w", err)
			}
		}
	}
	return false, r.releaseKept(ctx, total)
}

// finish ends the run for one target.
func (r *Run) finish(ctx context.Context, t *target, total Summary) (again bool, err error) {
	tally := total.Of(t.table)
	if total.Templates[t.table] != "" {
		tally.Unlisted = total.Unlisted // what was not listed may have been any table's
	}
	ended := dest.Run{
		Complete: tally.Complete() && tally.Waiting == 0, Partial: tally.Unlisted+tally.Unread > 0,
		Selected: tally.Selected - tally.Vanished - tally.Skipped,
	}
	if t.replaces {
		ended.Selected = max(ended.Selected-tally.Outdated, 0)
	}
	if tally.Vanished > 0 && len(r.archives) > 0 {
		ended.Complete = false // another run may be halfway through archiving the selection
	}
	switch {
	case !r.opts.DryRun:
		again, err = t.Finish(ctx, ended, &runObserver{run: r, target: t})
	case t.replaces:
		err = r.previewReplace(ctx, t, ended, tally.Delivered)
	}
	if err == nil && t.replaces && !ended.Complete {
		r.count(t, Tally{HeldBack: tally.Delivered})
	}
	return again, err
}

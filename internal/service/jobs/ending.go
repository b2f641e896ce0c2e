package jobs

import (
	"cmp"
	"context"
	"errors"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// countArrivals adds files that have reached their destination to the transfer's totals.
func (c *change) countArrivals(ctx context.Context, arrived engine.Summary) error {
	if arrived.Delivered == 0 {
		return nil
	}
	c.noteArrivals(arrived)
	return catalog.AddToDay(ctx, c.tx, c.transfer.ID, arrived.Tally)
}

// countReplaced counts the files of mode replace, which arrive all at once or not at all.
func (c *change) countReplaced(ctx context.Context, run *catalog.Run) error {
	w := &run.Work
	if !w.Finished {
		w.Counted.HoldBack(w.Replaced)
	}
	arrived, _ := w.Counted.Arrived().Split(w.Replaced)
	return c.countArrivals(ctx, arrived)
}

// foldRepeat counts an unattended run that has only failed as the one before it did
// towards the first of them, so that one bad file does not bury a transfer's history.
func (c *change) foldRepeat(ctx context.Context, run *catalog.Run, status catalog.Status) error {
	did := run.Work.Counted.Arrived()
	if status != catalog.Failed || !run.Trigger.Unattended() || did.Delivered+did.Marked+did.Deleted+did.Archived+did.Removed > 0 {
		return nil
	}
	before, err := catalog.Runs.List(ctx, c.tx, catalog.Paging{Cursor: run.ID, Limit: 1}, catalog.RunsOf(run.Transfer))
	if err != nil || len(before.Items) == 0 {
		return err
	}
	last := before.Items[0]
	if last.Status != catalog.Failed || last.Error != run.Error {
		return nil
	}
	first, err := catalog.Runs.Get(ctx, c.tx, cmp.Or(last.RepeatOf, last.ID))
	if errors.Is(err, catalog.ErrNotFound) { // pruned, so this one takes its place
		return nil
	} else if err != nil {
		return err
	}
	run.RepeatOf, first.Repeats, first.RepeatedAt = first.ID, first.Repeats+1, catalog.Now()
	return catalog.Runs.Put(ctx, c.tx, first)
}

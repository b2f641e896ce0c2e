package jobs

import (
	"context"
	"database/sql"
	"errors"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// batchesAhead is how many of a run's batches may have jobs at once. It is
// enough for twenty workers, and lets a second backfill take turns with the first.
const batchesAhead = 64

// errStale means that a run has moved on, or been deleted, since a job was enqueued.
var errStale = errors.New("the run no longer needs this job")

// A pass names one pass of one run. Nearly all runs have only one.
type pass struct {
	Transfer string `json:"transfer"`
	Run      string `json:"run"`
	Pass     int    `json:"pass"`
}

func passOf(run catalog.Run) pass { return pass{run.Transfer, run.ID, run.Work.Number} }

func (p pass) ofRun() pass { return p }

// A change is a transaction that holds the lock on one transfer.
type change struct {
	*Runner
	tx       *sql.Tx
	transfer catalog.Transfer
	// edited says that transfer must be stored again.
	edited bool
	// committed is called once the change is durable.
	committed []func()
}

// changeTransfer runs edit under the lock on a transfer.
func (r *Runner) changeTransfer(ctx context.Context, id string, edit func(*change) error) error {
	c := &change{Runner: r}
	err := r.Catalog.Write(ctx, func(tx *sql.Tx) error {
		c.tx = tx
		return c.apply(ctx, id, edit)
	})
	if err != nil {
		return err
	}
	for _, f := range c.committed {
		f()
	}
	return nil
}

// apply locks a transfer, and stores what edit does to it.
func (c *change) apply(ctx context.Context, id string, edit func(*change) error) (err error) {
	if c.transfer, err = catalog.Transfers.Lock(ctx, c.tx, id); err != nil {
		return err
	}
	if err := edit(c); err != nil || !c.edited {
		return err
	}
	return catalog.Transfers.Put(ctx, c.tx, c.transfer)
}

// changeRun edits a run that is still on the given pass, or returns errStale.
func (r *Runner) changeRun(ctx context.Context, p pass, edit func(*change, *catalog.Run) error) error {
	err := r.changeTransfer(ctx, p.Transfer, func(c *change) error {
		run, err := catalog.Runs.Get(ctx, c.tx, p.Run)
		if err != nil {
			return err
		}
		if run.Finished() || run.Work.Number != p.Pass {
			return errStale
		}
		if err := edit(c, &run); err != nil {
			return err
		}
		return c.save(ctx, &run)
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return errStale
	}
	return err
}

// save stores a run, with whatever its new state calls for.
func (c *change) save(ctx context.Context, run *catalog.Run) error {
	if err := c.advance(ctx, run); err != nil {
		return err
	}
	recount(run)
	if err := catalog.Runs.Put(ctx, c.tx, *run); err != nil || !run.Finished() {
		return err
	}
	if err := catalog.DropPlan(ctx, c.tx, run.ID); err != nil {
		return err
	}
	return c.startNext(ctx)
}

// advance enqueues the jobs that a run is ready for.
func (c *change) advance(ctx context.Context, run *catalog.Run) error {
	w := &run.Work
	if run.Finished() || run.Status == catalog.Queued {
		return nil
	}
	if run.Stopping != "" {
		if w.Ending || len(w.Busy) > 0 {
			return nil
		}
		w.Ending = true
		return c.enqueue(ctx, queueSteps, endJob{passOf(*run)})
	}
	for ; w.Enqueued < w.Batches && w.Enqueued-w.Done < batchesAhead; w.Enqueued++ {
		if _, err := c.river.InsertTx(ctx, c.tx, deliverJob{passOf(*run), w.Enqueued}, placeOfBatch(w)); err != nil {
			return err
		}
	}
	if !w.Discovered || w.Done < w.Batches || w.Finishing {
		return nil
	}
	w.Finishing = true
	return c.enqueue(ctx, queueSteps, finishJob{passOf(*run)})
}

// placeOfBatch keeps a run's next batch from standing in line behind those of larger runs.
func placeOfBatch(w *catalog.Work) *river.InsertOpts {
	switch small := w.Counted.Due <= batchFiles && w.Counted.DueBytes <= batchBytes; {
	case w.Enqueued == 0 || small: // as most polls and events are
		return &river.InsertOpts{Queue: queueSteps}
	case w.Enqueued < batchesAhead/16:
		return &river.InsertOpts{Queue: queueBatches, Priority: 1}
	case w.Enqueued < batchesAhead/4:
		return &river.InsertOpts{Queue: queueBatches, Priority: 2}
	}
	return &river.InsertOpts{Queue: queueBatches, Priority: 3}
}

func (c *change) enqueue(ctx context.Context, queue string, job river.JobArgs) error {
	_, err := c.river.InsertTx(ctx, c.tx, job, &river.InsertOpts{Queue: queue})
	return err
}

// recount brings a run's totals up to date with its jobs.
func recount(run *catalog.Run) {
	run.Summary, run.MovedBytes = engine.Summary{}, run.Work.Counted.Bytes
	run.Summary.Add(run.Work.Counted)
	for _, progress := range run.Work.Busy {
		run.Summary.Add(progress.Summary)
		run.MovedBytes += progress.Moved
	}
}

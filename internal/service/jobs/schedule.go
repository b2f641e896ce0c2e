package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

const (
	tickInterval  = time.Second
	pruneInterval = 10 * time.Minute
	// idleHistory is how long a poll that found nothing is kept.
	idleHistory = time.Hour
	// sweepRetry is how soon a queue's sweep is made after one broke off, or an event's file could not be read.
	sweepRetry = 5 * time.Minute
)

// A tickJob starts whatever is due. River's leader enqueues one each second, but
// the times are in the catalog, so a new leader misses none.
type tickJob struct{}

func (tickJob) Kind() string { return "tick" }

func (r *Runner) tick(ctx context.Context, _ *river.Job[tickJob]) error {
	due, err := r.dueTransfers(ctx)
	for _, t := range r.startGlances(ctx, due) {
		if failure := r.changeTransfer(ctx, t.ID, func(c *change) error { return c.wake(ctx) }); !errors.Is(failure, catalog.ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	if err = errors.Join(err, r.startListeners(ctx)); err != nil && ctx.Err() == nil {
		r.Log.Error("starting scheduled runs", "error", err)
	}
	return err
}

// dueTransfers leaves out those whose poll is only waiting for an earlier run, since
// waking each of them every second would keep the catalog's writer busy.
func (r *Runner) dueTransfers(ctx context.Context) ([]catalog.Transfer, error) {
	now := time.Now()
	due, err := catalog.Transfers.All(ctx, r.Catalog.Reader(), catalog.WakingBy(now))
	if err != nil || len(due) == 0 {
		return nil, err
	}
	busy, err := catalog.BusyTransfers(ctx, r.Catalog.Reader())
	return slices.DeleteFunc(due, func(t catalog.Transfer) bool {
		return busy[t.ID] && t.Schedule.Queue == "" && (t.ExpectedBy.IsZero() || t.ExpectedBy.After(now))
	}), err
}

func (c *change) wake(ctx context.Context) error {
	now, t := catalog.Now(), &c.transfer
	if err := c.alertIfOverdue(ctx, now); err != nil || t.NextRunAt.IsZero() || t.NextRunAt.After(now) {
		return err
	}
	// A poll waits for the runs before it, and those that were missed become one.
	// A sweep takes its place in line, or a stream of events would starve it.
	unfinished, err := c.unfinished(ctx)
	blocks := func(run catalog.Run) bool { return run.Trigger != catalog.Event }
	if err != nil || slices.ContainsFunc(unfinished, blocks) {
		return err
	}
	c.scheduleNext(now)
	_, err = c.queue(ctx, Order{Trigger: catalog.Schedule})
	return err
}

func (c *change) scheduleNext(now time.Time) {
	t := &c.transfer
	if t.NextRunAt, c.edited = t.Schedule.Next(t.NextRunAt), true; !t.NextRunAt.After(now) {
		t.NextRunAt = t.Schedule.Next(now)
	}
}

// notePoll remembers how much of its transfer a run has seen.
func (c *change) notePoll(run catalog.Run) {
	t := &c.transfer
	switch {
	case run.Work.Recorded && run.Work.Fingerprint != "":
		if t.Memory.LastPoll = run.StartedAt; run.Work.Since.IsZero() {
			t.Memory.LastSweep, t.Memory.Swept = run.StartedAt, run.Work.Fingerprint
		}
		if run.Status == catalog.Succeeded && run.Summary.Uneventful() && run.Summary.Scanned <= engine.MaxGlanced {
			t.Memory.IdleAt = run.StartedAt
		}
	case run.Status == catalog.Failed && run.Trigger == catalog.Schedule && t.Schedule.Queue != "",
		// These files are not at fault, and their events will not come again.
		run.Trigger == catalog.Event && run.Summary.Unread+run.Summary.Unsettled > 0:
		if soon := run.FinishedAt.Add(sweepRetry); soon.Before(t.NextRunAt) {
			t.NextRunAt = soon
		}
	}
}

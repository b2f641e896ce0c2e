package jobs

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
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

// Edit changes a saved transfer, and brings its times and runs into line.
func (r *Runner) Edit(ctx context.Context, id string, edit func(*sql.Tx, *catalog.Transfer) error) (catalog.Transfer, error) {
	var edited catalog.Transfer
	err := r.changeTransfer(ctx, id, func(c *change) error {
		before := c.transfer
		if err := edit(c.tx, &c.transfer); err != nil {
			return err
		}
		Reschedule(before, &c.transfer)
		edited, c.edited = c.transfer, true
		return c.startNext(ctx)
	})
	return edited, err
}

// Reschedule sets a transfer's times, given what it was before: for a new one,
// the zero Transfer.
func Reschedule(before catalog.Transfer, t *catalog.Transfer) {
	now := catalog.Now()
	if t.Memory.Recipes != nil {
		before.Memory.Recipes = t.Memory.Recipes
	}
	t.NextRunAt, t.ExpectedBy, t.QueueError, t.Memory = before.NextRunAt, before.ExpectedBy, before.QueueError, before.Memory
	sameStart := func(a, b engine.Entity) bool { return a.ModifiedAfter == b.ModifiedAfter }
	if !slices.EqualFunc(before.TransferEntity, t.TransferEntity, sameStart) {
		t.Memory.PinnedAt, t.Memory.EarlierPins = time.Time{}, keptPins(before, t.TransferEntity)
	}
	if t.Paused || t.Schedule.Queue != before.Schedule.Queue {
		t.QueueError = ""
	}
	switch {
	case t.Paused || !t.Schedule.Repeats():
		t.NextRunAt = time.Time{}
	case t.Schedule.Cron != "":
		if t.Schedule != before.Schedule || before.Paused {
			t.NextRunAt = t.Schedule.Next(now)
		}
	case t.Schedule.Every != "" && t.Schedule.Every == before.Schedule.Every && !before.Paused: // an edit is no request for a run
	case t.Schedule != before.Schedule || before.Paused || !reflect.DeepEqual(t.TransferEntity, before.TransferEntity):
		t.NextRunAt = now // no event will come for what is there already
	}
	if t.Paused {
		t.ExpectedBy, t.Memory.Overdue = time.Time{}, nil
	} else if t.Expect != before.Expect || before.Paused {
		t.ExpectedBy, t.Memory.Arrived, t.Memory.Overdue = t.Expect.Deadlines().Next(now), nil, nil
	}
}

// keptPins lets each entry that has outlasted an edit keep the start of its window. To move
// it would drop files that are still pending, and take rows out of a table in mode replace.
func keptPins(before catalog.Transfer, entities []engine.Entity) []time.Time {
	pins := make([]time.Time, len(entities))
	for i, e := range entities {
		for j, was := range before.TransferEntity {
			samePlace := slices.Equal(was.PathNames, e.PathNames) && was.Alias == e.Alias && was.Wildcard == e.Wildcard
			if e.ModifiedAfter == "" || was.ModifiedAfter != e.ModifiedAfter || was.Table != e.Table {
				continue
			}
			if samePlace || e.Table != "" && pins[i].IsZero() {
				pins[i] = before.Memory.PinOf(j)
			}
		}
	}
	if !slices.ContainsFunc(pins, func(pin time.Time) bool { return !pin.IsZero() }) {
		return nil
	}
	return pins
}

// SweepNext has a transfer's next poll list its whole window.
func (r *Runner) SweepNext(ctx context.Context, id string) error {
	return r.changeTransfer(ctx, id, func(c *change) error {
		if c.transfer.Schedule.Queue != "" && !c.transfer.Paused {
			c.transfer.NextRunAt = catalog.Now() // it has no polls to wait for
		}
		c.transfer.Memory.Swept, c.edited = "", true
		return nil
	})
}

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

// A pruneJob deletes old history. Ledgers are not history, and are never pruned.
type pruneJob struct{}

func (pruneJob) Kind() string { return "prune" }

func (r *Runner) prune(ctx context.Context, _ *river.Job[pruneJob]) error {
	r.glances.forgetOld()
	const atOnce = 50 // other writers wait meanwhile
	for idle, keep := range map[bool]time.Duration{false: r.History, true: min(r.History, idleHistory)} {
		for pruned := int64(atOnce); pruned == atOnce; {
			err := r.Catalog.Write(ctx, func(tx *sql.Tx) (err error) {
				pruned, err = catalog.PruneRuns(ctx, tx, idle, time.Now().Add(-keep), atOnce)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return r.dropUnsentAlerts(ctx)
}

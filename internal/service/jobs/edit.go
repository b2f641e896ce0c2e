package jobs

import (
	"context"
	"database/sql"
	"reflect"
	"slices"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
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

// Replace is [Runner.Edit] within a larger transaction, which holds the lock on the transfer.
func (r *Runner) Replace(ctx context.Context, tx *sql.Tx, before, after catalog.Transfer) error {
	Reschedule(before, &after)
	c := &change{Runner: r, tx: tx, transfer: after}
	if err := c.startNext(ctx); err != nil {
		return err
	}
	return catalog.Transfers.Put(ctx, tx, c.transfer)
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

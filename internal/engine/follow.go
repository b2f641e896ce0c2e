package engine

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/wait"
)

// Follow polls on the transfer's schedule until ctx ends, and then returns nil.
//
// poll runs the transfer that it is given, with [Options.Since] set to since,
// and reports whether it listed without error. Follow goes on either way: the
// next poll covers what a failed one missed.
func Follow(ctx context.Context, t Transfer, poll func(t Transfer, since time.Time) (listed bool)) error {
	if t.Schedule.Queue != "" {
		return errors.New("a queue of events needs the service: use sluice serve, or poll with every or cron")
	}
	t = t.Pin(time.Now())
	var lastPoll, lastSweep time.Time
	for {
		start := time.Now()
		since := t.Schedule.Since(start, lastPoll, lastSweep)
		if poll(t, since) {
			lastPoll = start
			if since.IsZero() {
				lastSweep = start
			}
		}
		if !wait.For(ctx, time.Until(t.Schedule.Next(start))) {
			return nil
		}
	}
}

package jobs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/events"
)

// A heldMessage is acknowledged once all of its runs have recorded their files.
type heldMessage struct {
	events.Message
	runs   []string
	hidden time.Time
}

// acknowledge deletes the messages whose runs have recorded their files, and
// keeps hidden those whose runs are unfinished. The others come back by themselves.
func (l *listener) acknowledge(ctx context.Context) {
	runs := map[string]catalog.Run{}
	for _, m := range l.holding() {
		for _, id := range m.runs {
			if _, known := runs[id]; known {
				continue
			}
			run, err := catalog.Runs.Get(ctx, l.Catalog.Reader(), id)
			if errors.Is(err, catalog.ErrNotFound) {
				run.FinishedAt = time.Now()
			}
			runs[id] = run
		}
	}
	var done, waiting []events.Message
	l.mu.Lock()
	queue := l.queue
	for id, m := range l.held {
		if !slices.ContainsFunc(m.runs, func(id string) bool { return !runs[id].Finished() }) {
			if delete(l.held, id); !slices.ContainsFunc(m.runs, func(id string) bool { return !runs[id].Work.Recorded }) {
				done = append(done, m.Message)
			}
		} else if time.Since(m.hidden) > events.Lease/2 {
			m.hidden, waiting = time.Now(), append(waiting, m.Message)
			l.held[id] = m
		}
	}
	l.mu.Unlock()
	if err := errors.Join(queue.Acknowledge(ctx, done), queue.Hide(ctx, waiting, events.Lease)); err != nil && ctx.Err() == nil {
		l.Log.Warn("some messages will be received again", "queue", l.url, "error", err)
	}
}

// release hands what is still held to the next listener.
func (l *listener) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTime/2)
	defer cancel()
	l.acknowledge(ctx)
	var messages []events.Message
	for _, m := range l.holding() {
		messages = append(messages, m.Message)
	}
	_ = l.queue.Hide(ctx, messages, time.Second) // or else their lease runs out
}

func (l *listener) holding() []heldMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.held))
}

package ledger

import (
	"context"
	"slices"
	"sync"

	"example.com/sluice/internal/wait"
)

// A Batcher lets calls of [Ledger.Record] that overlap share a transaction.
type Batcher struct {
	turn    wait.Gate
	mu      sync.Mutex
	waiting []*request
}

type request struct {
	entries []Entry
	stored  bool // guarded by turn
}

// NewBatcher returns a Batcher with nothing waiting.
func NewBatcher() *Batcher { return &Batcher{turn: wait.NewGate()} }

// Record returns once some call of store has stored entries. One runs at a time,
// with the entries of all who are waiting. If it fails, each of the others tries again.
func (b *Batcher) Record(ctx context.Context, entries []Entry, store func([]Entry) error) error {
	mine := &request{entries: entries, stored: len(entries) == 0}
	b.mu.Lock()
	b.waiting = append(b.waiting, mine)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting = slices.DeleteFunc(b.waiting, func(other *request) bool { return other == mine })
	}()
	if err := b.turn.Enter(ctx); err != nil {
		return err
	}
	defer b.turn.Leave()
	if mine.stored {
		return nil
	}
	b.mu.Lock()
	taken := slices.DeleteFunc(slices.Clone(b.waiting), func(other *request) bool { return other.stored })
	b.mu.Unlock()
	var all []Entry
	for _, other := range taken {
		all = append(all, other.entries...)
	}
	err := store(all)
	for _, other := range taken {
		other.stored = err == nil
	}
	return err
}

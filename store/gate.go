package store

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// maxInFlight is above what any caller sends, so an open gate holds no one up.
	maxInFlight = 4096
	// minInFlight keeps one slow request from holding up all the others.
	minInFlight = 2
	// minRound is enough replies to tell overload from the odd refusal that
	// services give under any load.
	minRound = 32
)

// A gate bounds the requests in flight to one store. After each round of
// replies it narrows if more than a tenth were throttled, and otherwise widens.
type gate struct {
	slots *semaphore.Weighted

	mu       sync.Mutex
	limit    int
	withheld int // slots kept back to enforce limit
	inFlight int
	// The present round:
	replies, throttled, peak int
}

func newGate() *gate {
	return &gate{slots: semaphore.NewWeighted(maxInFlight), limit: maxInFlight}
}

func (g *gate) enter(ctx context.Context) error {
	if err := g.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight++
	g.peak = max(g.peak, g.inFlight)
	return nil
}

func (g *gate) leave(throttled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	g.replies++
	if throttled {
		g.throttled++
	}
	if g.replies >= max(minRound, g.peak) {
		g.endRound()
	}

	// Keep the leaver's slot, then settle up with the limit as far as idle slots allow.
	g.withheld++
	owed := maxInFlight - g.limit - g.withheld
	if owed < 0 {
		g.slots.Release(int64(-owed))
		g.withheld += owed
	}
	for ; owed > 0 && g.slots.TryAcquire(1); owed-- {
		g.withheld++
	}
}

func (g *gate) endRound() {
	if g.throttled*10 > g.replies {
		g.limit = max(minInFlight, min(g.limit, g.peak)*2/3)
	} else {
		g.limit = min(maxInFlight, g.limit+g.limit/8+1)
	}
	g.replies, g.throttled, g.peak = 0, 0, g.inFlight
}

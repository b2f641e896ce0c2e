package remote

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/store/internal/progress"
)

const (
	// MaxOpen is the highest limit.
	MaxOpen = 1024
	// capacity is shared out among the slots. At this size, no rounding lets one more in.
	capacity = MaxOpen * MaxOpen * 2
	// maxIdle is how long a slot may lie unused while others wait for one.
	maxIdle = time.Second
)

// A Limit bounds what is open on a server at once, and finds the server's own
// bound: servers refuse one file too many in the words that they use for a
// forbidden one, so the only test is to try it again alone.
type Limit struct {
	room *semaphore.Weighted

	mu      sync.Mutex
	limit   int
	held    int // slots whose open has succeeded
	active  int // those, and the opens under way
	started int
	waiting int
}

// NewLimit returns a limit that starts at n.
func NewLimit(n int) *Limit {
	return &Limit{room: semaphore.NewWeighted(capacity), limit: min(max(n, 1), MaxOpen)}
}

// A Slot is the right to have one thing open.
type Slot struct {
	limit  *Limit
	weight int64
}

// Open calls open when there is room, and returns a slot if that succeeds.
// Refused says whether its error could mean that too much is open.
func (l *Limit) Open(ctx context.Context, open func() error, refused func(error) bool) (*Slot, error) {
	// After a refusal in company: the limit at the time, and how many others were open.
	var suspect, others int
	for {
		limit, weight, err := l.enter(ctx, suspect)
		if err != nil {
			return nil, err
		}
		l.mu.Lock()
		l.active++
		l.started++
		crowded, started := l.active > 1, l.started
		l.mu.Unlock()

		err = open()

		l.mu.Lock()
		if err == nil {
			if l.held++; suspect == limit {
				l.limit = max(1, min(others, limit-1))
			}
			slot := &Slot{l, min(weight, capacity/int64(l.limit))}
			l.mu.Unlock()
			l.room.Release(weight - slot.weight)
			return slot, nil
		}
		l.active--
		crowded, suspect, others = crowded || l.started != started, limit, l.held
		l.mu.Unlock()
		l.room.Release(weight)
		if !crowded || !refused(err) {
			return nil, err
		}
	}
}

// enter waits for a share of the room, or for all of it while the limit is the suspect one.
func (l *Limit) enter(ctx context.Context, suspect int) (limit int, weight int64, err error) {
	for {
		if limit, weight = l.current(), capacity; limit != suspect {
			weight /= int64(limit)
		}
		if !l.room.TryAcquire(weight) {
			if err := l.wait(ctx, weight); err != nil {
				return 0, 0, err
			}
		}
		if l.current() == limit {
			return limit, weight, nil
		}
		l.room.Release(weight)
	}
}

func (l *Limit) current() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.limit
}

func (l *Limit) wait(ctx context.Context, weight int64) error {
	timer := progress.Of(ctx) // waiting in line is no stall
	timer.Pause()
	defer timer.Restart()
	l.addWaiting(1)
	defer l.addWaiting(-1)
	return l.room.Acquire(ctx, weight)
}

func (l *Limit) addWaiting(n int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting += n
	return l.waiting
}

// Release ends the slot, once the server has closed what it was for.
func (s *Slot) Release() {
	s.limit.mu.Lock()
	s.limit.held--
	s.limit.active--
	s.limit.mu.Unlock()
	s.limit.room.Release(s.weight)
}

// Idle says that the slot's holder is waiting for its caller, who may in turn be
// waiting for another slot. If that lasts while others wait, evict is called to
// close the file and release the slot. Resume ends the idle time, and reports
// whether the slot is still held.
func (s *Slot) Idle(evict func()) (resume func() bool) {
	var mu sync.Mutex
	var timer *time.Timer
	var resumed, evicted bool
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(maxIdle, func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case resumed:
		case s.limit.addWaiting(0) == 0:
			timer.Reset(maxIdle)
		default:
			evicted = true
			evict()
		}
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		resumed = true
		timer.Stop()
		return !evicted
	}
}

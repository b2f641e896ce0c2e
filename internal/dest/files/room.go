package files

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Room bounds the files that are in flight to a destination.
type Room struct {
	slots *semaphore.Weighted
	// chosen says that the user gave the number of files.
	chosen bool
}

// NewRoom returns room for so many files or, with zero, for as many as suit their sizes.
func NewRoom(files int) Room {
	if files > 0 {
		return Room{semaphore.NewWeighted(int64(files)), true}
	}
	return Room{slots: semaphore.NewWeighted(remoteTransfers)}
}

// heaviest is the most room that one file takes.
const heaviest = remoteTransfers / diskTransfers

// Enter waits for room for a file. Large files go a few at a time, since each is
// sent in parallel parts and a stop wastes what is unfinished.
func (r Room) Enter(ctx context.Context, size int64) (leave func(), err error) {
	weight := min(1+size>>20, heaviest)
	if r.chosen {
		weight = 1
	}
	if err := r.slots.Acquire(ctx, weight); err != nil {
		return nil, context.Cause(ctx)
	}
	return func() { r.slots.Release(weight) }, nil
}

// StopGrace is how long writes in flight may go on after a stop, since one that
// is cut off may still take effect unrecorded.
const StopGrace = 2 * time.Second

// WithGrace returns a context that ends a while after ctx does.
func WithGrace(ctx context.Context, grace time.Duration) (_ context.Context, release func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { unwatch(); cancel() }
}

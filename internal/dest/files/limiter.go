package files

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A Limiter bounds the files that are in flight to a destination.
type Limiter struct {
	slots *semaphore.Weighted
	// chosen says that the user gave the number of files.
	chosen bool
}

// NewLimiter allows so many files or, with zero, as many as suit their sizes.
func NewLimiter(files int) Limiter {
	if files > 0 {
		return Limiter{semaphore.NewWeighted(int64(files)), true}
	}
	return Limiter{slots: semaphore.NewWeighted(remoteTransfers)}
}

// maxWeight is the most room that one file takes.
const maxWeight = remoteTransfers / diskTransfers

// Enter waits for room for a file. Large files go a few at a time, since each is
// sent in parallel parts and a stop wastes what is unfinished.
func (r Limiter) Enter(ctx context.Context, size int64) (leave func(), err error) {
	weight := min(1+size>>20, maxWeight)
	if r.chosen {
		weight = 1
	}
	if err := r.slots.Acquire(ctx, weight); err != nil {
		return nil, context.Cause(ctx)
	}
	return func() { r.slots.Release(weight) }, nil
}

package load

import (
	"context"
	"sync"
)

// budgetBytes lets one group be read while another is written.
const budgetBytes = 2*groupBytes + largeFile

// A budget bounds the memory of the rows that wait for a transaction. How much
// a file needs is known only once it is read, so it reserves an estimate, and may
// overdraw up to a hard limit. Only one goroutine reserves.
type budget struct {
	mu   sync.Mutex
	used int64
	// expansion is how many bytes of rows a byte of a recent file became.
	expansion float64
	freed     chan struct{}
}

func newBudget() *budget { return &budget{expansion: 2, freed: make(chan struct{}, 1)} }

func (b *budget) estimate(fileSize int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(fileOverhead+int64(max(b.expansion, 1)*float64(fileSize)), groupBytes)
}

// learn adjusts the estimates to a file that has been read.
func (b *budget) learn(fileSize, need int64) {
	// The memory of a tiny file says little about any other.
	const telling = 64 << 10
	if need >= telling {
		b.mu.Lock()
		defer b.mu.Unlock()
		seen := float64(need) / float64(max(fileSize, 1))
		b.expansion = max(seen, (b.expansion+seen)/2)
	}
}

func (b *budget) reserve(ctx context.Context, size int64) error {
	for ctx.Err() == nil {
		b.mu.Lock()
		fits := b.used+size <= budgetBytes
		if fits {
			b.used += size
		}
		b.mu.Unlock()
		if fits {
			return nil
		}
		select {
		case <-b.freed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// grow raises a reservation to size, unless that passes the hard limit.
func (b *budget) grow(reserved *int64, size int64) bool {
	return size <= *reserved || b.resize(reserved, size) <= 2*budgetBytes
}

// resize changes a reservation without waiting, and returns the total in use.
func (b *budget) resize(reserved *int64, size int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += size - *reserved
	*reserved = size
	select {
	case b.freed <- struct{}{}:
	default:
	}
	return b.used
}

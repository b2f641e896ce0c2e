package store

import (
	"context"
	"math/bits"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The memory that all transfers of the process share. Reading has a budget of
// its own, or an upload could hold the memory that its source is waiting for.
// The collector may double the sum, and a large copy is to stay under 300 MB.
const (
	writeMemory = 64 << 20
	readMemory  = 48 << 20
)

var (
	writeBuffers = newBuffers(writeMemory)
	readBuffers  = newBuffers(readMemory)
)

// buffers lends memory from a budget, in powers of two.
type buffers struct {
	budget *semaphore.Weighted
	total  int64
	pools  [bits.UintSize]sync.Pool // of *[]byte, by the logarithm of their capacity
}

func newBuffers(total int64) *buffers {
	return &buffers{budget: semaphore.NewWeighted(total), total: total}
}

func sizeClass(size int64) int { return bits.Len64(uint64(max(size, 1) - 1)) }

// cost lets a buffer that is larger than the whole budget be lent, alone.
func (b *buffers) cost(size int64) int64 { return min(1<<sizeClass(size), b.total) }

// get waits for a buffer of this length.
func (b *buffers) get(ctx context.Context, size int64) ([]byte, error) {
	if err := b.budget.Acquire(ctx, b.cost(size)); err != nil {
		return nil, err
	}
	return b.take(size), nil
}

// tryGet returns nil if the budget is spent.
func (b *buffers) tryGet(size int64) []byte {
	if !b.budget.TryAcquire(b.cost(size)) {
		return nil
	}
	return b.take(size)
}

func (b *buffers) take(size int64) []byte {
	class := sizeClass(size)
	if spare, ok := b.pools[class].Get().(*[]byte); ok {
		return (*spare)[:size]
	}
	return make([]byte, size, 1<<class)
}

// put ends the loan of a buffer that nothing refers to any more.
func (b *buffers) put(buffer []byte) {
	b.pools[sizeClass(int64(cap(buffer)))].Put(&buffer)
	b.forget(buffer)
}

// forget ends the loan of a buffer that something may still be reading.
func (b *buffers) forget(buffer []byte) { b.budget.Release(b.cost(int64(cap(buffer)))) }

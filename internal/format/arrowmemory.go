package format

import (
	"math/bits"
	"sync"
)

// arrowMemory is an Arrow allocator that refuses the sizes that a damaged file
// asks for, and reuses blocks, of which a small file needs dozens.
type arrowMemory struct{}

// arrowBlocks has a pool for each power of two up to 4 MiB.
var arrowBlocks [23]sync.Pool

func (arrowMemory) Allocate(size int) []byte {
	if size > maxBlock {
		panic(errBlockTooLarge) // an allocator has no other way to fail
	}
	const alignment = 64 // which Go gives to blocks of this size and larger powers of two
	power := bits.Len(uint(max(size, alignment) - 1))
	if power >= len(arrowBlocks) {
		return make([]byte, size)
	}
	if block, ok := arrowBlocks[power].Get().(*[]byte); ok {
		clear((*block)[:size])
		return (*block)[:size]
	}
	return make([]byte, size, 1<<power)
}

func (m arrowMemory) Reallocate(size int, block []byte) []byte {
	if size <= cap(block) {
		clear(block[min(len(block), size):size])
		return block[:size]
	}
	larger := m.Allocate(size)
	copy(larger, block)
	m.Free(block)
	return larger
}

func (arrowMemory) Free(block []byte) {
	if power := bits.TrailingZeros(uint(cap(block))); power < len(arrowBlocks) && cap(block) == 1<<power {
		arrowBlocks[power].Put(&block)
	}
}

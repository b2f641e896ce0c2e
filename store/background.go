package store

import (
	"hash"
	"io"
	"slices"
)

const (
	// hashBlock is large enough to make handing it over cheap.
	hashBlock  = 1 << 20
	hashBlocks = 4
)

// A backgroundHash feeds a hash on another goroutine. Hashing a file takes about
// as long as moving it, and the two need not take turns.
type backgroundHash struct {
	filling     []byte
	full, empty chan []byte
	done        chan struct{}
}

// feedHash returns a writer into h for a file of this size, and a function that
// returns once h has all that was written. Small files, and those for which
// there is no memory to spare, are hashed in the writer's own time.
func feedHash(h hash.Hash, size int64) (w io.Writer, finish func()) {
	if size >= leastAhead {
		if memory := readBuffers.tryGet(hashBlocks * hashBlock); memory != nil {
			b := startBackgroundHash(h, memory)
			return b, func() {
				b.finish()
				readBuffers.put(memory)
			}
		}
	}
	return h, func() {}
}

func startBackgroundHash(h hash.Hash, memory []byte) *backgroundHash {
	b := &backgroundHash{full: make(chan []byte, hashBlocks), empty: make(chan []byte, hashBlocks), done: make(chan struct{})}
	for block := range slices.Chunk(memory, hashBlock) {
		b.empty <- block[:0]
	}
	b.filling = <-b.empty
	go func() {
		defer close(b.done)
		for block := range b.full {
			h.Write(block)
			b.empty <- block[:0]
		}
	}()
	return b
}

func (b *backgroundHash) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), hashBlock-len(b.filling))
		b.filling, rest = append(b.filling, rest[:n]...), rest[n:]
		if len(b.filling) == hashBlock {
			b.full <- b.filling
			b.filling = <-b.empty
		}
	}
	return len(p), nil
}

func (b *backgroundHash) finish() {
	b.full <- b.filling
	close(b.full)
	<-b.done
}

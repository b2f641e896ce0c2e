package store

import "hash"

const (
	// hashBlock is large enough to make handing it over cheap, and small enough
	// for a few to stay in the processor's cache.
	hashBlock  = 128 << 10
	hashBlocks = 3
)

// A backgroundHash feeds a hash on another goroutine. Hashing a file takes about
// as long as moving it, and the two need not take turns.
type backgroundHash struct {
	filling     []byte
	full, empty chan []byte
	done        chan struct{}
}

func startBackgroundHash(h hash.Hash) *backgroundHash {
	b := &backgroundHash{full: make(chan []byte, hashBlocks), empty: make(chan []byte, hashBlocks), done: make(chan struct{})}
	for range hashBlocks {
		b.empty <- make([]byte, 0, hashBlock)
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

// finish returns once the hash has all that was written.
func (b *backgroundHash) finish() {
	b.full <- b.filling
	close(b.full)
	<-b.done
}

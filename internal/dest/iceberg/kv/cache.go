package kv

import (
	"container/list"
	"context"
	"errors"
	"slices"
	"sync"

	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/store"
)

const (
	cacheBytes = 64 << 20
	// readAhead is how many blocks are fetched before their turn, once some are read in order.
	readAhead = 6
	// maxSegments is how many stay open. A map has far fewer.
	maxSegments = 64
)

// ErrIncomplete means that some rows of a segment cannot be found.
var ErrIncomplete = errors.New("rows are missing")

// A part is the columns of a block that are read together.
type part int

const (
	keyPart part = iota // keys and statuses
	valuePart
)

// texts is one column of a block.
type texts struct {
	all     string
	offsets []uint32
}

func (t texts) len() int        { return len(t.offsets) - 1 }
func (t texts) at(i int) string { return t.all[t.offsets[i]:t.offsets[i+1]] }

type blockID struct {
	in    *openSegment
	index int
	part  part
}

// A block is one part of a row group. The rest may be read once ready is closed.
type block struct {
	blockID
	ready chan struct{}
	texts []texts
	err   error
	bytes int
}

// A Cache opens segments, and keeps the blocks that were last read. It must be closed.
type Cache struct {
	opener Opener
	// ctx lasts as long as the cache, since one block may be read for several callers.
	ctx     context.Context
	cancel  context.CancelFunc
	reading sync.WaitGroup

	mu       sync.Mutex
	segments []*segment
	blocks   map[blockID]*list.Element
	byUse    list.List
	bytes    int
}

// NewCache returns an empty cache.
func NewCache(opener Opener) *Cache {
	c := &Cache{opener: opener, blocks: map[blockID]*list.Element{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Close stops reading ahead, and frees the temporary files.
func (c *Cache) Close() {
	c.cancel()
	c.reading.Wait()
	for _, g := range c.segments {
		g.discard()
	}
}

func (c *Cache) local(ref Ref, file *parquetfile.Writer) *segment {
	return &segment{Ref: ref, cache: c, file: file}
}

func (c *Cache) segmentsOf(refs []Ref) (segments []*segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ref := range refs {
		g := &segment{Ref: ref, cache: c}
		if i := slices.IndexFunc(c.segments, func(g *segment) bool { return g.Ref == ref }); i >= 0 {
			g = c.segments[i]
			c.segments = slices.Delete(c.segments, i, i+1)
		}
		segments, c.segments = append(segments, g), append(c.segments, g)
	}
	c.segments = slices.Delete(c.segments, 0, max(len(c.segments)-maxSegments, 0))
	return segments
}

// read returns one part of a block.
func (g *openSegment) read(ctx context.Context, index int, p part) (*block, error) {
	c := g.cache
	c.mu.Lock()
	b := c.fetch(blockID{g, index, p})
	if c.blocks[blockID{g, index - 1, p}] != nil {
		for next := index + 1; next <= index+readAhead && next < len(g.bounds); next++ {
			c.fetch(blockID{g, next, p})
		}
	}
	// Only the keys of stored segments are looked up in any order. The rest is read once through.
	if passed := c.blocks[blockID{g, index - 2, p}]; passed != nil && (p == valuePart || g.ID == "") {
		c.evict(passed)
	}
	c.mu.Unlock()
	select {
	case <-b.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if errors.Is(b.err, store.ErrNotFound) {
		g.reopen()
	}
	return b, b.err
}

// fetch returns a block that is cached, or starts to read it. The caller holds mu.
func (c *Cache) fetch(id blockID) *block {
	if e := c.blocks[id]; e != nil {
		c.byUse.MoveToFront(e)
		return e.Value.(*block)
	}
	b := &block{blockID: id, ready: make(chan struct{})}
	e := c.byUse.PushFront(b)
	c.blocks[id] = e
	c.reading.Go(func() {
		decoded, err := id.in.decode(c.ctx, id.index, id.part)
		c.mu.Lock()
		defer c.mu.Unlock()
		if b.texts, b.err = decoded.texts, err; c.blocks[id] == e {
			if b.bytes, c.bytes = decoded.bytes, c.bytes+decoded.bytes; err != nil {
				c.evict(e)
			}
		}
		for c.bytes > cacheBytes {
			c.evict(c.byUse.Back())
		}
		close(b.ready)
	})
	return b
}

func (c *Cache) evict(e *list.Element) {
	b := c.byUse.Remove(e).(*block)
	delete(c.blocks, b.blockID)
	c.bytes -= b.bytes
}

func (g *openSegment) decode(ctx context.Context, index int, p part) (*block, error) {
	columns := Columns()[1:3]
	if p == valuePart {
		columns = Columns()[3:]
	}
	b := &block{bytes: 1 << 10}
	return b, g.reader.Scan(ctx, index, columns, blockRows, func(rows datafile.Rows) error {
		for _, v := range rows.Vectors {
			b.texts, b.bytes = append(b.texts, texts{string(v.Bytes), v.Offsets}), b.bytes+len(v.Bytes)+4*len(v.Offsets)
		}
		return nil
	})
}

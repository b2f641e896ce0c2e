package kv

import (
	"context"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Range is the keys that begin with Prefix, from From on.
type Range struct{ Prefix, From string }

// Scan calls visit with the records of each range, in order, until it returns
// false. The ranges must be in order too. Nothing may be put meanwhile.
func (s *Store) Scan(ctx context.Context, ranges []Range, values bool, visit func(Record) bool) error {
	return s.scan(ctx, s.segments, ranges, values, func(r Record) (bool, error) { return r.isEmpty() || visit(r), nil })
}

func (s *Store) scan(ctx context.Context, segments []*segment, ranges []Range, values bool, visit func(Record) (bool, error)) error {
	cursors, err := openCursors(ctx, segments)
	if err != nil {
		return err
	}
	for _, r := range ranges {
		from, recent := max(r.Prefix, r.From), s.recentKeys()
		start, _ := slices.BinarySearch(recent, from)
		for _, c := range cursors {
			if err := c.seek(ctx, from, r.Prefix); err != nil {
				return err
			}
		}
		for recent = recent[start:]; ; {
			var least *cursor
			for _, c := range cursors {
				if c.valid && (least == nil || c.key() < least.key()) {
					least = c
				}
			}
			var record Record
			if len(recent) > 0 && (least == nil || recent[0] <= least.key()) {
				record, recent = s.recent[recent[0]], recent[1:]
			} else if least == nil || !strings.HasPrefix(least.key(), r.Prefix) {
				break
			} else if record, err = least.record(ctx, values); err != nil {
				return err
			}
			if !strings.HasPrefix(record.Key, r.Prefix) {
				break
			}
			if more, err := visit(record); !more || err != nil {
				return err
			}
			for _, c := range cursors {
				if c.valid && c.key() == record.Key {
					if err := c.next(ctx, r.Prefix); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// A cursor is a place in a segment.
type cursor struct {
	*openSegment
	// valid says that it is at a record: this row of this block.
	valid        bool
	block, row   int
	keys, values *block
}

func openCursors(ctx context.Context, segments []*segment) ([]*cursor, error) {
	cursors := make([]*cursor, len(segments))
	var opening errgroup.Group
	for i, g := range segments {
		opening.Go(func() error {
			open, err := g.open(ctx)
			cursors[i] = &cursor{openSegment: open, block: -1}
			return err
		})
	}
	return cursors, opening.Wait()
}

func (c *cursor) key() string { return c.keys.texts[0].at(c.row) }

// blockFor returns the first block that has a key which is not below this one.
func (c *cursor) blockFor(key string) int {
	return sort.Search(len(c.bounds), func(i int) bool { return c.bounds[i].last >= key })
}

// enter moves to the first key of a block that is not below this one.
func (c *cursor) enter(ctx context.Context, block int, key string) (err error) {
	if block != c.block {
		if c.keys, err = c.read(ctx, block, keyPart); err != nil {
			return err
		}
		c.block, c.row, c.values = block, 0, nil
	}
	keys := c.keys.texts[0]
	if c.valid = true; c.row+1 < keys.len() && keys.at(c.row+1) == key { // as when a listing is looked up
		c.row++
	} else {
		c.row = sort.Search(keys.len(), func(i int) bool { return keys.at(i) >= key })
	}
	return nil
}

// find moves to a key, if the segment has it.
func (c *cursor) find(ctx context.Context, key string) (bool, error) {
	block := c.block
	if block < 0 || key < c.bounds[block].first || key > c.bounds[block].last {
		if block = c.blockFor(key); block == len(c.bounds) || key < c.bounds[block].first {
			return false, nil
		}
	}
	err := c.enter(ctx, block, key)
	return err == nil && c.key() == key, err
}

// seek moves to the first key that is not below this one, unless it is known to lack the prefix.
func (c *cursor) seek(ctx context.Context, key, prefix string) error {
	block := c.blockFor(key)
	if c.valid = false; block == len(c.bounds) || c.bounds[block].first > key && !strings.HasPrefix(c.bounds[block].first, prefix) {
		return nil
	}
	return c.enter(ctx, block, key)
}

func (c *cursor) next(ctx context.Context, prefix string) error {
	if c.row+1 < c.keys.texts[0].len() {
		c.row++
		return nil
	}
	return c.seek(ctx, c.key()+"\x00", prefix)
}

// record returns the one that the cursor is at. Its text shares a whole block's memory.
func (c *cursor) record(ctx context.Context, value bool) (r Record, err error) {
	if r = (Record{Key: c.key(), Status: c.keys.texts[1].at(c.row)}); !value || r.Status == "" {
		return r, nil
	}
	if c.values == nil {
		if c.values, err = c.read(ctx, c.block, valuePart); err != nil {
			return r, err
		}
	}
	r.Value = c.values.texts[0].at(c.row)
	return r, nil
}

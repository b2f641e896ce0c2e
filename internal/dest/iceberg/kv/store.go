// Package kv is a sorted map, kept in a few Parquet files that never change.
//
// Each commit adds one segment, into which it merges the newest of the earlier
// ones. There are therefore about log2(n) segments for n records, and a key's
// record is in the newest that has it.
package kv

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/dest/parquetfile"
)

const (
	// memoryBytes is how much may be put before it moves to a temporary segment.
	memoryBytes = 32 << 20
	// recordBytes is what a record costs in memory beyond its text.
	recordBytes = 192
	// smallSegment is the number of records below which a segment is always merged.
	smallSegment = 256
)

// A Record has a short status, which can be read alone, and perhaps a value. One
// with no status stands for a key that has no record.
type Record struct{ Key, Status, Value string }

func (r Record) isEmpty() bool { return r.Status == "" }

// A Store is some segments, and what has been put on top of them. One to which
// nothing is put is safe for concurrent use.
type Store struct {
	cache *Cache
	contents
	// sorted has the keys of recent, but for those in unsorted.
	sorted, unsorted []string

	// kept is what Undo returns to, once it has put back what was replaced in kept.recent.
	kept     contents
	replaced []replacement
	// temporary has all the segments that this store has made.
	temporary []*segment
}

type contents struct {
	recent map[string]Record
	bytes  int
	// segments are in order from the newest.
	segments []*segment
	// spills counts the times that recent was emptied.
	spills int
}

type replacement struct {
	Record
	existed bool
}

// Store returns the map that these segments make, from the newest to the oldest.
func (c *Cache) Store(refs []Ref) *Store {
	s := &Store{cache: c, contents: contents{recent: map[string]Record{}, segments: c.segmentsOf(refs)}}
	s.Keep()
	return s
}

// Put replaces the record of a key.
func (s *Store) Put(ctx context.Context, r Record) error {
	earlier, existed := s.recent[r.Key]
	if earlier.Key = r.Key; s.spills == s.kept.spills {
		s.replaced = append(s.replaced, replacement{earlier, existed})
	}
	if !existed {
		s.unsorted = append(s.unsorted, r.Key)
	}
	s.recent[r.Key] = r
	if s.bytes += len(r.Key) + len(r.Status) + len(r.Value) + recordBytes; s.bytes < memoryBytes {
		return nil
	}
	count := s.mergeCount(false)
	file, rows, err := s.merge(ctx, "", count, nil)
	if err != nil {
		return err
	}
	spilled := s.cache.local(Ref{Rows: rows}, file)
	s.temporary = append(s.temporary, spilled)
	s.contents = contents{recent: map[string]Record{}, segments: append([]*segment{spilled}, s.segments[count:]...), spills: s.spills + 1}
	s.sorted, s.unsorted = nil, nil
	s.discardUnused()
	return nil
}

// Keep makes all that was put stay.
func (s *Store) Keep() {
	s.kept, s.replaced = s.contents, nil
	s.discardUnused()
}

// Undo takes back what was put since the last [Store.Keep].
func (s *Store) Undo() {
	if len(s.replaced) == 0 {
		return
	}
	s.contents = s.kept
	for _, r := range slices.Backward(s.replaced) {
		if s.recent[r.Key] = r.Record; !r.existed {
			delete(s.recent, r.Key)
		}
	}
	s.sorted, s.unsorted = nil, slices.Collect(maps.Keys(s.recent))
	s.Keep()
}

// Changed reports whether anything has been put.
func (s *Store) Changed() bool { return len(s.recent) > 0 || s.spills > 0 }

func (s *Store) discardUnused() {
	s.temporary = slices.DeleteFunc(s.temporary, func(g *segment) bool {
		unused := !slices.Contains(s.segments, g) && !slices.Contains(s.kept.segments, g)
		if unused {
			g.discard()
		}
		return unused
	})
}

// Discard frees the temporary segments.
func (s *Store) Discard() {
	s.contents = contents{}
	s.Keep()
}

// recentKeys returns them in order.
func (s *Store) recentKeys() []string {
	if len(s.unsorted) == 0 {
		return s.sorted
	}
	slices.Sort(s.unsorted)
	all := make([]string, 0, len(s.sorted)+len(s.unsorted))
	for _, key := range s.unsorted {
		before, _ := slices.BinarySearch(s.sorted, key)
		all, s.sorted = append(append(all, s.sorted[:before]...), key), s.sorted[before:]
	}
	s.sorted, s.unsorted = append(all, s.sorted...), nil
	return s.sorted
}

// Get returns the record of each key, or an empty one. Values are read only if asked for.
func (s *Store) Get(ctx context.Context, keys []string, values bool) ([]Record, error) {
	records := make([]Record, len(keys))
	missing := make([]int, 0, len(keys))
	for i, key := range keys {
		var found bool
		if records[i], found = s.recent[key]; !found {
			missing = append(missing, i)
		}
	}
	if len(s.segments) == 0 {
		return records, nil
	}
	slices.SortFunc(missing, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	cursors, err := openCursors(ctx, s.segments)
	if err != nil {
		return nil, err
	}
	for _, i := range missing {
		for _, c := range cursors {
			found, err := c.find(ctx, keys[i])
			if found {
				records[i], err = c.record(ctx, values)
			}
			if err != nil {
				return nil, err
			} else if found {
				break
			}
		}
	}
	return records, nil
}

// mergeCount returns how many segments go into the next: those not much larger than what comes before them.
func (s *Store) mergeCount(sealing bool) (count int) {
	rows := int64(len(s.recent))
	for _, g := range s.segments {
		stored, small := g.ID != "", g.Rows < max(2*rows, smallSegment)
		if stored && !sealing || !small && (stored || !sealing) {
			break
		}
		rows, count = rows+g.Rows, count+1
	}
	return count
}

// merge writes the recent records and the newest segments as one, with the keys that wanted accepts.
func (s *Store) merge(ctx context.Context, id string, count int, wanted func(key string) bool) (*parquetfile.Writer, int64, error) {
	w := newSegmentWriter(id)
	err := s.scan(ctx, s.segments[:count], []Range{{}}, true, func(r Record) (bool, error) {
		// An empty record hides those in older segments, so it stays while there are any.
		if r.isEmpty() && count == len(s.segments) || wanted != nil && !wanted(r.Key) {
			return true, nil
		}
		return true, w.add(r)
	})
	return w.close(err)
}

// Seal writes all that was put as a segment with a new ID, leaving out the keys
// that are no longer wanted. It returns the segments of the whole map, that one first.
func (s *Store) Seal(ctx context.Context, id string, wanted func(key string) bool) (*parquetfile.Writer, []Ref, error) {
	count := s.mergeCount(true)
	file, rows, err := s.merge(ctx, id, count, wanted)
	refs := []Ref{{ID: id, Rows: rows}}
	for _, g := range s.segments[count:] {
		refs = append(refs, g.Ref)
	}
	return file, refs, err
}

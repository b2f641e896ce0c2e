package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
)

// A keySet has the keys of some rows.
type keySet struct {
	columns []datafile.Column
	// indexes has the place of each among a table's.
	indexes []int
	hashes  map[xxh3.Uint128]struct{}
	scratch []byte
	// These cover the values of the first column, if it is text or held as integers.
	ints  cover[int64]
	texts cover[string]
}

func newKeySet(columns []datafile.Column, key []string) (*keySet, error) {
	s := &keySet{hashes: map[xxh3.Uint128]struct{}{}}
	for _, name := range key {
		at := slices.IndexFunc(columns, func(c datafile.Column) bool { return c.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("the table has no column %q for its key", name)
		}
		s.indexes, s.columns = append(s.indexes, at), append(s.columns, columns[at])
	}
	return s, nil
}

// of returns the key's columns of a table's rows.
func (s *keySet) of(rows datafile.Rows) datafile.Rows {
	keys := datafile.Rows{Len: rows.Len}
	for _, at := range s.indexes {
		keys.Vectors = append(keys.Vectors, rows.Vectors[at])
	}
	return keys
}

func hashKey(scratch *[]byte, keys datafile.Rows, row int) xxh3.Uint128 {
	*scratch = (*scratch)[:0]
	for index := range keys.Vectors {
		v, i := datafile.At(keys, index, row)
		if v != nil && len(v.Floats) > 0 && v.Floats[i] == 0 {
			*scratch = append(*scratch, 2) // whatever its sign
		} else {
			*scratch = datafile.AppendKey(*scratch, v, i)
		}
	}
	return xxh3.Hash128(*scratch)
}

func (s *keySet) add(keys datafile.Rows, row int) xxh3.Uint128 {
	hash := hashKey(&s.scratch, keys, row)
	s.hashes[hash] = struct{}{}
	switch v, i := datafile.At(keys, 0, row); {
	case v == nil: // no key has a null
	case len(v.Ints) > 0:
		s.ints.add(v.Ints[i])
	case len(v.Offsets) > 0:
		s.texts.add(string(v.Text(i)))
	}
	return hash
}

// reset empties the set.
func (s *keySet) reset() {
	clear(s.hashes)
	s.ints, s.texts = cover[int64]{}, cover[string]{}
}

// within is a search's test of bounds.
func (s *keySet) within(least, greatest []byte) bool {
	switch kind, le := s.columns[0].Type.Kind, binary.LittleEndian; {
	case kind == column.Text:
		return s.texts.meets(string(least), string(greatest))
	case kind != column.Integer && kind != column.Date && kind != column.Timestamp && kind != column.TimestampTZ || len(least) != len(greatest):
	case len(least) == 8:
		return s.ints.meets(int64(le.Uint64(least)), int64(le.Uint64(greatest)))
	case len(least) == 4:
		return s.ints.meets(int64(int32(le.Uint32(least))), int64(int32(le.Uint32(greatest))))
	}
	return true
}

// removeKeys calls remove with the rows of the draft's files that have these keys, and empties the set.
func (d *draft) removeKeys(ctx context.Context, sought *keySet, remove func(*dataFile, bitmap) error) error {
	if len(sought.hashes) == 0 {
		return nil
	}
	defer sought.reset()
	return d.search(ctx, sought.search(func(xxh3.Uint128) bool { return true }), remove)
}

// search asks pick, on several goroutines, about each row that has one of the keys.
func (s *keySet) search(pick func(xxh3.Uint128) bool) search {
	s.ints.sort()
	s.texts.sort()
	return search{columns: s.columns, within: s.within, match: func(keys datafile.Rows, live []int) (picked []int, _ error) {
		var scratch []byte
		for _, row := range live {
			hash := hashKey(&scratch, keys, row)
			if _, found := s.hashes[hash]; found && pick(hash) {
				picked = append(picked, row)
			}
		}
		return picked, nil
	}}
}

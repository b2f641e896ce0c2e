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

// maxSought is how many keys are looked for in one pass over the table.
const maxSought = 2 << 20

// merging has the rows that an upsert has set aside, each known by a serial number.
// It is nil in a draft that has had none.
type merging struct {
	key []string
	// rows has one more column than the table: the serial of each batch's first row.
	rows datafile.Spool
	next int64
	// won has the rows that have won their key, and lost those of them that do not go into the table after all.
	won, lost bitmap
	// beaten is what the current update adds to lost.
	beaten []int64
	// fresh and pending say that the current update has rows, and that kept ones have yet to be applied.
	fresh, pending bool
}

func (m *merging) isPending() bool { return m != nil && m.pending }

// add returns the serial of the first row.
func (m *merging) add(columns []datafile.Column, rows datafile.Rows) (int64, error) {
	first := &column.Vector{Type: integerType, Nulls: []bool{false}, Ints: []int64{m.next}}
	m.next, m.fresh = m.next+int64(rows.Len), true
	fields := append(datafile.Fields(columns), datafile.Field{ID: -1, Type: integerType})
	rows.Vectors = append(slices.Clip(rows.Vectors), first)
	return first.Ints[0], m.rows.Add("", fields, rows, nil)
}

func (m *merging) keep() {
	if m == nil {
		return
	}
	for _, serial := range m.beaten {
		m.lost.add(serial)
	}
	m.rows.Keep()
	m.beaten, m.fresh, m.pending = nil, false, m.pending || m.fresh
}

// takeBack leaves won as it is, since no serial is used again.
func (m *merging) takeBack() {
	if m != nil {
		m.rows.Undo()
		m.beaten, m.fresh = nil, false
	}
}

func (m *merging) discard() {
	if m != nil {
		m.rows.Discard()
	}
}

// applyMerge has the rows that were kept take the place of those with their keys.
// Like storing rows, it is never undone, and uses the columns that were last kept.
func (d *draft) applyMerge(ctx context.Context) error {
	m := d.merging
	if !m.isPending() {
		return nil
	}
	m.pending = false
	if err := d.flush(ctx); err != nil { // the winners of an earlier call may be beaten too
		return err
	}
	// The writer's files do not join the draft until it is flushed, so no search finds the new rows.
	add := func(rows datafile.Rows, stay []int) error {
		if len(stay) == rows.Len {
			stay = nil
		}
		if err := d.add(ctx, d.kept, rows, stay); err != nil {
			return err
		}
		d.writer.Keep(ctx, d.kept)
		return nil
	}
	return d.merge(ctx, d.kept.Columns, m.rows.Drain, m.lost, add, func(f *dataFile, rows bitmap) error {
		d.track(f)
		f.dead = f.dead.with(rows)
		return nil
	})
}

// previewMerge lets a search see what the current update has merged. It removes
// the rows that were beaten, and shows the search those that it would not find.
func (d *draft) previewMerge(ctx context.Context, s search) error {
	m := d.merging
	if m == nil || !m.fresh {
		return nil
	}
	var lost bitmap
	for _, serial := range m.beaten {
		lost.add(serial)
	}
	return d.merge(ctx, d.Columns, m.rows.Peek, lost, func(rows datafile.Rows, stay []int) error {
		rows, err := datafile.Adapt(rows, datafile.Fields(d.Columns), s.columns)
		if err == nil {
			_, err = s.match(rows, stay)
		}
		return err
	}, d.remove)
}

// merge reads rows that were set aside. It calls add with those that stay, and
// remove with the rows of the draft's files whose keys were won.
func (d *draft) merge(ctx context.Context, columns []datafile.Column, read func(string, func([]datafile.Field, datafile.Rows) error) error, lost bitmap,
	add func(rows datafile.Rows, stay []int) error, remove func(*dataFile, bitmap) error,
) error {
	sought := keySet{hashes: map[xxh3.Uint128]struct{}{}}
	var indexes []int
	for _, name := range d.merging.key {
		at := slices.IndexFunc(columns, func(c datafile.Column) bool { return c.Name == name })
		if at < 0 {
			return fmt.Errorf("the table has no column %q for its key", name)
		}
		indexes, sought.columns = append(indexes, at), append(sought.columns, columns[at])
	}
	err := read("", func(fields []datafile.Field, rows datafile.Rows) error {
		first := rows.Vectors[len(fields)-1].Ints[0]
		rows, err := datafile.Adapt(rows, fields, columns)
		if err != nil {
			return err
		}
		keys, stay := datafile.Rows{Len: rows.Len}, []int{}
		for _, at := range indexes {
			keys.Vectors = append(keys.Vectors, rows.Vectors[at])
		}
		for row := range rows.Len {
			if serial := first + int64(row); d.merging.won.has(serial) {
				if sought.add(keys, row); !lost.has(serial) {
					stay = append(stay, row)
				}
			}
		}
		if err := add(rows, stay); err != nil || len(sought.hashes) < maxSought {
			return err
		}
		return d.removeKeys(ctx, &sought, remove)
	})
	if err != nil {
		return err
	}
	return d.removeKeys(ctx, &sought, remove)
}

// A keySet has the keys of some rows.
type keySet struct {
	columns []datafile.Column
	hashes  map[xxh3.Uint128]struct{}
	scratch []byte
	// These bound the first column, if it is text or held as integers.
	leastInt, greatestInt   int64
	leastText, greatestText string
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

func (s *keySet) add(keys datafile.Rows, row int) {
	first := len(s.hashes) == 0
	s.hashes[hashKey(&s.scratch, keys, row)] = struct{}{}
	switch v, i := datafile.At(keys, 0, row); {
	case v == nil: // no key has a null
	case len(v.Ints) > 0:
		if n := v.Ints[i]; first {
			s.leastInt, s.greatestInt = n, n
		} else {
			s.leastInt, s.greatestInt = min(s.leastInt, n), max(s.greatestInt, n)
		}
	case len(v.Offsets) > 0:
		if first || string(v.Text(i)) < s.leastText {
			s.leastText = string(v.Text(i))
		}
		if first || string(v.Text(i)) > s.greatestText {
			s.greatestText = string(v.Text(i))
		}
	}
}

// within is a search's test of bounds.
func (s *keySet) within(least, greatest []byte) bool {
	switch kind, le := s.columns[0].Type.Kind, binary.LittleEndian; {
	case kind == column.Text:
		return string(least) <= s.greatestText && s.leastText <= string(greatest)
	case kind != column.Integer && kind != column.Date && kind != column.Timestamp && kind != column.TimestampTZ || len(least) != len(greatest):
	case len(least) == 8:
		return int64(le.Uint64(least)) <= s.greatestInt && s.leastInt <= int64(le.Uint64(greatest))
	case len(least) == 4:
		return int64(int32(le.Uint32(least))) <= s.greatestInt && s.leastInt <= int64(int32(le.Uint32(greatest)))
	}
	return true
}

// removeKeys calls remove with the rows of the draft's files that have these keys, and empties the set.
func (d *draft) removeKeys(ctx context.Context, sought *keySet, remove func(*dataFile, bitmap) error) error {
	if len(sought.hashes) == 0 {
		return nil
	}
	defer clear(sought.hashes)
	return d.search(ctx, search{columns: sought.columns, within: sought.within, match: func(keys datafile.Rows, live []int) (picked []int, _ error) {
		var scratch []byte
		for _, row := range live {
			if _, found := sought.hashes[hashKey(&scratch, keys, row)]; found {
				picked = append(picked, row)
			}
		}
		return picked, nil
	}}, remove)
}

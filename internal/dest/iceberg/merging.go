package iceberg

import (
	"context"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
)

const (
	// maxSought is how many keys are looked for in one pass over the table.
	maxSought = 2 << 20
	// maxSetAside is the memory for rows that wait for the commit. They are read just once, in order.
	maxSetAside = 8 << 20
)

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
	sought, err := newKeySet(columns, d.merging.key)
	if err != nil {
		return err
	}
	err = read("", func(fields []datafile.Field, rows datafile.Rows) error {
		first := rows.Vectors[len(fields)-1].Ints[0]
		rows, err := datafile.Adapt(rows, fields, columns)
		if err != nil {
			return err
		}
		keys, stay := sought.of(rows), []int{}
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
		return d.removeKeys(ctx, sought, remove)
	})
	if err != nil {
		return err
	}
	return d.removeKeys(ctx, sought, remove)
}

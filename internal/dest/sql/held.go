package sql

import (
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
)

// maxHeldBytes bounds the rows that a merge has in memory.
const maxHeldBytes = 24 << 20

// heldRows are copies of rows that wait to hear whether they win their keys. A
// row's place is its index among them all.
type heldRows struct {
	batches []dialect.Rows
	// claims and deletes have one for each place.
	claims  []winners.Claim
	deletes []bool
	bytes   int
}

func (h *heldRows) isFull() bool {
	return h.bytes >= maxHeldBytes || len(h.claims) >= winners.MaxClaims
}

// claim gives the next place to a row, which is then to be passed to add.
func (h *heldRows) claim(c winners.Claim, deletes bool) {
	c.Place = int32(len(h.claims))
	h.claims, h.deletes, h.bytes = winners.Append(h.claims, c), append(h.deletes, deletes), h.bytes+len(c.Sequence)
}

func (h *heldRows) add(from dialect.Rows, rows []int) {
	if len(rows) == 0 {
		return
	}
	const vectorOverhead = 256
	batch := new(picker).pick(from, rows)
	for _, v := range batch.Vectors {
		if v != nil {
			h.bytes += vectorOverhead + len(v.Nulls) + 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Decimals) + 4*len(v.Offsets) + len(v.Bytes)
		}
	}
	h.batches = append(h.batches, batch)
}

// source returns the rows at the places that wanted picks. If reshape is set, it
// may change a batch's vectors, and is told the places of its rows.
func (h *heldRows) source(wanted func(place int) bool, reshape func(batch *dialect.Rows, places []int)) dialect.Source {
	var picked picker
	var rows, places []int
	batches, place := h.batches, 0
	return func() (dialect.Rows, bool) {
		for len(batches) > 0 {
			batch := batches[0]
			batches, rows, places = batches[1:], rows[:0], places[:0]
			for row := range batch.Len {
				if wanted(place) {
					rows, places = append(rows, row), append(places, place)
				}
				place++
			}
			if len(rows) == 0 {
				continue
			}
			if len(rows) < batch.Len {
				batch = picked.pick(batch, rows)
			}
			if reshape != nil {
				reshape(&batch, places)
			}
			return batch, true
		}
		return dialect.Rows{}, false
	}
}

// A picker copies some of a batch's rows. They are valid until it picks again.
type picker struct {
	memory  []column.Vector
	vectors []*column.Vector
}

func (p *picker) pick(from dialect.Rows, rows []int) dialect.Rows {
	if p.memory == nil {
		p.memory, p.vectors = make([]column.Vector, len(from.Vectors)), make([]*column.Vector, len(from.Vectors))
	}
	for i, v := range from.Vectors {
		switch p.vectors[i] = &p.memory[i]; {
		case v == nil:
			p.vectors[i] = nil
		case v.Len() == 1:
			pickValues(p.vectors[i], v, []int{0})
		default:
			pickValues(p.vectors[i], v, rows)
		}
	}
	return dialect.Rows{Len: len(rows), Vectors: p.vectors}
}

func pickValues(to, from *column.Vector, rows []int) {
	to.Reset(from.Type, len(rows))
	if to.HasNulls = from.HasNulls; from.HasNulls {
		gather(to.Nulls, from.Nulls, rows)
	}
	gather(to.Ints, from.Ints, rows)
	gather(to.Floats, from.Floats, rows)
	gather(to.Decimals, from.Decimals, rows)
	if len(to.Offsets) == 0 {
		return
	}
	for i, row := range rows {
		to.Offsets[i+1] = to.Offsets[i] + from.Offsets[row+1] - from.Offsets[row]
	}
	to.Bytes = slices.Grow(to.Bytes, int(to.Offsets[len(rows)]))
	for _, row := range rows {
		to.Bytes = append(to.Bytes, from.Text(row)...)
	}
}

func gather[T any](to, from []T, rows []int) {
	for i := range to {
		to[i] = from[rows[i]]
	}
}

package datafile

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/scratch"
)

const (
	// spoolMemory is how many bytes of rows wait in memory before they move to disk.
	spoolMemory = 48 << 20
	// pieceBytes is the size at which a piece takes no more rows, which would mean copying it.
	pieceBytes = 32 << 10
)

// A Spool keeps rows under names until they are wanted, in bounded memory. Rows
// that were added since [Spool.Keep] can be taken back.
type Spool struct {
	// MaxMemory, if set, takes the place of the usual bound.
	MaxMemory int

	queues map[string]*queue
	// fresh has the queues with pieces that have not been kept.
	fresh  []*queue
	memory int
	disk   *scratch.File
	end    int64
}

// A queue is the rows of one name.
type queue struct {
	pieces []*piece
	// kept counts the first pieces, which stay, and keptBytes is their size.
	kept, keptBytes int
}

// A piece is some batches of rows that have the same fields, in memory or on disk.
type piece struct {
	fields []Field
	data   []byte
	disk   *scratch.File
	offset int64
	size   int
}

// Add copies some of the rows, or all if only is nil.
func (s *Spool) Add(name string, fields []Field, rows Rows, only []int) error {
	q := s.queues[name]
	if q == nil {
		if s.queues == nil {
			s.queues = map[string]*queue{}
		}
		q = new(queue)
		s.queues[name] = q
	}
	last := len(q.pieces) - 1
	if last < q.kept {
		s.fresh = append(s.fresh, q)
	}
	if last < q.kept || q.pieces[last].data == nil || q.pieces[last].size >= pieceBytes || !slices.Equal(q.pieces[last].fields, fields) {
		q.pieces, last = append(q.pieces, &piece{fields: fields}), last+1
	}
	p := q.pieces[last]
	s.memory -= cap(p.data)
	p.data = appendRows(p.data, rows, only)
	if p.size, s.memory = len(p.data), s.memory+cap(p.data); s.memory < cmp.Or(s.MaxMemory, spoolMemory) {
		return nil
	}
	return s.spill()
}

func (s *Spool) spill() (err error) {
	if s.disk == nil {
		if s.disk, err = scratch.New("rows"); err != nil {
			return err
		}
	}
	for _, q := range s.queues {
		for _, p := range q.pieces {
			if p.data == nil {
				continue
			}
			if _, err := s.disk.WriteAt(p.data, s.end); err != nil {
				return err
			}
			s.memory -= cap(p.data)
			p.data, p.disk, p.offset, s.end = nil, s.disk, s.end, s.end+int64(p.size)
		}
	}
	return nil
}

// Keep makes all the rows stay.
func (s *Spool) Keep() {
	for _, q := range s.fresh {
		for _, p := range q.pieces[q.kept:] {
			q.keptBytes += p.size
		}
		q.kept = len(q.pieces)
	}
	s.fresh = nil
}

// Undo drops the rows that have not been kept.
func (s *Spool) Undo() {
	for _, q := range s.fresh {
		s.release(q.pieces[q.kept:])
		q.pieces = slices.Delete(q.pieces, q.kept, len(q.pieces))
	}
	s.fresh = nil
}

func (s *Spool) release(pieces []*piece) {
	for _, p := range pieces {
		s.memory -= cap(p.data)
	}
}

// take removes a name's kept rows. Any goroutine may read them until the spool is discarded.
func (s *Spool) take(name string) []*piece {
	q := s.queues[name]
	if q == nil {
		return nil
	}
	taken := q.pieces[:q.kept]
	s.release(taken)
	*q = queue{pieces: slices.Clone(q.pieces[q.kept:])}
	return taken
}

// Drain removes a name's kept rows, and calls visit with each batch in the order of adding.
func (s *Spool) Drain(name string, visit func([]Field, Rows) error) error {
	return visitAll(s.take(name), visit)
}

// Peek calls visit with each batch of a name's rows that have not been kept.
func (s *Spool) Peek(name string, visit func([]Field, Rows) error) error {
	if q := s.queues[name]; q != nil {
		return visitAll(slices.Clone(q.pieces[q.kept:]), visit)
	}
	return nil
}

func visitAll(pieces []*piece, visit func([]Field, Rows) error) error {
	var d decoder
	for i, p := range pieces {
		if err := d.each(p, func(rows Rows) error { defer d.reuse(); return visit(p.fields, rows) }); err != nil {
			return err
		}
		pieces[i] = nil
	}
	return nil
}

// Discard frees the spool.
func (s *Spool) Discard() {
	s.disk.Discard()
	*s = Spool{}
}

// The ways in which a vector is spooled.
const (
	allNull byte = iota
	oneValue
	manyValues
)

func appendRows(data []byte, rows Rows, only []int) []byte {
	le, count := binary.LittleEndian, rows.Len
	if only != nil {
		count = len(only)
	}
	size := 0
	for _, v := range rows.Vectors {
		if v != nil {
			size += (v.Len() + 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Decimals) + 4*len(v.Offsets) + len(v.Bytes) + 1) * count / rows.Len
		}
	}
	data = le.AppendUint32(slices.Grow(data, size+64), uint32(count))
	for _, v := range rows.Vectors {
		switch {
		case v == nil:
			data = append(data, allNull)
		case v.Len() == 1:
			data = appendVector(append(data, oneValue), v, nil)
		default:
			data = appendVector(append(data, manyValues), v, only)
		}
	}
	return data
}

func appendVector(data []byte, v *column.Vector, only []int) []byte {
	le := binary.LittleEndian
	for null := range pick(v.Nulls, only) {
		if data = append(data, 0); null {
			data[len(data)-1] = 1
		}
	}
	for n := range pick(v.Ints, only) {
		data = le.AppendUint64(data, uint64(n))
	}
	for f := range pick(v.Floats, only) {
		data = le.AppendUint64(data, math.Float64bits(f))
	}
	for d := range pick(v.Decimals, only) {
		data = le.AppendUint64(le.AppendUint64(data, d.Lo), uint64(d.Hi))
	}
	if len(v.Offsets) == 0 {
		return data
	}
	if only == nil {
		for _, end := range v.Offsets[1:] {
			data = le.AppendUint32(data, end-v.Offsets[0])
		}
		return append(data, v.Bytes[v.Offsets[0]:v.Offsets[v.Len()]]...)
	}
	end := 0
	for _, row := range only {
		end += len(v.Text(row))
		data = le.AppendUint32(data, uint32(end))
	}
	for _, row := range only {
		data = append(data, v.Text(row)...)
	}
	return data
}

// pick yields some values, or all if only is nil.
func pick[T any](values []T, only []int) iter.Seq[T] {
	return func(yield func(T) bool) {
		count := len(values)
		if only != nil && count > 0 {
			count = len(only)
		}
		for i := range count {
			if only != nil {
				i = only[i]
			}
			if !yield(values[i]) {
				return
			}
		}
	}
}

// A decoder reads pieces. Its rows are valid until reuse is called.
type decoder struct {
	vectors []*column.Vector
	used    int
}

func (d *decoder) reuse() { d.used = 0 }

func (d *decoder) each(p *piece, visit func(Rows) error) error {
	data := p.data
	if data == nil {
		data = make([]byte, p.size)
		if _, err := p.disk.ReadAt(data, p.offset); err != nil {
			return err
		}
	}
	for len(data) > 0 {
		rows := Rows{Len: int(binary.LittleEndian.Uint32(data)), Vectors: make([]*column.Vector, len(p.fields))}
		data = data[4:]
		for i, f := range p.fields {
			way, count := data[0], rows.Len
			if data = data[1:]; way == allNull {
				continue
			} else if way == oneValue {
				count = 1
			}
			if d.used == len(d.vectors) {
				d.vectors = append(d.vectors, new(column.Vector))
			}
			rows.Vectors[i], d.used = d.vectors[d.used], d.used+1
			rows.Vectors[i].Reset(f.Type, count)
			data = readVector(data, rows.Vectors[i])
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

func readVector(data []byte, v *column.Vector) (rest []byte) {
	le := binary.LittleEndian
	for i, null := range data[:v.Len()] {
		if null != 0 {
			v.Nulls[i], v.HasNulls = true, true
		}
	}
	data = data[v.Len():]
	for i := range v.Ints {
		v.Ints[i], data = int64(le.Uint64(data)), data[8:]
	}
	for i := range v.Floats {
		v.Floats[i], data = math.Float64frombits(le.Uint64(data)), data[8:]
	}
	for i := range v.Decimals {
		v.Decimals[i], data = column.Int128{Lo: le.Uint64(data), Hi: int64(le.Uint64(data[8:]))}, data[16:]
	}
	if len(v.Offsets) == 0 {
		return data
	}
	for i := range v.Len() {
		v.Offsets[i+1], data = le.Uint32(data), data[4:]
	}
	v.Bytes = append(v.Bytes, data[:v.Offsets[v.Len()]]...)
	return data[len(v.Bytes):]
}

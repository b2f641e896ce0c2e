package load

import (
	"bytes"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// FileRows are the rows of one file, laid out as the columns of an [Insert].
// Those of different files may be read at the same time.
type FileRows struct {
	// Entry is what the ledger will hold. The table may set its Copy, CopySize and Span.
	Entry *ledger.Entry
	// Earlier is what it held.
	Earlier ledger.Entry
	Labels  []dest.Label

	job    *job
	layout *layout
	// ranker is set in an upsert.
	ranker *ranker
	// stamps has the vectors that do not come from the file's own columns.
	stamps, vectors []*column.Vector
	// taken counts the batches from memory that have been returned.
	taken    int
	streamed schema.Rows
}

// A layout places the columns of a schema in an [Insert].
type layout struct {
	columns []Column
	// slots has the index in columns of each column of the schema, or -1.
	slots []int
	// fileSlot and timeSlot are those of _file and _loaded_at, or -1.
	fileSlot, timeSlot int
}

// inserts lays out the rows of these files, in as few inserts as it can.
func (t *target) inserts(jobs []*job, newRanker func(*layout) *ranker) (inserts []Insert) {
	// Files can share one if they leave the same columns to the table's defaults.
	// An upsert also leaves a user's other columns as they are.
	var layouts []*layout
	byColumns := map[string]int{}
	for _, j := range jobs {
		given := make([]byte, len(t.Schema.Columns))
		for i, c := range t.Schema.Columns {
			if !c.Optional && !t.Fixed {
				given[i] = 1
			}
		}
		for _, at := range j.positions {
			given[at] = 1
		}
		if len(j.positions) == 0 {
			given = nil // an empty file
		}
		at, ok := byColumns[string(given)]
		if !ok {
			at, byColumns[string(given)] = len(inserts), len(inserts)
			layouts = append(layouts, t.layoutOf(given))
			inserts = append(inserts, Insert{Columns: layouts[at].columns})
		}
		rows := &FileRows{Entry: &j.entry, Earlier: j.earlier, Labels: j.Labels, job: j, layout: layouts[at]}
		if newRanker != nil && given != nil {
			rows.ranker = newRanker(layouts[at])
		}
		inserts[at].Files = append(inserts[at].Files, rows)
	}
	if t.Stage != nil {
		for _, insert := range inserts {
			t.Stage.use(insert.Columns)
		}
	}
	return inserts
}

func (t *target) layoutOf(given []byte) *layout {
	l := &layout{slots: make([]int, len(given)), fileSlot: -1, timeSlot: -1}
	if given == nil {
		return l
	}
	add := func(c Column) (slot int) {
		l.columns = append(l.columns, c)
		return len(l.columns) - 1
	}
	actual := make(map[string]Column, len(given))
	for _, c := range t.seen.Columns {
		actual[c.Name] = c
	}
	for i, c := range t.Schema.Columns {
		if l.slots[i] = -1; given[i] == 1 {
			col := actual[c.Name]
			col.Type = c.Stored()
			l.slots[i] = add(col)
		}
	}
	if file, ok := t.stamp(schema.FileColumn); ok {
		file.Type, file.Foreign = column.Type{Kind: column.Text}, file.Foreign || file.Type.Kind != column.Text
		l.fileSlot = add(file)
	}
	if when, ok := t.stamp(schema.LoadedAtColumn); ok {
		l.timeSlot = add(when)
	}
	return l
}

// Next returns the file's next batch, which is valid until the next call. A
// streamed file that turns out to be bad just ends, and fails the transaction later.
func (f *FileRows) Next() (Batch, bool) {
	f.streamed.Release()
	f.streamed = schema.Rows{}
	j := f.job
	rows, ok := f.take()
	if !ok {
		return Batch{}, false
	}
	if f.stamps == nil {
		f.stamps = make([]*column.Vector, len(f.layout.columns))
		if slot := f.layout.fileSlot; slot >= 0 {
			f.stamps[slot] = TextValue(j.file)
		}
		if slot := f.layout.timeSlot; slot >= 0 {
			f.stamps[slot] = TimeValue(f.layout.columns[slot].Type, f.Entry.LoadedAt)
		}
	}
	j.result.Rows += int64(rows.Len)
	j.result.Rejected += int64(len(rows.Bad))
	f.vectors = append(f.vectors[:0], f.stamps...)
	for i, v := range rows.Vectors {
		f.vectors[f.layout.slots[j.positions[i]]] = v
	}
	batch := Batch{Len: rows.Len, Vectors: f.vectors, Bad: rows.Bad}
	if j.restoring {
		batch.Bad = nil
	}
	if f.ranker != nil && batch.Len > 0 {
		f.ranker.rank(&batch)
		if !j.restoring {
			j.sumKeys(batch.Keys)
		}
	}
	return batch, true
}

// InMemory counts the rows that have been read ahead, which are all unless the file is alone in its [Write].
func (f *FileRows) InMemory() int { return f.job.rowCount() }

// Count returns how many rows Next has returned.
func (f *FileRows) Count() int64 { return f.job.result.Rows }

func (f *FileRows) take() (rows schema.Rows, ok bool) {
	switch j := f.job; {
	case len(j.positions) == 0:
	case f.taken < len(j.rows):
		f.taken++
		return j.rows[f.taken-1], true
	case j.rest != nil:
		f.streamed, ok = j.next()
	}
	return f.streamed, ok
}

// TextValue returns a vector of one text.
func TextValue(text string) *column.Vector {
	return &column.Vector{Type: column.Type{Kind: column.Text}, Nulls: []bool{false}, Offsets: []uint32{0, uint32(len(text))}, Bytes: []byte(text)}
}

// TimeValue returns a time as the one value of a vector, for a column of any type.
func TimeValue(t column.Type, micros int64) *column.Vector {
	v := new(column.Vector)
	switch v.Reset(t, 1); {
	case t.Kind == column.Date:
		v.Ints[0] = micros / (24 * time.Hour).Microseconds()
	case len(v.Ints) > 0:
		v.Ints[0] = micros
	case len(v.Offsets) > 0:
		v.Bytes = TimeValue(column.Type{Kind: column.TimestampTZ}, micros).AppendText(nil, 0)
		v.Offsets[1] = uint32(len(v.Bytes))
	default:
		v.SetNull(0)
	}
	return v
}

// AppendShort spells a value without the zeros that only pad a decimal.
func AppendShort(dst []byte, v *column.Vector, i int) []byte {
	dst = v.AppendText(dst, i)
	if v.Type.Kind == column.Decimal && v.Type.Scale > 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	return dst
}

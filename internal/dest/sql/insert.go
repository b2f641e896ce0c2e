package sql

import (
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/load/schema"
)

// insert adds the rows of these files, with as few statements as it can.
func (t *txn) insert(to *target, loads []*load, loadedAt int64) error {
	if t.sink.options.Mode == Upsert {
		slices.SortFunc(loads, func(a, b *load) int { return compareFiles(a, b, t.sink.options.OrderBy) })
	}
	// Files can share a statement if they leave the same columns to the table's
	// defaults. An upsert also leaves a user's other columns as they are.
	var sets []*rowSource
	byColumns := map[string]*rowSource{}
	for _, l := range loads {
		if len(l.positions) == 0 {
			continue // an empty file
		}
		given := make([]byte, len(to.Schema.Columns))
		for i, c := range to.Schema.Columns {
			if !c.Optional && !to.Fixed {
				given[i] = 1
			}
		}
		for _, at := range l.positions {
			given[at] = 1
		}
		set := byColumns[string(given)]
		if set == nil {
			set = newRowSource(to, given, loadedAt)
			sets, byColumns[string(given)] = append(sets, set), set
		}
		set.loads = append(set.loads, l)
	}
	for _, set := range sets {
		var err error
		if t.sink.options.Mode == Upsert {
			err = t.upsert(to, set)
		} else {
			err = t.copyRows(to.name, set)
		}
		if err != nil {
			return err
		}
		if to.Stage != nil {
			to.Stage.use(set.columns)
		}
	}
	return nil
}

// copyRows drains a source into a table, and pauses to store its rejects.
func (t *txn) copyRows(to dialect.Name, from *rowSource) error {
	for len(from.loads) > 0 {
		if err := t.Copy(t.ctx, t.conn, to, from.columns, from.next); err != nil {
			return err
		}
		if err := t.writeRejects(from.rejects); err != nil {
			return err
		}
		from.rejects, from.rejectBytes = nil, 0
	}
	return nil
}

// A rowSource lays out the rows of some files as the columns of one statement.
type rowSource struct {
	columns []dialect.Column
	// slots has the index in columns of each column of the schema.
	slots []int
	// stamps has the vectors that do not come from a file's own columns.
	stamps   []*column.Vector
	fileSlot int // or -1
	loadedAt int64
	// decorate, if set, may fill in more of each batch.
	decorate func(*load, dialect.Rows)

	// loads has the files that are not yet drained, and taken counts the buffered
	// batches of the first that are.
	loads    []*load
	taken    int
	vectors  []*column.Vector
	streamed schema.Rows

	rejects     []reject
	rejectBytes int
}

func newRowSource(to *target, given []byte, loadedAt int64) *rowSource {
	s := &rowSource{slots: make([]int, len(given)), fileSlot: -1, loadedAt: loadedAt}
	actual := make(map[string]dialect.Column, len(given))
	for _, c := range to.table.Columns {
		actual[c.Name] = c
	}
	for i, c := range to.Schema.Columns {
		if given[i] == 1 {
			col := actual[c.Name]
			col.Type = c.Stored()
			s.slots[i] = s.add(col, nil)
		}
	}
	if file, ok := to.stamp(schema.FileColumn); ok {
		file.Type, file.Foreign = textType, file.Foreign || file.Type.Kind != column.Text
		s.fileSlot = s.add(file, nil)
	}
	if when, ok := to.stamp(schema.LoadedAtColumn); ok {
		s.add(when, timeValue(when.Type, loadedAt))
	}
	return s
}

func (s *rowSource) add(c dialect.Column, stamp *column.Vector) (slot int) {
	s.columns, s.stamps = append(s.columns, c), append(s.stamps, stamp)
	return len(s.columns) - 1
}

func textValue(text string) *column.Vector {
	v := new(column.Vector)
	v.Reset(textType, 1)
	setText(v, 0, text)
	return v
}

// next is a [dialect.Source]. It also ends, for a while, when rejects pile up.
func (s *rowSource) next() (dialect.Rows, bool) {
	s.streamed.Release()
	s.streamed = schema.Rows{}
	for len(s.loads) > 0 && s.rejectBytes < largeFile {
		l := s.loads[0]
		if s.taken == 0 && s.fileSlot >= 0 {
			s.stamps[s.fileSlot] = textValue(l.file)
		}
		rows, ok := s.take(l)
		if !ok {
			s.loads, s.taken = s.loads[1:], 0
			continue
		}
		l.result.Rows += int64(rows.Len)
		l.result.Rejected += int64(len(rows.Bad))
		for _, bad := range rows.Bad {
			s.rejects, s.rejectBytes = append(s.rejects, reject{l.file, s.loadedAt, bad}), s.rejectBytes+len(bad.Raw)+len(bad.Problem)
		}
		if rows.Len == 0 {
			continue
		}
		s.vectors = append(s.vectors[:0], s.stamps...)
		for i, v := range rows.Vectors {
			s.vectors[s.slots[l.positions[i]]] = v
		}
		batch := dialect.Rows{Len: rows.Len, Vectors: s.vectors}
		if s.decorate != nil {
			s.decorate(l, batch)
		}
		return batch, true
	}
	return dialect.Rows{}, false
}

func (s *rowSource) take(l *load) (rows schema.Rows, ok bool) {
	if s.taken < len(l.rows) {
		s.taken++
		return l.rows[s.taken-1], true
	}
	if l.rest != nil {
		s.streamed, ok = l.next()
	}
	return s.streamed, ok
}

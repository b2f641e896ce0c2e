package sql

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/dest/sql/bloom"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A merge holds rows in memory, asks the [winners.Index] which of them win their
// keys, and applies those to the table. In a run that found the table empty, a row
// whose key is known to be new skips all that, and is copied straight in.

// writtenKeys are all the keys of a table that one run has filled alone.
type writtenKeys struct {
	bloom.Filter
	// version is that of the winners when the run last wrote, and key describes the key's columns.
	version, key string
}

// A merging is one merge under way.
type merging struct {
	*part
	*load.Merge
	columns []dialect.Column
	// keyAt has the indexes of the key's columns among those.
	keyAt []int
	from  *rowSource
	// file is the one that rows are coming from, and load its number.
	file *load.FileRows
	load winners.LoadID
	// written is nil unless new keys can be told.
	written *writtenKeys
	held    heldRows
}

func (p *part) merge(merge *load.Merge, columns []dialect.Column, from *rowSource) error {
	m := &merging{part: p, Merge: merge, columns: columns, from: from}
	for i, c := range columns {
		if slices.Contains(merge.Key, c.Name) {
			m.keyAt = append(m.keyAt, i)
		}
	}
	if err := p.openWinners(); err != nil {
		return err
	}
	if err := m.findWritten(); err != nil {
		return err
	}
	for len(from.files) > 0 {
		if err := m.step(); err != nil {
			return err
		}
	}
	return m.indexKey(merge)
}

// step takes rows until memory is full, or they end.
func (m *merging) step() error {
	if newRows := m.sortOut(); m.written == nil {
		newRows() // it holds them all
	} else if err := m.Copy(m.ctx, m.conn, m.name, m.columns, newRows); err != nil {
		return err
	}
	if err := m.writeRejects(m.from.rejects); err != nil {
		return err
	}
	m.from.rejects, m.from.rejectBytes = nil, 0
	if m.held.isFull() || len(m.from.files) == 0 && len(m.held.claims) > 0 {
		if err := m.apply(); err != nil {
			return err
		}
		m.held = heldRows{claims: m.held.claims[:0]}
	}
	if m.winners.IsFull() {
		return m.winners.Flush()
	}
	return m.ctx.Err()
}

// findWritten sets m.written if the table and its winners have no key but those in it.
func (m *merging) findWritten() error {
	var key string
	for _, i := range m.keyAt {
		key += fmt.Sprintf("%q %v,", m.columns[i].Name, m.columns[i].Type)
	}
	switch known := m.of.written; {
	case m.UsersOwn || m.NotUnique || m.Restoring:
	case m.winners.IsEmpty():
		if hasRows, err := m.hasRows(); err != nil {
			return err
		} else if !hasRows {
			m.written = &writtenKeys{version: m.winners.Version(), key: key}
		}
	case known != nil && known.key == key:
		m.written = known
	}
	m.of.written = m.written
	return nil
}

func (p *part) hasRows() (bool, error) { return p.exists("FROM " + p.traits.Table(p.name)) }

// sortOut returns the rows whose keys are new, and holds the others.
func (m *merging) sortOut() dialect.Source {
	var picked picker
	var newRows, others []int
	return func() (dialect.Rows, bool) {
		for !m.held.isFull() && !m.winners.IsFull() {
			batch, ok := m.from.next()
			if !ok {
				break
			}
			newRows, others = m.claim(batch, newRows[:0], others[:0])
			if m.held.add(batch, others); len(newRows) == batch.Len {
				return batch, true
			} else if len(newRows) > 0 {
				return picked.pick(batch, newRows), true
			}
		}
		return dialect.Rows{}, false
	}
}

// claim makes each row's claim, and appends the rows to copy and those to hold.
func (m *merging) claim(batch dialect.Rows, newRows, others []int) ([]int, []int) {
	if f := m.from.files[0]; f != m.file {
		m.file, m.load = f, m.winners.AddLoad(winners.Load{File: ledger.Escape(f.Entry.ID), Rank: f.Entry.Rank, LoadedAt: f.Entry.LoadedAt, Since: f.Entry.Since})
	}
	var sequences string
	if batch.Sequences != nil {
		sequences = string(batch.Sequences.Bytes)
	}
	for row := range batch.Len {
		c := winners.Claim{Key: winners.Key(batch.Keys[row]), Load: m.load}
		if v := batch.Sequences; v != nil {
			c.Sequence = sequences[v.Offsets[row]:v.Offsets[row+1]]
		}
		deletes := batch.Deleted != nil && batch.Deleted.Ints[row] == 1
		if m.written == nil || m.written.MayHave(c.Key.Lo) {
			m.held.claim(c, deletes)
			others = append(others, row)
			continue
		}
		m.written.Add(c.Key.Lo)
		if m.winners.Record(c); !deletes {
			newRows = append(newRows, row)
		}
	}
	return newRows, others
}

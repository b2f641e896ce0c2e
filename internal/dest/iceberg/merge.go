package iceberg

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// An upsert is made in two steps. Each update ranks its rows against the
// winners of their keys, which are in the kv map, and sets them aside. The commit
// then takes the keys that were won out of the table's files, and adds those rows
// that no later one has beaten.

// maxContenders is how many rows are ranked at once.
const maxContenders = 256 << 10

// A source is what the rows of one file share.
type source struct {
	winner
	// since is its entry's. Earlier rows of its name are another file's.
	since int64
}

// A contender is a row that has yet to be ranked.
type contender struct {
	key, sequence string
	of            *source
	serial        int64
	// values is the hash of the key's own values, if the table has to be searched for them.
	values  xxh3.Uint128
	deleted bool
}

// A merger ranks the rows of one write.
type merger struct {
	tx
	load.Merge
	// first is the serial of the write's first row.
	first      int64
	contenders []contender
	spans      keySpans
	// If the table may have rows that no merge wrote, sought has the contenders'
	// keys, and found those of them that the table has.
	sought *keySet
	found  map[xxh3.Uint128]bool
}

func (t tx) newMerger(rules load.Merge) *merger {
	if t.live.merging == nil {
		t.live.merging = &merging{rows: datafile.Spool{MaxMemory: maxSetAside}}
	}
	t.live.merging.key = rules.Key
	return &merger{tx: t, Merge: rules, first: t.live.merging.next, spans: keySpans{}}
}

func isDeleted(batch load.Batch, row int) bool {
	return batch.Deleted != nil && batch.Deleted.Ints[min(row, batch.Deleted.Len()-1)] != 0
}

func (m *merger) add(of *ledger.Entry, batch load.Batch, rows datafile.Rows, sorted load.SortedKeys) error {
	first, err := m.live.merging.add(m.live.Columns, rows)
	if err != nil {
		return err
	}
	if m.NotUnique && m.sought == nil {
		if m.sought, err = newKeySet(m.live.Columns, m.Key); err != nil {
			return err
		}
	}
	var keys datafile.Rows
	if m.sought != nil {
		keys = m.sought.of(rows)
	}
	file := &source{winner{file: ledger.Escape(of.ID), rank: of.Rank, loadedAt: of.LoadedAt, batch: m.id}, of.Since}
	prefix := []byte(m.head.Winners.key(winnerKind, ""))
	span := m.spans[file.file]
	for row := range batch.Len {
		key := sorted.Append(prefix, batch, row)
		c := contender{key: string(key), of: file, serial: first + int64(row), deleted: isDeleted(batch, row)}
		if prefix = key[:len(prefix)]; batch.Sequences != nil {
			c.sequence = string(batch.Sequences.Text(min(row, batch.Sequences.Len()-1)))
		}
		if m.sought != nil {
			c.values = m.sought.add(keys, row)
		}
		m.contenders = append(m.contenders, c)
		span = span.with(c.key)
	}
	if m.spans[file.file] = span; len(m.contenders) < maxContenders {
		return nil
	}
	return m.resolve()
}

// resolve ranks the contenders. The merger may be nil.
func (m *merger) resolve() error {
	if m == nil {
		return nil
	}
	if err := m.findInTable(); err != nil {
		return err
	}
	slices.SortFunc(m.contenders, func(a, b contender) int {
		return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.serial, b.serial))
	})
	for rest := m.contenders; len(rest) > 0; {
		var keys []string
		for i := 0; i < len(rest) && len(keys) < winnersPage; i++ {
			if i == 0 || rest[i].key != rest[i-1].key {
				keys = append(keys, rest[i].key)
			}
		}
		records, err := m.records.Get(m.ctx, keys, true)
		for i := 0; i < len(records) && err == nil; i++ {
			count := 1
			for count < len(rest) && rest[count].key == keys[i] {
				count++
			}
			err, rest = m.contest(records[i], rest[:count]), rest[count:]
		}
		if err != nil {
			return err
		}
	}
	m.contenders = m.contenders[:0]
	defer clear(m.spans)
	return m.widenSpans(m.spans)
}

func (m *merger) findInTable() error {
	if m.sought == nil || len(m.sought.hashes) == 0 {
		return nil
	}
	defer m.sought.reset()
	var mu sync.Mutex
	m.found = map[xxh3.Uint128]bool{}
	return m.live.search(m.ctx, m.sought.search(func(hash xxh3.Uint128) bool {
		mu.Lock()
		defer mu.Unlock()
		m.found[hash] = true
		return false
	}), nil)
}

// contest ranks some rows of one key, in their order, against its record.
func (m *merger) contest(record kv.Record, rows []contender) (err error) {
	var held winner
	if record.Status != "" {
		if held, err = parseWinner(record); err != nil {
			return err
		}
	} else if m.found[rows[0].values] {
		held.shared = 1 // with the file that appended it
	}
	isVacated := held.batch == m.id && held.vacated == m.update+1
	if m.Restoring && !isVacated {
		return nil
	}
	before, outcomes := held, m.live.merging
	for _, c := range rows {
		next, own := c.of.winner, held.file == c.of.file && held.loadedAt >= c.of.since
		next.sequence, next.serial = c.sequence, c.serial
		if held.file != "" && !own {
			held.shared = 1
		}
		if !m.beats(next, held, own) {
			continue
		}
		if isVacated && held.file == "" {
			m.vacancies.Open--
		} else if held.batch == m.id && held.file != "" {
			outcomes.beaten = append(outcomes.beaten, held.serial)
		}
		if next.shared = held.shared; isVacated {
			next.vacated = held.vacated
		}
		held = next
		if outcomes.won.add(c.serial); c.deleted {
			outcomes.beaten = append(outcomes.beaten, c.serial)
		}
	}
	if held == before {
		return nil
	}
	return m.records.Put(m.ctx, held.record(rows[0].key))
}

// beats ranks a row against the winner, which may be its own file's.
func (m *merger) beats(row, held winner, own bool) bool {
	if order := strings.Compare(row.sequence, held.sequence); held.file == "" || order != 0 {
		return held.file == "" || order > 0
	}
	if own {
		return !m.Restoring || held.batch == m.id && held.serial >= m.first
	}
	if !m.ByName && row.rank != held.rank {
		return row.rank > held.rank
	}
	return row.file >= held.file
}

package sql

import (
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A keyStore is the [winners.Store] of a table: its rows in _sluice_winners and _sluice_loads.
type keyStore struct{ *part }

func (db *database) pageColumns() []dialect.Column {
	data := db.define("data", column.Type{Kind: column.Binary})
	return []dialect.Column{db.keyColumn("table_name", maxTableKey), db.define("page", integerType), data}
}

func (db *database) loadColumns() []dialect.Column {
	return []dialect.Column{
		db.keyColumn("table_name", maxTableKey), db.define("load_id", integerType), db.keyColumn("file", maxID),
		db.define("file_rank", integerType), db.define("loaded_at", integerType), db.define("since", integerType),
	}
}

// prepareKeys makes the tables of a keyStore.
func (p *part) prepareKeys() error {
	pages := p.pageColumns()
	pages[2].Declared += p.traits.Uncompressed
	if err := p.ensure(p.beside(winnersTable), pages, "table_name, page"); err != nil {
		return err
	}
	if err := p.ensure(p.beside(loadsTable), p.loadColumns(), "table_name, load_id"); err != nil {
		return err
	}
	return p.Index(p.ctx, p.conn, p.beside(loadsTable), loadsTable+"_by_file", []dialect.Column{{Name: "table_name"}, {Name: "file"}})
}

// eachAmong runs a query for the table's rows whose number lies from first to last
// and, unless only is nil, is one of those.
func eachAmong[N int64 | winners.LoadID](p *part, query, number string, first, last N, only []N, fields []any, row func()) error {
	query += fmt.Sprintf(" WHERE table_name = ? AND %s BETWEEN %d AND %d", number, first, last)
	if only == nil {
		return p.each(query, []any{p.key}, fields, row)
	}
	numbers := make([]string, len(only))
	for i, n := range only {
		numbers[i] = strconv.FormatInt(int64(n), 10)
	}
	return p.inChunks(numbers, column.Integer, func(test string, args []any) error {
		return p.each(query+" AND "+number+" "+test, append([]any{p.key}, args...), fields, row)
	})
}

func (s keyStore) ReadPages(first, last int64, only []int64, use func([]byte)) error {
	var data sql.RawBytes
	return eachAmong(s.part, "SELECT data FROM "+s.own(winnersTable), "page", first, last, only, []any{&data}, func() { use(data) })
}

func (s keyStore) AddPages(pages []winners.Page) error {
	return s.insertRecords(s.beside(winnersTable), s.pageColumns(), len(pages), func(i int) []any {
		return []any{&s.key, &pages[i].Number, new(string(pages[i].Data))}
	})
}

func (s keyStore) DeletePages(first, last int64) error {
	return s.exec(fmt.Sprintf("DELETE FROM %s WHERE table_name = ? AND page BETWEEN %d AND %d", s.own(winnersTable), first, last), s.key)
}

func (s keyStore) ReadLoads(ids []winners.LoadID, into map[winners.LoadID]winners.Load) error {
	var id winners.LoadID
	var l winners.Load
	return eachAmong(s.part, "SELECT load_id, file, file_rank, loaded_at, since FROM "+s.own(loadsTable), "load_id", ids[0], ids[len(ids)-1], ids,
		[]any{&id, &l.File, &l.Rank, &l.LoadedAt, &l.Since}, func() { into[id] = l })
}

func (s keyStore) AddLoads(first winners.LoadID, loads []winners.Load) error {
	return s.insertRecords(s.beside(loadsTable), s.loadColumns(), len(loads), func(i int) []any {
		l := &loads[i]
		return []any{&s.key, new(int64(first) + int64(i)), &l.File, &l.Rank, &l.LoadedAt, &l.Since}
	})
}

// openWinners makes sure of p.winners.
func (p *part) openWinners() (err error) {
	if p.winners != nil {
		return nil
	}
	if p.winners, err = winners.Open(keyStore{p}); err != nil {
		return err
	}
	if p.of.written != nil && p.of.written.version != p.winners.Version() {
		p.of.written = nil // another run has written since, or this one's last commit failed
	}
	if p.winners.Version() != "" {
		return nil
	}
	return p.upgradeKeys()
}

// upgradeKeys moves the table's winners out of _sluice_keys, where format 1 had a
// row for each. It knew neither when a key was won, nor who else had had it.
func (p *part) upgradeKeys() error {
	if table, err := p.describe(p.beside(keysTable)); table == nil {
		return err
	}
	query := fmt.Sprintf("SELECT row_key, file, modified FROM %s WHERE table_name = ? AND row_key > ? ORDER BY row_key LIMIT %d", p.own(keysTable), winners.MaxClaims)
	ids := map[winners.Load]winners.LoadID{}
	l := winners.Load{LoadedAt: math.MaxInt64}
	for key, count := "", winners.MaxClaims; count == winners.MaxClaims; {
		count = 0
		err := p.each(query, []any{p.key, key}, []any{&key, &l.File, &l.Rank}, func() {
			if count++; ids[l] == 0 {
				ids[l] = p.winners.AddLoad(l)
			}
			p.winners.RecordShared(winners.Claim{Key: parseKey([]byte(key)), Load: ids[l]})
		})
		if err == nil {
			err = p.winners.Flush()
		}
		if err != nil {
			return err
		}
	}
	return p.deleteOwn(keysTable)
}

// parseKey reads one of [load.Batch.Keys].
func parseKey(digits []byte) winners.Key {
	var sum [load.KeyLength / 2]byte
	_, _ = hex.Decode(sum[:], digits[:min(len(digits), load.KeyLength)]) // sluice wrote them
	return winners.Key{Hi: binary.BigEndian.Uint64(sum[:]), Lo: binary.BigEndian.Uint64(sum[8:])}
}

// saveWinners ends a transaction that may have changed them.
func (p *part) saveWinners() error {
	if p.winners == nil {
		return nil
	}
	err := p.winners.Save()
	if p.of.written != nil {
		p.of.written.version = p.winners.Version()
	}
	return err
}

func (p *part) ForgetKeys() error {
	p.winners, p.of.written = nil, nil
	for _, name := range []string{winnersTable, loadsTable, keysTable} {
		table, err := p.describe(p.beside(name))
		if table != nil {
			err = p.deleteOwn(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keysRelocated follows a change to the names of files in _sluice_loads.
func (p *part) keysRelocated() error {
	if table, err := p.describe(p.beside(loadsTable)); table == nil {
		return err
	}
	var last sql.NullString
	if err := p.each("SELECT max(file) FROM "+p.own(loadsTable)+" WHERE table_name = ?", []any{p.key}, []any{&last}, func() {}); err != nil || !last.Valid {
		return err
	}
	if err := p.openWinners(); err != nil {
		return err
	}
	p.winners.Renamed(last.String)
	return nil
}

func (p *part) vacate(entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if err := p.openWinners(); err != nil {
		return err
	}
	if err := p.winners.Save(); err != nil { // an upgrade has added loads
		return err
	}
	var loads []winners.LoadID
	var id winners.LoadID
	for since, files := range bySince(entries) {
		err := p.inChunks(files, column.Text, func(test string, args []any) error {
			query := fmt.Sprintf("SELECT load_id FROM %s WHERE table_name = ? AND loaded_at >= %d AND file %s", p.own(loadsTable), since, test)
			return p.each(query, append([]any{p.key}, args...), []any{&id}, func() { loads = append(loads, id) })
		})
		if err != nil {
			return err
		}
	}
	return p.winners.Vacate(loads)
}

func (p *part) Vacancies() (v load.Vacancies, err error) {
	if p.winners != nil {
		v.Shared, v.Open = p.winners.Vacancies()
	}
	return v, nil
}

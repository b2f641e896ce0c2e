package sql

import (
	"database/sql"
	"fmt"
	"strconv"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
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

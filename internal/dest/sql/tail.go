package sql

import (
	"database/sql"
	"fmt"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// Spans know nothing of the rows that others add, which may have any _file. Those go
// at the end of the table, so a table whose last row is as sluice left it has none.
// The row's number alone does not tell, since SQLite reuses those of deleted rows.

// spansLost is the [load.Finder.LastRow] of a table that may have rows which no span
// covers, since someone else added them or an upsert changed them in place.
const spansLost = -1

// A tail describes a table's last row. It is zero if there is none.
type tail struct {
	number int64
	stamps uint32
}

func hashStamps(file string, loadedAt int64) uint32 {
	return uint32(xxh3.HashStringSeed(file, uint64(loadedAt)))
}

// checkTail reports whether spans cover the table's rows, and notes it if they no longer do.
func (p *part) checkTail(w load.Write) (bool, error) {
	f := w.Finder
	if f == nil || p.table.RowNumber == "" && !p.traits.Columnar {
		return false, nil
	}
	if w.Merge != nil {
		f.LastRow = spansLost
		return false, nil
	}
	if recounts := len(w.Remove) > 0; !p.tailChecked || recounts {
		found, err := p.readTail(f, recounts)
		if err != nil {
			return false, err
		}
		if p.tailChecked = true; found == (tail{}) {
			f.LastRow, f.LastStamps = 0, 0
		} else if found != (tail{f.LastRow, f.LastStamps}) {
			f.LastRow = spansLost
		}
	}
	return f.LastRow != spansLost, nil
}

// readTail numbers DuckDB's rows by counting them, but takes f's word for that unless recounts is set.
func (p *part) readTail(f *load.Finder, recounts bool) (found tail, err error) {
	file, loadedAt := p.stamps()
	table := p.traits.Table(p.name)
	query := fmt.Sprintf("SELECT %s, %s, %s FROM %s ORDER BY 1 DESC LIMIT 1", p.table.RowNumber, file, loadedAt, table)
	if p.traits.Columnar {
		if hasRows, err := p.hasRows(); !hasRows || err != nil {
			return tail{}, err
		}
		count := f.LastRow
		if recounts && count != spansLost {
			err = p.each("SELECT count(*) FROM "+table, nil, []any{&count}, func() {})
		}
		if found.number = spansLost; count <= 0 || err != nil {
			return found, err
		}
		// No rowid is less than the number of rows before it.
		query = fmt.Sprintf("SELECT %d, %s, %s FROM %s WHERE rowid >= %[1]d - 1 ORDER BY rowid DESC LIMIT 1", count, file, loadedAt, table)
	}
	var id sql.NullString
	var when instant
	err = p.each(query, nil, []any{&found.number, &id, &when}, func() { found.stamps = hashStamps(id.String, int64(when)) })
	return found, err
}

// saveTail follows a Write to a table that spans cover.
func (p *part) saveTail(w load.Write) error {
	f := w.Finder
	if !p.traits.Columnar || len(w.Remove) > 0 {
		found, err := p.readTail(f, true)
		f.LastRow, f.LastStamps = found.number, found.stamps
		return err
	}
	for _, insert := range w.Insert { // DuckDB would have to read them back
		for _, file := range insert.Files {
			if file.Count() > 0 {
				f.LastRow, f.LastStamps = f.LastRow+file.Count(), hashStamps(ledger.Escape(file.Entry.ID), file.Entry.LoadedAt)
			}
		}
	}
	return nil
}

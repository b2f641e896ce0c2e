package sql

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
)

// DuckDB's ledger has no index, which would have to stay in memory. DuckDB skips the
// row groups whose least and greatest values rule them out, but of text it keeps only
// the first bytes, which all URLs share. So each entry also has its URL as numbers.
// Files that were recorded together are alike in some of those, such as that of a date.

// fileSlices has a URL in numbers of eight bytes each. Those of a long one wrap round, and are added up.
type fileSlices [8]int64

func slicesOf(file string) (slices fileSlices) {
	for i := 0; file != ""; i++ {
		var slice [8]byte
		file = file[copy(slice[:], file):]
		slices[i%len(slices)] += int64(binary.BigEndian.Uint64(slice[:]))
	}
	return slices
}

// sliceColumns returns the ledger's columns for them, where it has any.
func (db *database) sliceColumns() (columns []dialect.Column) {
	for i := 0; db.traits.NoIndexes && i < len(fileSlices{}); i++ {
		columns = append(columns, db.define(fmt.Sprint("file_slice_", i), integerType))
	}
	return columns
}

// withinSlices returns a further condition that the entries of these files meet.
func (p *part) withinSlices(files []string) (string, error) {
	if !p.traits.NoIndexes {
		return "", nil
	}
	if found, err := p.findLedger(); found == nil || !p.isCurrent(found) {
		return "", err
	}
	var least, greatest fileSlices
	for i := range least {
		least[i], greatest[i] = math.MaxInt64, math.MinInt64
	}
	for _, file := range files {
		for i, slice := range slicesOf(file) {
			least[i], greatest[i] = min(least[i], slice), max(greatest[i], slice)
		}
	}
	var condition strings.Builder
	for i, c := range p.sliceColumns() { // null is from a release that still loads another table here
		fmt.Fprintf(&condition, " AND (%s IS NULL OR %[1]s BETWEEN %d AND %d)", c.Name, least[i], greatest[i])
	}
	return condition.String(), nil
}

// fillSlices writes every row of a ledger again, once it has been given their columns.
func (p *part) fillSlices() error {
	if !p.traits.NoIndexes {
		return nil
	}
	found, err := p.describe(p.beside(ledgerTable)) // findLedger would remember columns that a rollback takes away
	if err != nil {
		return err
	}
	query := p.selectFrom(found)
	var last int64
	if err := p.each("SELECT coalesce(max(rowid), -1) FROM "+p.own(ledgerTable), nil, []any{&last}, func() {}); err != nil {
		return err
	}
	const page = 32 << 10
	for first := int64(0); first <= last; first += page {
		var rows []row
		var r row
		err := p.each(fmt.Sprintf("%s WHERE rowid BETWEEN %d AND %d", query, first, first+page-1), nil, r.fields(), func() { rows = append(rows, r) })
		if err == nil {
			err = p.insertRows(rows)
		}
		if err != nil {
			return err
		}
	}
	return p.exec(fmt.Sprintf("DELETE FROM %s WHERE rowid <= %d", p.own(ledgerTable), last))
}

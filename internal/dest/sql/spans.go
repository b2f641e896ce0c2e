package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// SQLite and MySQL store rows in the order of their numbers. So a file's entry has the
// span of numbers that its rows were given, and they are found with no index to slow
// down loads. DuckDB renumbers rows, but skips row groups by _loaded_at, so there that
// time serves as the number. A span is used only if counting shows that it still has all of them.

// spansPerQuery keeps a condition within SQLite's limit on the depth of expressions.
const spansPerQuery = 200

// spansHold reports whether the spans of these files have all the rows that they brought.
func (p *part) spansHold(entries []ledger.Entry) (bool, error) {
	var missing, count int64
	for _, e := range entries {
		if missing += e.Rows; e.Span.First == 0 {
			return false, nil
		}
	}
	err := p.forSpans(entries, func(where string, args []any) error {
		return p.each("SELECT count(*) FROM "+p.traits.Table(p.name)+where, args, []any{&count}, func() { missing -= count })
	})
	return missing == 0, err
}

// forSpans is [part.forRowsOf] for the rows within the spans of these files.
func (p *part) forSpans(entries []ledger.Entry, use func(where string, args []any) error) error {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b ledger.Entry) int { return cmp.Compare(a.Span.First, b.Span.First) })
	for some := range slices.Chunk(entries, spansPerQuery) {
		var ranges []string
		for i := 0; i < len(some); {
			span := some[i].Span
			for i++; i < len(some) && some[i].Span.First <= span.Last+1; i++ {
				span.Last = max(span.Last, some[i].Span.Last)
			}
			ranges = append(ranges, p.within(span))
		}
		within := " AND (" + strings.Join(ranges, " OR ") + ")"
		if err := p.forRowsOf(p.table, some, func(where string, args []any) error { return use(where+within, args) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *part) within(span ledger.Span) string {
	if !p.traits.Columnar {
		return fmt.Sprintf("%s BETWEEN %d AND %d", p.table.RowNumber, span.First, span.Last)
	}
	c, _ := load.Stamp(p.table.Columns, schema.LoadedAtColumn)
	return fmt.Sprintf("%s BETWEEN %s AND %s", p.traits.Name(c.Name), timeLiteral(c.Type, span.First), timeLiteral(c.Type, span.Last))
}

// appendInSpans is [part.copyRows] for a table that spans cover. It gives each file its own.
func (p *part) appendInSpans(insert load.Insert) error {
	if p.traits.Columnar {
		for _, f := range insert.Files {
			f.Entry.Span = ledger.Span{First: f.Entry.LoadedAt, Last: f.Entry.LoadedAt}
		}
		return p.copyRows(p.name, insert.Columns, &rowSource{files: insert.Files})
	}
	// MySQL leaves numbers out after each statement, which would widen the spans of a large file's neighbours.
	isLarge := func(f *load.FileRows) bool { return f.InMemory() >= dialect.LargeFileRows }
	for files := insert.Files; len(files) > 0; {
		n := slices.IndexFunc(files, isLarge)
		if n < 0 {
			n = len(files)
		}
		if err := p.appendAndNumber(insert.Columns, files[:max(n, 1)]); err != nil {
			return err
		}
		files = files[max(n, 1):]
	}
	return nil
}

func (p *part) lastNumber() (last int64, err error) {
	err = p.each(fmt.Sprintf("SELECT coalesce(max(%s), 0) FROM %s", p.table.RowNumber, p.traits.Table(p.name)), nil, []any{&last}, func() {})
	return last, err
}

func (p *part) appendAndNumber(columns []dialect.Column, files []*load.FileRows) error {
	before, err := p.lastNumber()
	if err == nil {
		err = p.copyRows(p.name, columns, &rowSource{files: files})
	}
	if err != nil {
		return err
	}
	first, last := before+1, before
	query := fmt.Sprintf("SELECT (SELECT coalesce(min(%s), %d) FROM %s WHERE %[1]s >= %[2]d), (SELECT coalesce(max(%[1]s), 0) FROM %[3]s)",
		p.table.RowNumber, first, p.traits.Table(p.name))
	if err := p.each(query, nil, []any{&first, &last}, func() {}); err != nil {
		return err
	}
	unused := last + 1 - first
	for _, f := range files {
		unused -= f.Count()
	}
	for _, f := range files {
		f.Entry.Span = ledger.Span{First: first, Last: first + f.Count() - 1 + unused}
		first += f.Count()
	}
	return nil
}

package sql

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// sluice indexes only the tables that it made.

// scansBeforeIndex is how many scans take about as long as making an index.
const scansBeforeIndex = 2

// prepareIndexes comes before a Write changes rows, since making an index may commit.
// Where it does not, a merge makes its own once it needs it: filling one is slower.
func (p *part) prepareIndexes(w load.Write) error {
	if w.Merge != nil && p.traits.DDLCommits {
		if err := p.indexKey(w.Merge); err != nil {
			return err
		}
	}
	if w.Finder == nil || p.live != nil || p.bySpans || !w.Searches && !w.Ends {
		return nil
	}
	// A B-tree slows every later load, so it waits until it will pay for that.
	if !p.traits.IndexesAhead && w.Finder.Scans < scansBeforeIndex {
		if w.Searches && slices.ContainsFunc(w.Remove, func(r *load.Removal) bool { return r.Rows }) {
			w.Finder.Scans++
		}
		return nil
	}
	w.Finder.Unindexed = 0
	return p.indexFiles()
}

func (p *part) indexName(purpose string, columns ...dialect.Column) string {
	return fmt.Sprintf("%s%s_%016x", ownPrefix, purpose, xxh3.HashString(p.key+p.traits.Names("", columns)))
}

func (p *part) indexKey(m *load.Merge) error {
	if m.UsersOwn || m.Restoring || len(m.Key) == 0 || p.keyIndexed {
		return nil
	}
	key := make([]dialect.Column, len(m.Key))
	for i, name := range m.Key {
		key[i], _ = p.table.Find(name)
	}
	p.keyIndexed = true
	return p.Index(p.ctx, p.conn, p.name, p.indexName("key", key...), key)
}

// indexFiles lets a large table find a file's rows without a scan.
func (p *part) indexFiles() error {
	db, ok := p.Database.(dialect.FileIndexer)
	if !ok {
		return nil
	}
	var large bool
	err := p.each(fmt.Sprintf("SELECT 1 FROM %s LIMIT 1 OFFSET %d", p.traits.Table(p.name), load.LargeTable-1), nil, []any{new(int)}, func() { large = true })
	if !large || err != nil {
		return err
	}
	file, _ := load.Stamp(p.table.Columns, schema.FileColumn)
	p.byFile, err = db.IndexFiles(p.ctx, p.conn, p.name, p.indexName("file", file), file)
	return err
}

// hinted runs work under a hint.
func (c *session) hinted(hint dialect.Hint, work func() error) error {
	if err := c.execAll(hint.Before); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return c.execAll(hint.After)
}

// forFiles calls use with WHERE clauses that together pick the rows where an expression is one of these escaped IDs.
func (p *part) forFiles(file string, files []string, use func(where string, args []any) error) error {
	return p.hinted(p.byFile, func() error {
		return p.inChunks(files, column.Text, func(test string, args []any) error { return use(" WHERE "+file+" "+test, args) })
	})
}

// bytewise returns an expression for a text column that compares by bytes, and
// that does not hide the column's index if it can help it.
func (db *database) bytewise(c dialect.Column) string {
	if c.Bytewise {
		return db.traits.Name(c.Name)
	}
	return db.exact(db.traits.Name(c.Name))
}

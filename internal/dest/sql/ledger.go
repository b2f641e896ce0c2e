package sql

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
)

// maxID is the most bytes in a file's URL. Indexes take little more, and it is
// twice the longest key of any cloud.
const maxID = 2400

// An entry is one row of _sluice_files. Its text is escaped, and its times are
// microseconds since 1970.
type entry struct {
	table, file, path string

	// The latest version that was seen, and what became of it.
	state, version, problem    string
	size, modified, recordedAt int64

	holding
	// stored says that the ledger has this row.
	stored bool
}

// A holding says which rows of the table are a file's. The zero holding has none.
type holding struct {
	// heldVersion is the version that they came from, or "" once the user has
	// asked for the file to be loaded again.
	heldVersion, hash string
	heldSize, rows    int64
	loadedAt          int64
	// hashKey indexes the first file that brought a hash, and in its negative
	// those left out as duplicates. For any other it is zero.
	hashKey int64
	// kept is 1 if older rows have the same _file. They stay, whatever follows.
	kept int64
	// archived is 1 if the file was moved away, so that these rows stay too.
	archived int64
	// revision and run are those that loaded them.
	revision int64
	run      string
}

func (db *database) ledgerColumns() []dialect.Column {
	columns := []dialect.Column{db.keyColumn("table_name", maxTableKey), db.keyColumn("file", maxID)}
	for name := range strings.FieldsSeq("path state version error held_version hash run_id") {
		columns = append(columns, db.define(name, textType))
	}
	for name := range strings.FieldsSeq("size modified recorded_at hash_key held_size row_count loaded_at kept archived revision") {
		columns = append(columns, db.define(name, integerType))
	}
	return columns
}

// fields are in the order of ledgerColumns.
func (e *entry) fields() []any {
	return []any{
		&e.table, &e.file,
		&e.path, &e.state, &e.version, &e.problem, &e.heldVersion, &e.hash, &e.run,
		&e.size, &e.modified, &e.recordedAt, &e.hashKey, &e.heldSize, &e.rows, &e.loadedAt, &e.kept, &e.archived, &e.revision,
	}
}

func (e *entry) status() ledger.Status {
	return ledger.Status{State: ledger.State(e.state), Version: unescape(e.version)}
}

func (e *entry) holds() bool { return e.loadedAt != 0 }

// record notes the latest version, and what that does to the holding.
func (e *entry) record(seen ledger.Entry) {
	if seen.At.IsZero() {
		seen.At = time.Now()
	}
	e.file, e.path = Escape(seen.ID), Escape(seen.Path)
	e.state, e.version, e.problem = string(seen.State), Escape(seen.Version), Escape(seen.Error)
	e.size, e.modified, e.recordedAt = seen.Size, seen.ModTime.UnixMicro(), seen.At.UnixMicro()
	switch seen.State {
	case ledger.Forgotten:
		e.heldVersion = ""
	case ledger.Archived:
		e.archived = 1
	case ledger.Delivered:
		e.archived = 0
	case ledger.Marked:
		if !e.holds() || e.archived == 1 {
			e.holding = holding{loadedAt: e.recordedAt, kept: max(e.kept, e.archived)}
		}
		e.heldVersion = e.version
	}
}

// findFiles calls row with the columns of each of these files that a table's
// ledger has. It may also call it for others, or twice.
func (s *Sink) findFiles(c *session, key string, files []string, columns string, fields []any, row func()) error {
	if len(files) == 0 {
		return nil
	}
	query := "SELECT " + columns + " FROM " + s.own(ledgerTable) + " WHERE table_name = ? AND file "
	// A listing asks for neighbours, and one range is much cheaper than a probe for each.
	most, found := 2*len(files), 0
	err := c.each(fmt.Sprintf("%sBETWEEN ? AND ? LIMIT %d", query, most), []any{key, slices.Min(files), slices.Max(files)}, fields, func() {
		found++
		row()
	})
	if err != nil || found < most {
		return err
	}
	return c.inChunks(files, column.Text, func(test string, args []any) error {
		return c.each(query+test, append([]any{key}, args...), fields, row)
	})
}

// inChunks calls use with tests that together cover the values.
func (db *database) inChunks(values []string, kind column.Kind, use func(test string, args []any) error) error {
	for some := range slices.Chunk(values, db.traits.MaxList) {
		if err := use(db.In(some, kind)); err != nil {
			return err
		}
	}
	return nil
}

// readEntries returns the entry of each file, or a blank one.
func (t *txn) readEntries(of *target, files []string) (map[string]*entry, error) {
	entries := make(map[string]*entry, len(files))
	for _, file := range files {
		entries[file] = &entry{table: of.key, file: file}
	}
	row := entry{stored: true}
	return entries, t.sink.findFiles(t.session, of.key, files, t.traits.Names("", t.ledgerColumns()), row.fields(), func() {
		if e := entries[row.file]; e != nil {
			*e = row
		}
	})
}

// writeEntries stores entries that belong to one target.
func (t *txn) writeEntries(entries []*entry) error {
	var stored []string
	for _, e := range entries {
		if e.stored {
			stored = append(stored, e.file)
		}
	}
	err := t.inChunks(stored, column.Text, func(test string, args []any) error {
		return t.exec("DELETE FROM "+t.sink.own(ledgerTable)+" WHERE table_name = ? AND file "+test, append([]any{entries[0].table}, args...)...)
	})
	if err != nil {
		return err
	}
	return t.insertRecords(t.sink.beside(ledgerTable), t.ledgerColumns(), len(entries), func(i int) []any { return entries[i].fields() })
}

// readLedger calls read unless there is no ledger yet.
func (s *Sink) readLedger(ctx context.Context, read func(*session) error) error {
	if s.db == nil {
		return nil
	}
	return s.db.use(ctx, func(c *session) error {
		if found, err := s.findLedger(c); !found || err != nil {
			return err
		}
		return read(c)
	})
}

// Lookup implements [ledger.Ledger]. In DuckDB each call scans the ledger, so
// calls with tens of thousands of IDs are best.
func (s *Sink) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	files := make([]string, len(ids))
	for i, id := range ids {
		files[i] = Escape(id)
	}
	statuses := make([]ledger.Status, len(ids))
	return statuses, s.readLedger(ctx, func(c *session) error {
		first := make(map[string]int, len(files))
		for i, file := range slices.Backward(files) {
			first[file] = i
		}
		var row entry
		err := s.findFiles(c, c.keyOf(s.name), files, "file, state, version", []any{&row.file, &row.state, &row.version}, func() {
			if i, ok := first[row.file]; ok {
				statuses[i] = row.status()
			}
		})
		if len(first) < len(files) {
			for i, file := range files {
				statuses[i] = statuses[first[file]]
			}
		}
		return err
	})
}

// Entries implements [ledger.Ledger]. IDs that are not UTF-8 sort as they are escaped.
func (s *Sink) Entries(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Entry, error] {
	// Pages grow, since a screen wants few entries and each page may cost a scan.
	const firstPage, largestPage = 256, 32 << 10
	return func(yield func(ledger.Entry, error) bool) {
		for size := firstPage; ; size = min(4*size, largestPage) {
			page, err := s.readPage(ctx, q, size)
			if err != nil {
				yield(ledger.Entry{}, err)
				return
			}
			for _, e := range page {
				if strings.HasPrefix(e.ID, q.Prefix) && strings.Contains(e.ID, q.Contains) && !yield(e, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
			q.After = page[size-1].ID
		}
	}
}

// readPage returns the next entries that q may pick.
func (s *Sink) readPage(ctx context.Context, q ledger.Query, size int) (page []ledger.Entry, err error) {
	err = s.readLedger(ctx, func(c *session) error {
		where, args := "table_name = ? AND file > ?", []any{c.keyOf(s.name), Escape(q.After)}
		// Text that is not UTF-8 may be part of a character, so only its valid start can narrow.
		if prefix, _, _ := strings.Cut(Escape(q.Prefix), escapeMark); prefix != "" {
			where, args = where+" AND file >= ? AND file < ?", append(args, prefix, prefix+strings.Repeat("\U0010FFFF", 4))
		}
		if q.Contains != "" && Escape(q.Contains) == q.Contains {
			like := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(q.Contains)
			where, args = where+" AND file LIKE ? ESCAPE '!'", append(args, "%"+like+"%")
		}
		if q.State != "" {
			where, args = where+" AND state = ?", append(args, string(q.State))
		}
		page = nil
		var e entry
		query := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY file LIMIT %d", c.traits.Names("", c.ledgerColumns()), s.own(ledgerTable), where, size)
		return c.each(query, args, e.fields(), func() {
			page = append(page, ledger.Entry{
				ID: unescape(e.file), Path: unescape(e.path), Status: e.status(), Size: e.size, ModTime: time.UnixMicro(e.modified).UTC(),
				Hash: e.hash, Rows: e.rows, Error: unescape(e.problem), At: time.UnixMicro(e.recordedAt).UTC(),
			})
		})
	})
	return page, err
}

func checkID(file string) error {
	if len(file) > maxID {
		return fmt.Errorf("the URL %.60q… has more than the %d bytes that a ledger holds; shorten the file's path", file, maxID)
	}
	return nil
}

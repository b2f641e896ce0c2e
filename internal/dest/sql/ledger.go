package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
)

// maxID is the most bytes in a file's URL. Indexes take little more, and it is
// twice the longest key of any cloud.
const maxID = 2400

// A row is one row of _sluice_files. Its text is escaped, and its times are
// microseconds since 1970.
type row struct {
	table, file, path, state, version, problem, held, hash, run string
	size, modified, recordedAt                                  int64
	// hashKey indexes the hash of an original, and in its negative that of any other file.
	hashKey, heldSize, rows, loadedAt int64
	// kept is the entry's Since. Format 1 wrote 1 where that is loadedAt.
	kept, archived, revision int64
	rank, keySum             int64
	remedies, readWith       string
	span                     ledger.Span
}

// ledgerColumns are those of a row. Format 1 has none from file_rank on.
func (db *database) ledgerColumns() []dialect.Column {
	columns := []dialect.Column{db.keyColumn("table_name", maxTableKey), db.keyColumn("file", maxID)}
	for name := range strings.FieldsSeq("path state version error held_version hash run_id") {
		columns = append(columns, db.define(name, textType))
	}
	for name := range strings.FieldsSeq("size modified recorded_at hash_key held_size row_count loaded_at kept archived revision file_rank") {
		columns = append(columns, db.define(name, integerType))
	}
	columns = append(columns, db.define("remedies", textType), db.define("read_with", textType))
	return append(columns, db.define("first_row", integerType), db.define("last_row", integerType), db.define("key_sum", integerType))
}

// storedColumns are all those of _sluice_files.
func (db *database) storedColumns() []dialect.Column {
	return append(db.ledgerColumns(), db.sliceColumns()...)
}

// fields are in the order of ledgerColumns.
func (r *row) fields() []any {
	return []any{
		&r.table, &r.file,
		&r.path, &r.state, &r.version, &r.problem, &r.held, &r.hash, &r.run,
		&r.size, &r.modified, &r.recordedAt, &r.hashKey, &r.heldSize, &r.rows, &r.loadedAt, &r.kept, &r.archived, &r.revision,
		&r.rank, &r.remedies, &r.readWith, &r.span.First, &r.span.Last, &r.keySum,
	}
}

func rowOf(table string, e ledger.Entry) row {
	escape := ledger.Escape
	r := row{
		table: table, file: escape(e.ID), path: escape(e.Path), state: string(e.State), version: escape(e.Version), problem: escape(e.Error),
		held: escape(e.Held), hash: e.Hash, run: e.Run, size: e.Size, modified: e.ModTime.UnixMicro(), recordedAt: e.At.UnixMicro(),
		hashKey: hashKey(e.Hash, e.Original), heldSize: e.HeldSize, rows: e.Rows, loadedAt: e.LoadedAt, kept: e.Since, revision: e.Revision,
		rank: e.Rank, readWith: e.ReadWith, span: e.Span, keySum: e.KeySum,
	}
	if e.Moved {
		r.archived = 1
	}
	if len(e.Remedies) > 0 {
		encoded, _ := json.Marshal(e.Remedies) // strings always encode
		r.remedies = string(encoded)
	}
	return r
}

func (r *row) status() ledger.Status {
	return ledger.Status{State: ledger.State(r.state), Version: ledger.Unescape(r.version), ReadWith: r.readWith}
}

func (r *row) entry() ledger.Entry {
	unescape := ledger.Unescape
	e := ledger.Entry{
		ID: unescape(r.file), Path: unescape(r.path), Status: r.status(), Size: r.size, ModTime: time.UnixMicro(r.modified).UTC(),
		Error: unescape(r.problem), At: time.UnixMicro(r.recordedAt).UTC(),
		Held: unescape(r.held), HeldSize: r.heldSize, Hash: r.hash, Rows: r.rows, Moved: r.archived == 1,
		LoadedAt: r.loadedAt, Since: r.kept, Rank: r.rank, Original: r.hashKey > 0, Revision: r.revision, Run: r.run, Span: r.span, KeySum: r.keySum,
	}
	if e.Since == 1 {
		e.Since = cmp.Or(r.loadedAt, r.recordedAt)
	}
	if e.Rank == 0 && e.Holds() && e.Hash != "" {
		e.Rank = e.ModTime.UnixNano() // format 1 ranked a file by its time
	}
	if r.remedies != "" {
		_ = json.Unmarshal([]byte(r.remedies), &e.Remedies) // without them, the error names flags
	}
	return e
}

// hashKey returns the first 60 bits of a hash, or their negative.
func hashKey(hash string, original bool) int64 {
	_, digits, _ := strings.Cut(hash, ":")
	key, _ := strconv.ParseInt(digits[:min(len(digits), 15)], 16, 64)
	if !original {
		return -key
	}
	return key
}

func escapeAll(ids []string) []string {
	files := make([]string, len(ids))
	for i, id := range ids {
		files[i] = ledger.Escape(id)
	}
	return files
}

// selectAll returns the start of a query for the fields of rows, or "" if there is no ledger.
func (p *part) selectAll() (string, error) {
	found, err := p.findLedger()
	if found == nil {
		return "", err
	}
	return p.selectFrom(found), err
}

func (p *part) selectFrom(found *dialect.Table) string {
	var fields []string
	for _, c := range p.ledgerColumns() {
		fields = append(fields, p.field(found, c))
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(fields, ", "), p.own(ledgerTable))
}

// field returns an expression for a column that an earlier format may lack, or have left null.
func (p *part) field(in *dialect.Table, c dialect.Column) string {
	zero := "''"
	if c.Type == integerType {
		zero = "0"
	}
	if _, ok := in.Find(c.Name); !ok {
		return zero
	}
	return fmt.Sprintf("coalesce(%s, %s)", p.traits.Name(c.Name), zero)
}

// findFiles runs a query for each of these files that the ledger has. It may also
// find others, or one twice.
func (p *part) findFiles(query string, files []string, fields []any, found func()) error {
	within, err := p.withinSlices(files)
	if len(files) == 0 || err != nil {
		return err
	}
	query += " WHERE table_name = ?" + within + " AND file "
	// A listing asks for neighbours, and one range is much cheaper than a probe for each.
	limit, count := 2*len(files), 0
	err = p.each(fmt.Sprintf("%sBETWEEN ? AND ? LIMIT %d", query, limit), []any{p.key, slices.Min(files), slices.Max(files)}, fields, func() {
		count++
		found()
	})
	if err != nil || count < limit {
		return err
	}
	return p.inChunks(files, column.Text, func(test string, args []any) error {
		return p.each(query+test, append([]any{p.key}, args...), fields, found)
	})
}

// Lookup implements [load.Table]. In DuckDB a call reads whole row groups, so calls
// with tens of thousands of IDs are best.
func (t *Table) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	statuses := make([]ledger.Status, len(ids))
	if t.db == nil {
		return statuses, nil
	}
	return statuses, t.db.use(ctx, func(c *session) error {
		p := t.livePart(c)
		found, err := p.findLedger()
		if found == nil || err != nil {
			return err
		}
		readWith := p.field(found, p.define("read_with", textType))
		files := escapeAll(ids)
		first := make(map[string]int, len(files))
		for i, file := range slices.Backward(files) {
			first[file] = i
		}
		var r row
		err = p.findFiles("SELECT file, state, version, "+readWith+" FROM "+p.own(ledgerTable), files, []any{&r.file, &r.state, &r.version, &r.readWith}, func() {
			if i, ok := first[r.file]; ok {
				statuses[i] = r.status()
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

func (p *part) Get(ids []string) (map[string]ledger.Entry, error) {
	query, err := p.selectAll()
	if query == "" || err != nil {
		return nil, err
	}
	files := escapeAll(ids)
	missing := make(map[string]bool, len(files))
	for _, file := range files {
		missing[file] = true
	}
	entries := map[string]ledger.Entry{}
	var r row
	err = p.findFiles(query, files, r.fields(), func() {
		if missing[r.file] {
			delete(missing, r.file)
			e := r.entry()
			entries[e.ID] = e
		}
	})
	if p.unknown == nil {
		p.unknown = missing
	} else if len(p.unknown) < maxUnknown {
		maps.Copy(p.unknown, missing)
	}
	return entries, err
}

// maxUnknown bounds what a transaction that reads the whole ledger remembers.
const maxUnknown = 1 << 16

// isFailed is spelled as in the index of such entries.
const isFailed = "state = '" + string(ledger.Failed) + "'"

// Page has IDs that are not UTF-8 in the order of their escaped form.
func (p *part) Page(q ledger.Query, size int) (page []ledger.Entry, err error) {
	query, err := p.selectAll()
	if query == "" || err != nil {
		return nil, err
	}
	where, args := "table_name = ? AND file > ?", []any{p.key, ledger.Escape(q.After)}
	// Text that is not UTF-8 may be part of a character, so only its valid start can narrow.
	if prefix, _, _ := strings.Cut(ledger.Escape(q.Prefix), ledger.EscapeMark); prefix != "" {
		where, args = where+" AND file >= ? AND file < ?", append(args, prefix, prefix+strings.Repeat("\U0010FFFF", 4))
	}
	if q.Contains != "" && ledger.Escape(q.Contains) == q.Contains {
		like := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(q.Contains)
		where, args = where+" AND file LIKE ? ESCAPE '!'", append(args, "%"+like+"%")
	}
	if q.State == ledger.Failed {
		where += " AND " + isFailed
	} else if q.State != "" {
		where, args = where+" AND state = ?", append(args, string(q.State))
	}
	// DuckDB reads all the entries to sort them. Where the condition picks too many, the caller pages on by their order.
	if !q.Unordered || !p.traits.NoIndexes || q.Contains != "" || ledger.Escape(q.Prefix) != q.Prefix {
		where += " ORDER BY file"
	}
	var r row
	err = p.each(fmt.Sprintf("%s WHERE %s LIMIT %d", query, where, size), args, r.fields(), func() { page = append(page, r.entry()) })
	return page, err
}

func (p *part) WithHash(hashes []string, original bool) (entries []ledger.Entry, err error) {
	query, err := p.selectAll()
	if query == "" || err != nil {
		return nil, err
	}
	wanted := make(map[string]bool, len(hashes))
	var keys []string
	for _, hash := range hashes {
		if !wanted[hash] {
			wanted[hash], keys = true, append(keys, strconv.FormatInt(hashKey(hash, original), 10))
		}
	}
	var r row
	err = p.inChunks(keys, column.Integer, func(test string, args []any) error {
		where := " WHERE hash_key " + test
		if p.traits.NoIndexes { // most files have no duplicate, and one column is much quicker to scan than all
			if found, err := p.exists("FROM "+p.own(ledgerTable)+where, args...); !found || err != nil {
				return err
			}
		}
		return p.each(query+where, args, r.fields(), func() {
			if r.table == p.key && wanted[r.hash] {
				entries = append(entries, r.entry())
			}
		})
	})
	return entries, err
}

func (p *part) Put(entries []ledger.Entry) error {
	var stored []string
	rows := make([]row, len(entries))
	for i, e := range entries {
		if rows[i] = rowOf(p.key, e); !p.unknown[rows[i].file] {
			stored = append(stored, rows[i].file)
		}
		delete(p.unknown, rows[i].file)
	}
	if err := p.deleteFiles(stored); err != nil {
		return err
	}
	return p.insertRows(rows)
}

func (p *part) insertRows(rows []row) error {
	return p.insertRecords(p.beside(ledgerTable), p.storedColumns(), len(rows), func(i int) []any {
		fields := rows[i].fields()
		if p.traits.NoIndexes {
			slices := slicesOf(rows[i].file)
			for i := range slices {
				fields = append(fields, &slices[i])
			}
		}
		return fields
	})
}

func (p *part) Delete(ids []string) error { return p.deleteFiles(escapeAll(ids)) }

func (p *part) deleteFiles(files []string) error {
	within, err := p.withinSlices(files)
	if err != nil {
		return err
	}
	return p.inChunks(files, column.Text, func(test string, args []any) error {
		return p.exec("DELETE FROM "+p.own(ledgerTable)+" WHERE table_name = ?"+within+" AND file "+test, append([]any{p.key}, args...)...)
	})
}

func (p *part) Clear() error { return p.deleteOwn(ledgerTable) }

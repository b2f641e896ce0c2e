package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"example.com/sluice/internal/ledger/sqltext"
)

const (
	// maxConnections is one for the writer and a few for readers.
	maxConnections = 4
	// statementValues bounds the values in one statement: enough to spread the
	// cost of a round trip, and far below what either database allows.
	statementValues = 500
)

// A querier is a pool or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// A scope runs the statements of one call on the rows of one destination.
type scope struct {
	ctx         context.Context
	on          querier
	dialect     dialect
	destination int64
	outdated    bool
}

// exec runs a statement whose first placeholder stands for the destination.
func (s scope) exec(statement string, args ...any) error {
	_, err := s.on.ExecContext(s.ctx, s.dialect.rebind(statement), append([]any{s.destination}, args...)...)
	return err
}

// query is like exec, and calls visit for each row.
func (s scope) query(visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := s.on.QueryContext(s.ctx, s.dialect.rebind(query), append([]any{s.destination}, args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// insert writes rows of width values each, which lie end to end.
func (s scope) insert(into string, width int, values []any, onConflict string) error {
	full := statementValues / width * width
	statementFor := func(n int) string {
		return s.dialect.rebind("insert into " + into + " values " + sqltext.Rows(n/width, width) + onConflict)
	}
	if len(values) >= 2*full {
		prepared, err := s.on.PrepareContext(s.ctx, statementFor(full))
		if err != nil {
			return err
		}
		defer prepared.Close()
		for ; len(values) >= full; values = values[full:] {
			if _, err := prepared.ExecContext(s.ctx, values[:full]...); err != nil {
				return err
			}
		}
	}
	for chunk := range slices.Chunk(values, full) {
		if _, err := s.on.ExecContext(s.ctx, statementFor(len(chunk)), chunk...); err != nil {
			return err
		}
	}
	return nil
}

// inLists calls use with lists for SQL's IN that together hold all names.
func inLists(names []string, use func(list string, args []any) error) error {
	for chunk := range slices.Chunk(names, statementValues) {
		args := make([]any, len(chunk))
		for i, name := range chunk {
			args[i] = []byte(name)
		}
		if err := use(sqltext.Placeholders(len(chunk)), args); err != nil {
			return err
		}
	}
	return nil
}

// entryColumns are in the order of scanEntry and appendEntry.
func (s scope) entryColumns() string {
	readWith, others := s.addedColumns()
	return "id, state, version, path, size, modified_at, hash, row_count, error, recorded_at, copy_path, copy_size, held, archivals, " + readWith + ", " + others
}

func scanEntry(rows *sql.Rows) (Entry, error) {
	var e Entry
	var modified, recorded int64
	var more sql.RawBytes
	err := rows.Scan(&e.ID, &e.State, &e.Version, &e.Path, &e.Size, &modified, &e.Hash, &e.Rows, &e.Error, &recorded,
		&e.Copy, &e.CopySize, &e.Held, &e.Archivals, &e.ReadWith, &e.HeldSize, &e.Moved, &more)
	e.ModTime, e.At = time.UnixMicro(modified).UTC(), time.UnixMicro(recorded).UTC()
	if err == nil && len(more) > 0 {
		var d details
		err = json.Unmarshal(more, &d)
		d.fill(&e)
	}
	return e, err
}

func appendEntry(values []any, e Entry) []any {
	var moved int64
	if e.Moved {
		moved = 1
	}
	var more []byte
	if d := detailsOf(e); !d.isZero() {
		more, _ = json.Marshal(d) // plain strings and numbers cannot fail
	}
	return append(values, []byte(e.ID), string(e.State), []byte(e.Version), []byte(e.Path), e.Size, e.ModTime.UnixMicro(),
		e.Hash, e.Rows, []byte(e.Error), e.At.UnixMicro(), []byte(e.Copy), e.CopySize, []byte(e.Held), e.Archivals,
		e.ReadWith, e.HeldSize, moved, string(more))
}

// entriesWhere returns the entries that meet a condition, which may end in other clauses.
func (s scope) entriesWhere(condition string, args ...any) (entries []Entry, err error) {
	err = s.query(func(rows *sql.Rows) error {
		e, err := scanEntry(rows)
		entries = append(entries, e)
		return err
	}, "select "+s.entryColumns()+" from sluice_ledger_files where destination = ? and "+condition, args...)
	return entries, err
}

// entriesIn returns the entries that have one of these values in a column.
func (s scope) entriesIn(column string, values []string) (entries []Entry, err error) {
	err = inLists(values, func(list string, args []any) error {
		found, err := s.entriesWhere(column+" in "+list, args...)
		entries = append(entries, found...)
		return err
	})
	return entries, err
}

// Get returns the entries that exist among these IDs.
func (s scope) Get(ids []string) (map[string]Entry, error) {
	found, err := s.entriesIn("id", ids)
	entries := make(map[string]Entry, len(found))
	for _, e := range found {
		entries[e.ID] = e
	}
	return entries, err
}

package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// pageSize is how many entries [DB.Entries] holds at a time.
const pageSize = 1000

// read runs a query on the rows of the present folder. Without one, the result is zero.
func read[T any](ctx context.Context, db *DB, query func(scope) (T, error)) (result T, err error) {
	s, exists, err := db.current(ctx, db.pool)
	if err == nil && exists {
		result, err = query(s)
	}
	return result, db.failure(err)
}

// Lookup implements [Ledger].
func (db *DB) Lookup(ctx context.Context, ids []string) ([]Status, error) {
	statuses := make([]Status, len(ids))
	s, exists, err := db.current(ctx, db.pool)
	if err == nil && exists && len(ids) > 0 {
		err = s.lookup(ids, statuses)
	}
	return statuses, db.failure(err)
}

// lookup reads the stretch of the ledger that ids span, which is quickest when
// they are neighbours there. Those that it does not reach it looks up singly.
func (s scope) lookup(ids []string, statuses []Status) error {
	order := make([]int, len(ids)) // of those yet to be reached
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(ids[a], ids[b]) })
	var id, state, version, readWith sql.RawBytes
	var latest Status // most rows repeat all but its version, which saves copies
	read, columns := 0, []any{&id, &state, &version, &readWith}
	merge := func(rows *sql.Rows) error {
		err := rows.Scan(columns...)
		for read++; len(order) > 0 && ids[order[0]] <= string(id); order = order[1:] {
			if ids[order[0]] != string(id) {
				continue
			}
			if string(latest.State) != string(state) || latest.ReadWith != string(readWith) {
				latest.State, latest.ReadWith = State(state), string(readWith)
			}
			latest.Version = string(version)
			statuses[order[0]] = latest
		}
		return err
	}
	readWithColumn, _ := s.addedColumns()
	query := "select id, state, version, " + readWithColumn + " from sluice_ledger_files where destination = ? and id "
	first, last, limit := ids[order[0]], ids[order[len(order)-1]], len(ids)+len(ids)/4
	if err := s.query(merge, query+"between ? and ? order by id limit ?", []byte(first), []byte(last), limit); err != nil || read < limit {
		return err
	}
	rest := make([]string, len(order))
	for i, at := range order {
		rest[i] = ids[at]
	}
	return inLists(rest, func(list string, args []any) error { return s.query(merge, query+"in "+list+" order by id", args...) })
}

// Get returns the entries that exist among these IDs.
func (db *DB) Get(ctx context.Context, ids []string) (map[string]Entry, error) {
	return read(ctx, db, func(s scope) (map[string]Entry, error) { return s.Get(ids) })
}

// Occupants returns the entries whose paths have one of these slots.
func (db *DB) Occupants(ctx context.Context, slots []string) ([]Entry, error) {
	return read(ctx, db, func(s scope) ([]Entry, error) { return s.entriesIn("slot", slots) })
}

// Settings returns what the destination last asked its ledger to remember.
func (db *DB) Settings(ctx context.Context) ([]byte, error) {
	return read(ctx, db, func(s scope) ([]byte, error) { return s.Settings() })
}

// Entries implements [Ledger]. No query stays open while the caller runs.
func (db *DB) Entries(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		s, more, err := db.current(ctx, db.pool)
		for rest := q; more && err == nil; {
			var page []Entry
			if page, err = s.Page(rest, pageSize); err != nil {
				break
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
				rest.After = e.ID
			}
			more = len(page) == pageSize
		}
		if err != nil {
			yield(Entry{}, db.failure(err))
		}
	}
}

// Page returns the first entries that a query picks, in byte order of their IDs.
func (db *DB) Page(ctx context.Context, q Query, size int) ([]Entry, error) {
	return read(ctx, db, func(s scope) ([]Entry, error) { return s.Page(q, size) })
}

// Page is [DB.Page] within a transaction.
func (s scope) Page(q Query, size int) ([]Entry, error) {
	condition, args := "id >= ?", []any{[]byte(q.Prefix)}
	if q.After >= q.Prefix {
		condition, args = "id > ?", []any{[]byte(q.After)}
	}
	if end := prefixEnd(q.Prefix); end != nil {
		condition, args = condition+" and id < ?", append(args, end)
	}
	if q.Contains != "" {
		condition, args = condition+" and {id holds ?}", append(args, []byte(q.Contains))
	}
	if q.State == Failed { // SQLite uses their index only for a literal, and where it has all the columns
		condition = "id in (select id from sluice_ledger_files where state = 'failed' and destination = ? and " + condition + " order by id limit " + strconv.Itoa(size) + ")"
		args = slices.Insert(args, 0, any(s.destination))
	} else if q.State != "" {
		condition, args = condition+" and state = ?", append(args, string(q.State))
	}
	return s.entriesWhere(condition+" order by id limit "+strconv.Itoa(size), args...)
}

// prefixEnd returns the least string after all that begin with prefix, or nil
// if there is none.
func prefixEnd(prefix string) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append([]byte(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}

// failure says which ledger an error came from. It returns nil for nil.
func (db *DB) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("ledger of %s: %w", db.config.Destination, err)
}

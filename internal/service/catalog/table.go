package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// A Record is what every stored thing has.
type Record struct {
	// IDs sort in order of creation.
	ID        string    `json:"id" readOnly:"true" required:"false"`
	CreatedAt time.Time `json:"createdAt" readOnly:"true" required:"false"`
	AppliedBy string    `json:"appliedBy,omitempty" readOnly:"true" doc:"the owner whose apply made this datastore, share or transfer"`
}

// NewRecord returns the Record of a thing that is being made now.
func NewRecord() Record {
	return Record{ID: uuid.Must(uuid.NewV7()).String(), CreatedAt: Now()}
}

func (r Record) id() string { return r.ID }

// Now returns the time as the catalog stores it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// A Table stores one kind of record.
type Table[T interface{ id() string }] struct {
	name, noun string
	// private points at the part of a record that is left out of its JSON.
	private func(*T) any
	// columns names what values returns.
	columns     []string
	values      func(*T) []any
	newestFirst bool
}

// Get returns one record, or [ErrNotFound].
func (t Table[T]) Get(ctx context.Context, q Querier, id string) (T, error) {
	return t.one(ctx, q, id, `SELECT doc, private FROM `+t.name+` WHERE id = $1`)
}

// Lock is Get, but also keeps other transactions from locking or changing the
// record until this one ends.
func (t Table[T]) Lock(ctx context.Context, tx *sql.Tx, id string) (T, error) {
	// SQLite has no SELECT FOR UPDATE.
	return t.one(ctx, tx, id, `UPDATE `+t.name+` SET doc = doc WHERE id = $1 RETURNING doc, private`)
}

func (t Table[T]) one(ctx context.Context, q Querier, id, query string) (record T, err error) {
	if isID(id) {
		found, err := t.query(ctx, q, query, id)
		if err != nil {
			return record, err
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	return record, fmt.Errorf("%s %.40q: %w", t.noun, id, ErrNotFound)
}

// Put adds a record, or replaces the one with its ID.
func (t Table[T]) Put(ctx context.Context, tx *sql.Tx, record T) error {
	doc, err := json.Marshal(record)
	if err != nil {
		return err
	}
	private, err := json.Marshal(t.private(&record))
	if err != nil {
		return err
	}
	columns := append([]string{"doc", "private"}, t.columns...)
	var marks, changes []string
	for i, column := range columns {
		marks = append(marks, "$"+strconv.Itoa(i+2))
		changes = append(changes, column+" = excluded."+column)
	}
	_, err = tx.ExecContext(ctx,
		fmt.Sprintf(`INSERT INTO %s (id, %s) VALUES ($1, %s) ON CONFLICT (id) DO UPDATE SET %s`,
			t.name, strings.Join(columns, ", "), strings.Join(marks, ", "), strings.Join(changes, ", ")),
		append([]any{record.id(), string(doc), string(private)}, t.values(&record)...)...)
	return err
}

// Delete removes a record, or returns [ErrNotFound].
func (t Table[T]) Delete(ctx context.Context, tx *sql.Tx, id string) error {
	_, err := t.one(ctx, tx, id, `DELETE FROM `+t.name+` WHERE id = $1 RETURNING doc, private`)
	return err
}

// A Filter narrows a list. The zero Filter lets everything through.
type Filter struct {
	condition string // with ? for the value
	value     any
}

// having filters on a text, unless that is empty.
func having(condition, value string) Filter {
	if value == "" {
		return Filter{}
	}
	return Filter{condition, storable(value)}
}

// storable replaces the bytes that PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?")
}

// All returns every record that passes the filters.
func (t Table[T]) All(ctx context.Context, q Querier, filters ...Filter) ([]T, error) {
	query, args := t.selection(filters)
	return t.query(ctx, q, query, args...)
}

// List returns one page of the records that pass the filters.
func (t Table[T]) List(ctx context.Context, q Querier, paging Paging, filters ...Filter) (Page[T], error) {
	if paging.Cursor != "" && !isID(paging.Cursor) {
		return Page[T]{}, ErrBadCursor
	}
	beyond := "id > ?"
	if t.newestFirst {
		beyond = "id < ?"
	}
	query, args := t.selection(append(filters, having(beyond, paging.Cursor)))
	items, err := t.query(ctx, q, query+" LIMIT "+strconv.Itoa(paging.Size()+1), args...)
	page := Page[T]{Items: items}
	if size := paging.Size(); len(items) > size {
		page.Items, page.Next = items[:size], items[size-1].id()
	}
	return page, err
}

func (t Table[T]) selection(filters []Filter) (query string, args []any) {
	query = `SELECT doc, private FROM ` + t.name + ` WHERE true`
	for _, filter := range filters {
		if filter.condition != "" {
			args = append(args, filter.value)
			query += " AND " + strings.Replace(filter.condition, "?", "$"+strconv.Itoa(len(args)), 1)
		}
	}
	query += " ORDER BY id"
	if t.newestFirst {
		query += " DESC"
	}
	return query, args
}

func (t Table[T]) query(ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return collect(ctx, q, query, args, func(rows *sql.Rows, record *T) error {
		var doc, private []byte
		if err := rows.Scan(&doc, &private); err != nil {
			return err
		}
		if err := json.Unmarshal(doc, record); err != nil {
			return err
		}
		return json.Unmarshal(private, t.private(record))
	})
}

// collect runs a query and reads each of its rows into a T.
func collect[T any](ctx context.Context, q Querier, query string, args []any, read func(*sql.Rows, *T) error) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var item T
		if err := read(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func orNotFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

func isID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }

// millis returns a time for a BIGINT column, where the zero time is NULL.
func millis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

package ledger

import (
	"context"
	"database/sql"
	"time"
)

// A cached value is an item that no writer owns. Its queue is its name, and its batch the day that it was stored.

// Cached returns what [DB.Cache] last stored under a name, or nil.
func (db *DB) Cached(ctx context.Context, name string) (value []byte, err error) {
	s, exists, err := db.current(ctx, db.pool)
	if err != nil || !exists || db.outdated {
		return nil, err
	}
	err = s.query(func(rows *sql.Rows) error { return rows.Scan(&value) },
		"select value from sluice_ledger_items where destination = ? and queue = ? order by batch", []byte(name))
	return value, err
}

// Cache stores a value that can be lost without harm, or removes it if it is nil. It takes no
// lock, and drops the values that were stored longer ago than maxAge. The destination must hold nothing else.
func (db *DB) Cache(ctx context.Context, name string, value []byte, maxAge time.Duration) error {
	s, exists, err := db.current(ctx, db.pool)
	if err != nil || !exists {
		return err
	}
	now := time.Now().UTC()
	err = s.exec("delete from sluice_ledger_items where destination = ? and (queue = ? or batch < ?)", []byte(name), now.Add(-maxAge).Format(time.DateOnly))
	if err != nil || value == nil {
		return err
	}
	return s.exec("insert into sluice_ledger_items values (?, ?, ?, ?, ?) on conflict do nothing", []byte(name), now.Format(time.DateOnly), []byte{}, value)
}

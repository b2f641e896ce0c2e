package catalog

import (
	"context"
	"database/sql"
)

// Records are all the datastores, shares and transfers, oldest first.
type Records struct {
	Datastores []Datastore
	Shares     []Share
	Transfers  []Transfer
}

// LockAll returns all the records, and keeps others from changing them, or from
// calling LockAll, until tx ends.
func (c *Catalog) LockAll(ctx context.Context, tx *sql.Tx) (all Records, err error) {
	lock := ""
	if c.Shared() { // an SQLite transaction has the whole file already
		lock = " FOR NO KEY UPDATE"
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext($1))`, schema+" records"); err != nil {
			return all, err
		}
	}
	if all.Datastores, err = Datastores.query(ctx, tx, `SELECT doc, private FROM datastores ORDER BY id`+lock); err != nil {
		return all, err
	}
	if all.Shares, err = Shares.query(ctx, tx, `SELECT doc, private FROM shares ORDER BY id`+lock); err != nil {
		return all, err
	}
	all.Transfers, err = Transfers.query(ctx, tx, `SELECT doc, private FROM transfers ORDER BY id`+lock)
	return all, err
}

// A Named record is a datastore, a share or a transfer.
type Named interface {
	Datastore | Share | Transfer
	id() string
	// Identity returns what tells the record from others. Its name may be empty, or not its alone.
	Identity() (Record, string)
}

// Identity implements [Named].
func (d Datastore) Identity() (Record, string) { return d.Record, d.Name }

// Identity implements [Named].
func (s Share) Identity() (Record, string) { return s.Record, s.Name }

// Identity implements [Named].
func (t Transfer) Identity() (Record, string) { return t.Record, t.Name }

// Handles returns, by ID, what a file calls each record: its name or, where that
// does not pick it out, its ID.
func Handles[T Named](records []T) map[string]string {
	uses, handles := map[string]int{}, map[string]string{}
	for _, r := range records {
		_, name := r.Identity()
		uses[name]++
	}
	for _, r := range records {
		record, name := r.Identity()
		if name == "" || uses[name] > 1 {
			name = record.ID
		}
		handles[record.ID] = name
	}
	return handles
}

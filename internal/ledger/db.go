package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// A Config says whose ledger to open and where it is kept.
type Config struct {
	// Destination is the canonical URL of the folder that the ledger belongs to.
	Destination string
	// Folder is set for a destination that can be deleted and made again.
	Folder Folder
	// State is the folder that holds SQLite ledgers.
	State string
	// Database is a PostgreSQL URL. If set, it holds the ledger in place of State.
	Database string
	// Exclusive admits one writer at a time, as SQLite always does.
	Exclusive bool
	// ReadOnly creates nothing. A ledger that does not exist reads as empty.
	ReadOnly bool
	// Temporary makes an empty ledger that lasts until it is closed, in place of
	// State and Database. It cannot be read while it has a writer.
	Temporary bool
}

// A Folder tells apart the folders that have stood at one path. Each has a
// ledger of its own.
type Folder interface {
	// Incarnation names the folder that stands there now, if one does.
	Incarnation() (name string, exists bool, err error)
	// Create makes the folder, unless it exists.
	Create() error
}

// A DB is the ledger of one folder, in SQLite or PostgreSQL. It only reads:
// changes go through a [Writer]. It is safe for concurrent use.
type DB struct {
	config  Config
	dialect dialect
	pool    *sql.DB // nil if the ledger does not exist and may not be created
	// outdated says that it has the first format, and may not be migrated.
	outdated bool
}

// A dialect is all that differs between the databases.
type dialect interface {
	// rebind turns this package's SQL into the database's own.
	rebind(query string) string
	// serialize makes tx wait for, and then exclude, others with the same key.
	serialize(ctx context.Context, tx *sql.Tx, key int64) error
	// lockWriter waits until conn may write, and calls waiting if that is not at once.
	lockWriter(ctx context.Context, conn *sql.Conn, config Config, waiting func()) (leave func(), err error)
	// tryLock takes a writer's identity, which works only if nobody alive has it.
	tryLock(ctx context.Context, conn *sql.Conn, writer WriterID) (bool, error)
	// unlock gives up an identity.
	unlock(ctx context.Context, conn *sql.Conn, writer WriterID) error
}

// Open opens a ledger, creating it if need be.
func Open(ctx context.Context, config Config) (*DB, error) {
	db := &DB{config: config}
	open := db.openSQLite
	if config.Temporary {
		open = db.openTemporary
	} else if config.Database != "" {
		open = db.openPostgres
	}
	if err := open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger of %s: %w", config.Destination, err), db.Close())
	}
	return db, nil
}

// Close closes the ledger. Its writers must have left.
func (db *DB) Close() error {
	if db.pool == nil {
		return nil
	}
	return db.pool.Close()
}

// current returns the rows of the folder that stands at the destination now.
// It is asked afresh for each read, so a long-lived DB notices a deletion.
func (db *DB) current(ctx context.Context, on querier) (_ scope, exists bool, err error) {
	if db.pool == nil {
		return scope{}, false, nil
	}
	incarnation, exists := "", true
	if db.config.Folder != nil {
		incarnation, exists, err = db.config.Folder.Incarnation()
	}
	return scope{ctx, on, db.dialect, numberFor(db.config.Destination, incarnation), db.outdated}, exists, err
}

// numberFor derives a row key or a lock key from names.
func numberFor(names ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

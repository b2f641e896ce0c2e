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

// formatVersion covers the tables below, the spelling of what they hold, and
// the manifests that a writer leaves among its staged files.
const formatVersion = 1

// schema serves both databases. Names are bytes, since they need not be UTF-8,
// and both indexes follow the order in which files are listed, so that writing
// touches the same few pages however large the ledger grows.
const schema = `
create table sluice_ledger_format (version bigint not null);
create table sluice_ledger_destinations (
	destination bigint primary key,
	url         bytea  not null,
	used_at     bigint not null,
	settings    bytea
);
create table sluice_ledger_files (
	destination bigint not null,
	id          bytea  not null,
	state       text   not null,
	version     bytea  not null,
	path        bytea  not null,
	size        bigint not null,
	modified_at bigint not null,
	hash        text   not null,
	row_count   bigint not null,
	error       bytea  not null,
	recorded_at bigint not null,
	copy_path   bytea  not null,
	copy_size   bigint not null,
	held        bytea  not null,
	archivals   bigint not null,
	slot        bytea  not null,
	primary key (destination, id)
) {clustered};
create index sluice_ledger_slots on sluice_ledger_files (destination, slot);
create table sluice_ledger_writers (
	destination bigint not null,
	writer      bigint not null,
	primary key (destination, writer)
) {clustered};
create table sluice_ledger_claims (
	destination bigint not null,
	writer      bigint not null,
	id          bytea  not null,
	path        bytea  not null,
	primary key (destination, writer, id)
) {clustered}`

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
}

// A dialect is all that differs between the databases.
type dialect interface {
	// spell turns this package's SQL into the database's own.
	spell(query string) string
	// serialize makes tx wait for, and then exclude, others with the same key.
	serialize(ctx context.Context, tx *sql.Tx, key int64) error
	// admit waits until conn may write, and calls waiting if that is not at once.
	admit(ctx context.Context, conn *sql.Conn, config Config, waiting func()) (leave func(), err error)
	// seize takes a writer's identity, which works only if nobody alive has it.
	seize(ctx context.Context, conn *sql.Conn, writer WriterID) (bool, error)
	// yield gives up an identity.
	yield(ctx context.Context, conn *sql.Conn, writer WriterID) error
}

// Open opens a ledger, creating it if need be.
func Open(ctx context.Context, config Config) (*DB, error) {
	db := &DB{config: config}
	open := db.openSQLite
	if config.Database != "" {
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

// prepare checks the ledger's format, after creating its tables if they are missing.
func (db *DB) prepare(ctx context.Context) error {
	exists, err := db.checkFormat(ctx, db.pool)
	if err != nil || exists {
		return err
	}
	if db.config.ReadOnly {
		err := db.Close()
		db.pool = nil
		return err
	}
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	if err := db.dialect.serialize(ctx, tx, numberFor("schema")); err != nil {
		return err
	}
	if exists, err := db.checkFormat(ctx, tx); err != nil || exists {
		return err
	}
	create := fmt.Sprintf("%s; insert into sluice_ledger_format values (%d)", schema, formatVersion)
	if _, err := tx.ExecContext(ctx, db.dialect.spell(create)); err != nil {
		return err
	}
	return tx.Commit()
}

func (db *DB) checkFormat(ctx context.Context, on querier) (exists bool, err error) {
	var tables, version int
	count := db.dialect.spell("select count(*) from {tables} = 'sluice_ledger_format'")
	if err := on.QueryRowContext(ctx, count).Scan(&tables); err != nil || tables == 0 {
		return false, err
	}
	if err := on.QueryRowContext(ctx, "select version from sluice_ledger_format").Scan(&version); err != nil {
		return true, err
	}
	if version > formatVersion {
		return true, fmt.Errorf("a newer sluice wrote it (format %d, and this one reads up to %d); upgrade sluice", version, formatVersion)
	}
	return true, nil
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
	return scope{ctx, on, db.dialect, numberFor(db.config.Destination, incarnation)}, exists, err
}

// numberFor derives a row key or a lock key from names.
func numberFor(names ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

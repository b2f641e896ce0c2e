// Package catalog keeps the service's datastores, shares, transfers, runs and
// tokens, in SQLite or PostgreSQL. It holds no ledger: what has been delivered
// is known to each destination, and outlasts everything here.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"example.com/sluice/internal/ledger/sqltext"
)

const (
	// schema keeps our tables, and River's, apart from those of whoever else
	// uses the PostgreSQL database.
	schema = "sluice_service"
	// connections is the size of each pool. Transactions are short, so a few
	// serve many jobs, and a dozen processes fit PostgreSQL's default limit.
	connections = 4
)

// ErrNotFound means that there is no record with the given ID.
var ErrNotFound = errors.New("not found")

// A Querier is [Catalog.Reader] or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// A Catalog is an open database. It is safe for concurrent use.
type Catalog struct {
	// Readers have their own pool, so that they never queue behind a writer.
	reader, writer *sql.DB
	// listener is nil for SQLite.
	listener *pgxpool.Pool
}

// Open opens the PostgreSQL database at postgresURL, or without one an SQLite
// file in folder, and brings its tables up to date.
func Open(ctx context.Context, folder, postgresURL string) (*Catalog, error) {
	c := &Catalog{}
	var err error
	if postgresURL == "" {
		err = c.openSQLite(folder)
	} else {
		err = c.openPostgres(ctx, postgresURL)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the catalog: %w", err)
	}
	if err := c.migrate(ctx, folder); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the catalog: %w", err), c.Close())
	}
	return c, nil
}

func (c *Catalog) openSQLite(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(folder, "catalog.db"))
	if err != nil {
		return err
	}
	source := sqltext.SQLiteURL(path, "_pragma=busy_timeout(30000)")
	c.writer, err = openCaching(source +
		"&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)")
	if err != nil {
		return err
	}
	c.writer.SetMaxOpenConns(1) // SQLite has one writer, and River's driver counts on it
	c.reader, err = openCaching(source + "&_pragma=query_only(on)")
	if err != nil {
		return err
	}
	limitPool(c.reader)
	return nil
}

func (c *Catalog) openPostgres(ctx context.Context, rawURL string) error {
	if !strings.HasPrefix(rawURL, "postgres://") && !strings.HasPrefix(rawURL, "postgresql://") {
		return errors.New("the database must be a postgres:// URL; leave it out to use SQLite")
	}
	config, err := pgxpool.ParseConfig(rawURL)
	if err != nil {
		// The parser's message quotes the URL, and cannot always find its password.
		return errors.New("the database URL is malformed; write postgres://USER:PASSWORD@HOST:PORT/NAME, with odd characters percent-encoded")
	}
	config.ConnConfig.RuntimeParams["search_path"] = schema
	// A machine that vanishes inside a transaction must not keep its row locks.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "30s"
	config.MaxConns = 1
	if c.listener, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	c.reader, c.writer = stdlib.OpenDB(*config.ConnConfig), stdlib.OpenDB(*config.ConnConfig)
	limitPool(c.reader)
	limitPool(c.writer)
	return nil
}

func limitPool(pool *sql.DB) {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
}

// Shared reports whether other machines may be using the catalog too.
func (c *Catalog) Shared() bool { return c.listener != nil }

// Reader returns a Querier for reads outside a transaction.
func (c *Catalog) Reader() Querier { return c.reader }

// Write runs change in a transaction, and commits it unless change fails.
func (c *Catalog) Write(ctx context.Context, change func(tx *sql.Tx) error) error {
	tx, err := c.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Driver returns River's view of the database. Its transactions are those of
// [Catalog.Write], so a job and the record that calls for it commit together.
func (c *Catalog) Driver() riverdriver.Driver[*sql.Tx] {
	if c.Shared() {
		return riverdatabasesql.NewWithPgxListener(c.writer, c.listener)
	}
	return riversqlite.New(c.writer)
}

// Ping checks that the database answers.
func (c *Catalog) Ping(ctx context.Context) error { return c.reader.PingContext(ctx) }

// Close closes the database.
func (c *Catalog) Close() error {
	if c.Shared() {
		c.listener.Close()
	}
	return errors.Join(c.reader.Close(), c.writer.Close())
}

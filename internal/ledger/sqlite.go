package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"example.com/sluice/internal/ledger/sqltext"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/wait"
)

// lockPoll is how often a waiting run tries a lock again.
const lockPoll = 50 * time.Millisecond

// sqlite keeps each destination in a file of its own, so that runs into
// different folders never wait for each other. A file lock admits one writer.
type sqlite struct{ path string }

func (db *DB) openSQLite(ctx context.Context) error {
	if db.config.State == "" {
		return remedy.Errorf("no state folder is set; give one with %v", remedy.Option("state"))
	}
	path, err := filepath.Abs(filepath.Join(db.config.State, "ledgers", fmt.Sprintf("%016x.sqlite", numberFor(db.config.Destination))))
	if err != nil {
		return err
	}
	db.dialect = sqlite{path}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {"busy_timeout(60000)", "synchronous(full)"}}
	if db.config.ReadOnly {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		options.Add("_pragma", "query_only(true)")
	}
	if db.pool, err = sql.Open("sqlite", sqltext.SQLiteURL(path, options.Encode())); err != nil {
		return err
	}
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetMaxOpenConns(maxConnections)
	if !db.config.ReadOnly {
		err = setUpSQLite(ctx, db.pool, path)
	}
	if err == nil {
		err = db.prepare(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// openTemporary opens SQLite's nameless database, which lasts as long as its one connection.
func (db *DB) openTemporary(ctx context.Context) (err error) {
	db.dialect = sqlite{}
	if db.pool, err = sql.Open("sqlite", ""); err != nil {
		return err
	}
	db.pool.SetMaxOpenConns(1)
	return db.prepare(ctx)
}

// setUpSQLite gives a new file its lasting settings. It takes a lock because
// SQLite does not wait for one when it changes the journal mode.
func setUpSQLite(ctx context.Context, pool *sql.DB, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".setup")
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	_, err := pool.ExecContext(ctx, "pragma page_size = 16384; pragma journal_mode = wal")
	return err
}

func (sqlite) rebind(query string) string {
	if !strings.Contains(query, "{") {
		return query
	}
	return strings.NewReplacer(
		"{clustered}", "without rowid",
		"{tables}", "sqlite_schema where name",
		"{id holds ?}", "instr(id, ?) > 0",
	).Replace(query)
}

// serialize has nothing to do: every transaction begins by locking the file.
func (sqlite) serialize(context.Context, *sql.Tx, int64) error { return nil }

func (s sqlite) lockWriter(ctx context.Context, _ *sql.Conn, _ Config, waiting func()) (func(), error) {
	if s.path == "" {
		return func() {}, nil
	}
	return LockFile(ctx, s.path+".lock", waiting)
}

// LockFile waits until no other process holds the file at path, and calls
// waiting if that is not at once.
func LockFile(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	if err := pollLock(ctx, lock.TryLock, waiting); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// tryLock always works, since whoever holds the file lock is the only writer alive.
func (sqlite) tryLock(context.Context, *sql.Conn, WriterID) (bool, error) { return true, nil }

func (sqlite) unlock(context.Context, *sql.Conn, WriterID) error { return nil }

// pollLock calls try until it succeeds, and waiting after its first failure.
func pollLock(ctx context.Context, try func() (bool, error), waiting func()) error {
	for began, first := time.Now(), true; ; first = false {
		if ok, err := try(); ok || err != nil {
			return err
		}
		if first {
			waiting()
		}
		wait.Report(ctx, wait.Obstacle{What: "another run that is writing to the destination", Since: began})
		if !wait.For(ctx, lockPoll) {
			return context.Cause(ctx)
		}
	}
}

//go:build cgo

package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	duck "github.com/duckdb/duckdb-go/v2"
	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/wait"
)

const (
	// catalog is the name under which the file is attached. The driver cannot
	// open every path by itself, and would name the catalog after the file, which
	// is ambiguous beside a schema of that name.
	catalog = "_sluice_destination"

	// Vacuuming may write every row of a load again, only to fill up row groups. A
	// little at each checkpoint is enough to reclaim deleted rows in time.
	settings = "?autoinstall_known_extensions=false&autoload_known_extensions=false&max_vacuum_tasks=1"

	// storageVersion lets every DuckDB 1.x open a new file.
	storageVersion = "v1.0.0"
)

// An instance is a file that this process holds. The operating system's lock
// does not keep a process from itself, so all users of a file must share one.
type instance struct {
	path     string
	file     fs.FileInfo
	readOnly bool
	// storesFSST says that the file's storage version is before 1.3. Later ones refuse that compression.
	storesFSST bool
	users      int
	pool       *sql.DB
	writer     wait.Gate
	// turn is the latest to have entered writer.
	turn atomic.Pointer[turn]
	feed feed
	// checkpointsEarly says that a commit has left DuckDB set to make a checkpoint at each.
	checkpointsEarly bool
	// memory is the limit in force, and maxMemory the default.
	memoryMu          sync.Mutex
	memory, maxMemory int64
}

var (
	instancesMu sync.Mutex
	instances   = map[*instance]bool{}
	// refusals has the files that were found held just now. Finding out takes a new
	// instance, so the many runs that may be waiting for one file share the answer.
	refusals = map[attachment]refusal{}
)

type attachment struct {
	path     string
	readOnly bool
}

type refusal struct {
	err   error
	until time.Time
}

var errHeld = errors.New("held by a reader in this process")

// Open opens or creates a file, and holds it until its last user closes it.
func Open(ctx context.Context, config Config) (dialect.Database, error) {
	began := time.Now()
	for attempt := 0; ; attempt++ {
		shared, err := acquire(ctx, config)
		if err == nil {
			return &database{instance: shared}, nil
		}
		if !isHeld(err) {
			return nil, err
		}
		if time.Since(began) > config.Patience {
			return nil, fmt.Errorf("still in use after %s; close the other program and run again: %w", config.Patience, err)
		}
		if attempt == 0 && config.Waiting != nil {
			config.Waiting()
		}
		wait.Report(ctx, wait.Obstacle{What: "another program to close " + config.Path, Since: began})
		if !wait.For(ctx, min(20*time.Millisecond<<min(attempt, 8), 500*time.Millisecond)) {
			return nil, context.Cause(ctx)
		}
	}
}

func isHeld(err error) bool {
	text := err.Error()
	return errors.Is(err, errHeld) || strings.Contains(text, "Could not set lock") ||
		strings.Contains(text, "being used by another process") // Windows
}

func acquire(ctx context.Context, config Config) (*instance, error) {
	instancesMu.Lock()
	defer instancesMu.Unlock()
	path, err := filepath.Abs(config.Path)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil && (config.ReadOnly || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	for shared := range instances {
		if os.SameFile(shared.file, file) {
			if shared.readOnly && !config.ReadOnly {
				return nil, errHeld
			}
			shared.users++
			return shared, nil
		}
	}
	maps.DeleteFunc(refusals, func(_ attachment, r refusal) bool { return time.Now().After(r.until) })
	if recent, ok := refusals[attachment{path, config.ReadOnly}]; ok {
		return nil, recent.err
	}
	connector, err := duck.NewConnector(settings+threads(), func(conn driver.ExecerContext) error {
		_, _ = conn.ExecContext(context.Background(), "USE "+catalog, nil) // the first connection comes before the catalog
		return nil
	})
	if err != nil {
		return nil, err
	}
	shared := &instance{path: path, readOnly: config.ReadOnly, users: 1, pool: sql.OpenDB(connector), writer: wait.NewGate()}
	if err := shared.attach(ctx, path, file == nil); err != nil {
		if isHeld(err) {
			refusals[attachment{path, config.ReadOnly}] = refusal{err, time.Now().Add(wait.ReportInterval)}
		}
		return nil, errors.Join(err, shared.pool.Close())
	}
	instances[shared] = true
	return shared, nil
}

// threads keeps DuckDB to the calling thread where cores are few. An insert in
// order is one task, and a caller that has not got that task spins until it is done.
func threads() string {
	if runtime.GOMAXPROCS(0) < 4 {
		return "&threads=1"
	}
	return ""
}

func (in *instance) attach(ctx context.Context, path string, isNew bool) error {
	conn, err := in.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var limit string
	if err := conn.QueryRowContext(ctx, "SELECT current_setting('memory_limit')").Scan(&limit); err != nil {
		return err
	}
	size, err := humanize.ParseBytes(limit)
	if in.maxMemory = int64(size); err != nil {
		return err
	}
	in.allow(conn, minMemory)
	options := "TYPE duckdb"
	if in.readOnly {
		options += ", READ_ONLY"
	}
	if isNew {
		options += ", STORAGE_VERSION " + literal(storageVersion)
		if err := create(ctx, conn, path, options); err != nil {
			return err
		}
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("SET temp_directory = %s; ATTACH %s AS %s (%s); USE %[3]s",
		literal(path+".tmp"), literal(path), catalog, options))
	if err != nil {
		return err
	}
	if in.file, err = os.Stat(path); err != nil {
		return err
	}
	err = conn.QueryRowContext(ctx, `SELECT count(*) > 0 FROM duckdb_databases()
		WHERE database_name = ? AND regexp_matches(tags['storage_version'], '^v(0|1\.[012])\.')`, catalog).Scan(&in.storesFSST)
	if err != nil {
		return err
	}
	return in.feed.register(conn)
}

// create makes an empty database appear whole, since DuckDB can never open one
// whose creation was cut short. Where it cannot, ATTACH creates the file in place.
func create(ctx context.Context, conn *sql.Conn, path, options string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if _, err := os.Stat(path + ".wal"); err == nil {
		return nil // the log of a deleted database, which only DuckDB's own creation discards
	}
	draft := path + "." + rand.Text()[:8] + ".new"
	defer os.Remove(draft)
	_, err := conn.ExecContext(ctx, fmt.Sprintf("ATTACH %s AS draft (%s); DETACH draft", literal(draft), options))
	_ = os.Link(draft, path) // another process may have won, or the file system has no links
	return err
}

func (in *instance) release() error {
	instancesMu.Lock()
	defer instancesMu.Unlock()
	if in.users--; in.users > 0 {
		return nil
	}
	delete(instances, in)
	if !in.readOnly {
		_ = setLimit(in.pool, in.maxMemory) // for the last checkpoint, without which the log is replayed
	}
	return in.pool.Close()
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

package sql

import (
	"context"
	"fmt"
	"sync"

	stores "example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/invalid"
)

// An Opener connects to one kind of database. Where is its file or its URL.
type Opener func(ctx context.Context, where string, config Config) (dialect.Database, error)

var openers = map[string]Opener{}

// Link makes a dialect available. Only an init function may call it.
func Link(driver string, open Opener) { openers[driver] = open }

// A sharing is a database that the tables of one run have open, so that a thousand
// of them need no more connections than one.
type sharing struct {
	url, runID string
	readOnly   bool
}

var shared = struct {
	sync.Mutex
	open map[sharing]*database
}{open: map[sharing]*database{}}

// share is connect for a table of a run. The database is let go of by release.
func share(ctx context.Context, config Config) (*database, error) {
	key := sharing{config.URL, config.RunID, config.ReadOnly}
	join := func(fresh *database) *database {
		shared.Lock()
		defer shared.Unlock()
		db := shared.open[key]
		if db == nil && fresh != nil {
			db, shared.open[key], fresh.sharing = fresh, fresh, key
		}
		if db != nil {
			db.users++
		}
		return db
	}
	if db := join(nil); db != nil {
		return db, nil
	}
	fresh, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	db := join(fresh)
	if db != fresh {
		_ = fresh.Close() // it was never used
	}
	return db, nil
}

func (db *database) release() error {
	shared.Lock()
	db.users--
	last := db.users == 0
	if last {
		delete(shared.open, db.sharing)
	}
	shared.Unlock()
	if !last {
		return nil
	}
	return db.Close()
}

func connect(ctx context.Context, config Config) (*database, error) {
	kind, where := dest.Find(config.URL)
	if kind.Home == dest.InFolder || where == "" {
		return nil, invalid.Fieldf("url", "not a database; give %s", dest.Forms())
	}
	open := openers[kind.Driver]
	if open == nil {
		return nil, stores.NotLinked(kind.Label, kind.Driver)
	}
	db := &database{label: kind.Label, ledgers: map[string]*dialect.Table{}}
	if kind.Home == dest.InFile {
		db.label = where
	}
	var err error
	if db.Database, err = open(ctx, where, config); err != nil {
		return nil, fmt.Errorf("%s: %w", db.label, err)
	}
	db.traits = db.Traits()
	return db, nil
}

// LocalPath returns the file of an embedded database.
func LocalPath(url string) (path string, embedded bool) {
	kind, path := dest.Find(url)
	return path, kind.Home == dest.InFile
}

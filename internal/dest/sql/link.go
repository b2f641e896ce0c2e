package sql

import (
	"context"
	"fmt"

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

func connect(ctx context.Context, config Config) (*database, error) {
	kind, where := dest.Find(config.URL)
	if kind.Home == dest.InFolder || where == "" {
		return nil, invalid.Fieldf("url", "not a database; give %s", dest.Forms())
	}
	open := openers[kind.Driver]
	if open == nil {
		return nil, stores.NotLinked(kind.Label, kind.Driver)
	}
	db := &database{label: kind.Label}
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

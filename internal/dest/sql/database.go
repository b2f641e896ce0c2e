package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/duckdb"
	"example.com/sluice/internal/dest/sql/mysql"
	"example.com/sluice/internal/dest/sql/postgres"
	"example.com/sluice/internal/dest/sql/sqlite"
	"example.com/sluice/internal/invalid"
)

// patience is how long to wait for another program to let go of a database file.
// It outlasts a query or a usual load, but not a shell that was left open.
const patience = 2 * time.Minute

// A database is an open one of any kind.
type database struct {
	dialect.Database
	traits dialect.Traits
	// label names it in errors, and holds no secret.
	label string
}

func connect(ctx context.Context, config Config) (*database, error) {
	kind, path := engineOf(config.URL)
	db := &database{label: path}
	var err error
	switch password := config.Credentials["password"]; {
	case kind == enginePostgres:
		_, rest, _ := strings.Cut(config.URL, ":")
		db.label = "PostgreSQL"
		db.Database, err = postgres.Open("postgres:"+rest, password)
	case kind == engineMySQL:
		db.label = "MySQL"
		db.Database, err = mysql.Open(ctx, config.URL, password)
	case path == "":
		return nil, invalid.Fieldf("url", "not a database; give FILE.duckdb, FILE.sqlite, postgres://… or mysql://…")
	case kind == engineSQLite:
		db.Database, err = sqlite.Open(path, config.ReadOnly)
	default:
		db.Database, err = duckdb.Open(ctx, duckdb.Config{Path: path, ReadOnly: config.ReadOnly, Patience: patience, Waiting: func() {
			if config.Note != nil {
				config.Note(fmt.Sprintf("another program has %s open; waiting up to %.0f minutes for it", path, patience.Minutes()))
			}
		}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.label, err)
	}
	db.traits = db.Traits()
	return db, nil
}

// shorten returns a name within the database's limit. Long names stay distinct.
func (db *database) shorten(name string) string {
	if db.traits.MaxName == 0 || len(name) <= db.traits.MaxName {
		return name
	}
	suffix := fmt.Sprintf("_%08x", uint32(xxh3.HashString(name)))
	return strings.ToValidUTF8(name[:db.traits.MaxName-len(suffix)], "") + suffix
}

// columnName returns the name for a file's column in a table. It leaves out what
// some database refuses even between quotes, so that all of them agree.
func (db *database) columnName(name string) string {
	if slices.Contains(db.traits.Reserved, name) {
		return name + "_"
	}
	return db.shorten(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == utf8.RuneError || r > 0xffff && db.traits.Quote == "`":
			return '_'
		}
		return r
	}, strings.TrimSpace(name)))
}

// define returns a column of a type that sluice chooses.
func (db *database) define(name string, t column.Type) dialect.Column {
	return dialect.Column{Name: name, Type: t, Declared: db.TypeName(t)}
}

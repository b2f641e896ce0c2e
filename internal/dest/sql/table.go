// Package sql loads files into a table of a database, each exactly once.
//
// Every change is one transaction under the table's lock, which holds the rows,
// their ledger entries (_sluice_files) and what is remembered of the table
// (_sluice_tables). A Sink keeps nothing else that matters, so any number may
// work on one table, and any may be killed.
//
// Files are read and converted outside the lock, against the columns as they were
// last seen. Under it each file is claimed, and read again only if the columns
// have come out otherwise. See commit.go for the steps.
package sql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/wait"
)

// Config says which table to open.
type Config struct {
	URL string
	// Credentials may hold a "password".
	Credentials map[string]string
	// Table is NAME or SCHEMA.NAME.
	Table   string
	Options Options
	// RunID is the same for all the Sinks of one run.
	RunID string
	// ReadOnly creates nothing. A database or ledger that is not there is empty.
	ReadOnly bool
	// Note, if set, hears that Open is waiting for another program.
	Note func(string)
}

// A Sink is one table.
type Sink struct {
	db      *database // nil if a read-only sink has nothing to read
	name    dialect.Name
	options Options
	rules   schema.Rules
	runID   string

	// streamAbove is the size from which files are streamed.
	streamAbove int64

	readOnly  bool
	hasLedger atomic.Bool
	hasKeys   bool // guarded by writing
	// openedAt is the table's revision when the Sink was opened.
	openedAt int64
	// latest is what files are read against before the lock is taken.
	latest atomic.Pointer[view]
	// writing keeps this Sink's writers from each taking a connection to wait on.
	writing    wait.Gate
	recordings recordings
}

// A view is what it takes to read a file for a table.
type view struct {
	schema   schema.Schema
	rules    schema.Rules
	revision int64
}

// Open connects to a table, which need not exist yet.
func Open(ctx context.Context, config Config) (dest.Sink, error) {
	if err := config.Options.Validate(); err != nil {
		return nil, err
	}
	s := &Sink{
		options: config.Options, runID: cmp.Or(config.RunID, rand.Text()), readOnly: config.ReadOnly, streamAbove: largeFile,
		writing: wait.NewGate(), recordings: recordings{turn: wait.NewGate()},
	}
	s.rules, _ = config.Options.Rules() // Validate has passed them
	var err error
	if s.db, err = connect(ctx, config); config.ReadOnly && errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	s.rules.NoNUL, s.rules.Name = s.db.traits.NoNUL, s.db.columnName
	if err := s.look(ctx, config.Table); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// look finds the table, and clears its ledger if it has been dropped.
func (s *Sink) look(ctx context.Context, table string) error {
	var dropped bool
	err := s.db.use(ctx, func(c *session) (err error) {
		if s.name, err = c.resolve(table); err != nil {
			return err
		}
		live, err := s.readLive(c)
		if err != nil {
			return err
		}
		if dropped, err = c.wasDropped(live); dropped || err != nil || s.readOnly {
			return err
		}
		s.openedAt = live.Revision
		c.reconcile(live)
		v, err := s.viewOf(live)
		s.latest.Store(v)
		return err
	})
	switch {
	case !dropped || err != nil:
		return err
	case s.readOnly:
		err, s.db = s.db.Close(), nil
		return err
	}
	s.latest.Store(&view{rules: s.rules})
	return s.write(ctx, func(t *txn) error {
		s.openedAt = t.live.Revision
		return nil
	})
}

// viewOf applies the Sink's options to the columns of a target.
func (s *Sink) viewOf(t *target) (*view, error) {
	v := &view{rules: s.rules, revision: t.Revision}
	v.rules.Fixed = t.Fixed
	var err error
	v.schema, err = t.Schema.Choose(v.rules)
	return v, invalid.Under("type", err)
}

// resolve finds the table that the user means. Where case matters, Orders is the
// table orders if only that exists, as it is to PostgreSQL without quotes.
func (c *session) resolve(table string) (dialect.Name, error) {
	bare := quotedPart.ReplaceAllString(table, "$1$2")
	typed, err := c.qualify(bare)
	if err != nil || c.traits.FoldsCase || bare != table || bare == strings.ToLower(bare) {
		return typed, err
	}
	if found, err := c.describe(typed); found != nil || err != nil {
		return typed, err
	}
	lower, err := c.qualify(strings.ToLower(bare))
	if err != nil {
		return typed, err
	}
	if found, err := c.describe(lower); found == nil {
		return typed, err
	}
	return lower, nil
}

// quotedPart is a schema or a table in SQL's quotes, with the dot before it.
var quotedPart = regexp.MustCompile("(^|\\.)[\"`]([^\"`.]+)[\"`]")

// qualify gives a table's name its schema.
func (c *session) qualify(table string) (name dialect.Name, err error) {
	name.Table = table
	if before, after, qualified := strings.Cut(table, "."); qualified && !c.traits.NoSchemas {
		if name = (dialect.Name{Schema: before, Table: after}); before == "" || strings.Contains(after, ".") {
			return name, invalid.Fieldf("table", "%q is not NAME or SCHEMA.NAME", table)
		}
	}
	switch {
	case name.Table == "" || Escape(table) != table:
		return name, invalid.Fieldf("table", "%q is not a name for a table", table)
	case strings.HasPrefix(strings.ToLower(name.Table), ownPrefix):
		return name, invalid.Fieldf("table", "names that begin with %s are sluice's own; choose another", ownPrefix)
	case c.shorten(name.Table) != name.Table || c.shorten(name.Schema) != name.Schema:
		return name, invalid.Fieldf("table", "this database allows a name %d bytes; choose a shorter one", c.traits.MaxName)
	case name.Schema == "":
		name.Schema, err = c.Schema(c.ctx, c.conn, name.Table)
	}
	return name, err
}

// beside returns the name of another table in the same schema.
func (s *Sink) beside(table string) dialect.Name {
	return dialect.Name{Schema: s.name.Schema, Table: s.db.shorten(table)}
}

// Close lets go of the database.
func (s *Sink) Close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

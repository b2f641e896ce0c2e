// Package sql is the [load.Table] of a database. Each of its subpackages supplies
// what is particular to one kind.
//
// An update is one transaction under the table's lock, which holds the rows, their
// ledger entries (_sluice_files) and the loader's state (_sluice_tables).
package sql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"sync/atomic"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// Config says which table to open.
type Config struct {
	URL string
	// Credentials may hold a "password".
	Credentials map[string]string
	// Table is NAME or SCHEMA.NAME.
	Table string
	// Under ReadOnly, a database or ledger that is not there is empty.
	load.Config
	// Note, if set, hears that Open is waiting for another program.
	Note func(string)
}

// A Table is one table of a database.
type Table struct {
	db   *database // nil if it is read-only and there is nothing to read
	name dialect.Name
	// key is its name in sluice's own tables.
	key  string
	mode string

	// prepared says that sluice's own tables are ready for an update.
	prepared bool
	// written is set while this run alone has merged rows into the table.
	written *writtenKeys
	closed  atomic.Bool
}

// Open returns the loader of a table, which need not exist yet.
func Open(ctx context.Context, config Config) (*load.Loader, error) {
	if err := config.Options.Validate(); err != nil {
		return nil, err
	}
	config.RunID = cmp.Or(config.RunID, rand.Text())
	t := &Table{name: dialect.Name{Table: config.Table}, mode: config.Options.Mode}
	var err error
	if t.db, err = share(ctx, config); config.ReadOnly && errors.Is(err, fs.ErrNotExist) {
		return load.New(ctx, t, config.Config)
	} else if err != nil {
		return nil, err
	}
	if err := t.find(ctx, config); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return load.New(ctx, t, config.Config)
}

// find resolves the table's name. A table that was renamed takes its ledger along.
func (t *Table) find(ctx context.Context, config Config) error {
	var former string
	err := t.db.use(ctx, func(c *session) (err error) {
		if t.name, err = c.resolve(config.Table); err != nil {
			return err
		}
		t.key = c.keyOf(t.name)
		former, err = t.livePart(c).formerKey()
		return err
	})
	switch {
	case former == "" || err != nil:
		return err
	case config.ReadOnly:
		t.key = former
		return nil
	}
	return t.update(ctx, (*part).takeOverLedger)
}

// Traits implements [load.Table].
func (t *Table) Traits() load.Traits {
	if t.db == nil {
		return load.Traits{Name: t.name.Table}
	}
	return load.Traits{
		Name: t.name.Table, ColumnName: t.db.columnName, Holds: t.db.holdsAs, MaxID: maxID,
		RowGroup: t.db.traits.RowGroup, NoNUL: t.db.traits.NoNUL, AlterCommits: t.db.traits.DDLCommits,
	}
}

// Read implements [load.Table].
func (t *Table) Read(ctx context.Context, work func(load.Reader) error) error {
	if t.db == nil {
		return work(absent{})
	}
	return t.db.use(ctx, func(c *session) error { return work(t.livePart(c)) })
}

// Update implements [load.Table].
func (t *Table) Update(ctx context.Context, work func(load.Tx) error) error {
	return t.update(ctx, func(p *part) error {
		if err := work(p); err != nil {
			return err
		}
		return p.saveWinners()
	})
}

func (t *Table) update(ctx context.Context, work func(*part) error) error {
	return t.db.use(ctx, func(c *session) error {
		if !t.prepared {
			if err := t.livePart(c).prepareLedger(); err != nil {
				return err
			}
			t.prepared = true
		}
		return c.transact(dialect.Name{Schema: t.name.Schema, Table: t.key}, func() error { return work(t.livePart(c)) })
	})
}

// Close lets go of the database.
func (t *Table) Close() error {
	if t.db == nil || t.closed.Swap(true) {
		return nil
	}
	return t.db.release()
}

// absent is a table in a database that does not exist.
type absent struct{}

func (absent) Snapshot() (load.Snapshot, error)                { return load.Snapshot{}, nil }
func (absent) Get([]string) (map[string]ledger.Entry, error)   { return nil, nil }
func (absent) Page(ledger.Query, int) ([]ledger.Entry, error)  { return nil, nil }
func (absent) WithHash([]string, bool) ([]ledger.Entry, error) { return nil, nil }
func (absent) Census([]string) ([]load.Count, error)           { return nil, nil }

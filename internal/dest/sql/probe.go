package sql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/scratch"
)

// Probed is what [Probe] found out about a database.
type Probed struct {
	// Server is its name and version, or "" for a file that does not exist yet.
	Server string
	// Tables are those that have a ledger.
	Tables []string
	// CannotWrite says why a table could not be made and filled.
	CannotWrite error
}

// Probe tries a database out, and leaves nothing behind. Its error is from
// connecting: store.ErrDenied for a refused login, and store.ErrNotFound for a
// database that the server does not have.
func Probe(ctx context.Context, url string, credentials map[string]string) (p Probed, err error) {
	if path, embedded := LocalPath(url); embedded && path != "" {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return Probed{CannotWrite: scratch.TryFolder(filepath.Dir(path))}, nil
		}
	}
	db, err := connect(ctx, Config{URL: url, Credentials: credentials})
	if err != nil {
		return p, err
	}
	defer db.Close()
	err = db.use(ctx, func(c *session) (err error) {
		if err := c.each(c.traits.Version, nil, []any{&p.Server}, func() {}); err != nil {
			return err
		}
		p.CannotWrite = c.tryWriting()
		p.Tables, err = c.tables()
		return err
	})
	return p, err
}

func (c *session) tryWriting() (err error) {
	name := dialect.Name{Table: ownPrefix + "check_" + strings.ToLower(rand.Text())}
	if name.Schema, err = c.Schema(c.ctx, c.conn, name.Table); err != nil {
		return err
	}
	columns := []dialect.Column{c.define("n", integerType)}
	return c.transact(name, func() error {
		if err := c.create(name, columns); err != nil {
			return err
		}
		err := c.insertRecords(name, columns, 1, func(int) []any { return []any{new(int64)} })
		return errors.Join(err, c.exec("DROP TABLE "+c.traits.Table(name)))
	})
}

// Tables returns the tables of a database that have a ledger.
func Tables(ctx context.Context, url string, credentials map[string]string) ([]string, error) {
	db, err := connect(ctx, Config{URL: url, Credentials: credentials, Config: load.Config{ReadOnly: true}})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer db.Close()
	var tables []string
	err = db.use(ctx, func(c *session) (err error) {
		tables, err = c.tables()
		return err
	})
	return tables, err
}

func (c *session) tables() (tables []string, err error) {
	usual, err := c.Schema(c.ctx, c.conn, stateTable)
	if err != nil {
		return nil, err
	}
	var schemas []string
	var name string
	if err := c.each(c.traits.Ledgers, []any{stateTable}, []any{&name}, func() { schemas = append(schemas, name) }); err != nil {
		return nil, err
	}
	for _, in := range schemas {
		query := fmt.Sprintf("SELECT table_name FROM %s ORDER BY 1", c.traits.Table(dialect.Name{Schema: in, Table: stateTable}))
		err := c.each(query, nil, []any{&name}, func() {
			switch {
			case strings.HasPrefix(name, ownPrefix):
			case in == usual:
				tables = append(tables, name)
			default:
				tables = append(tables, in+"."+name)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

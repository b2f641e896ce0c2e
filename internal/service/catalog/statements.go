package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// maxStatements is several times as many as we and River have.
const maxStatements = 256

// openCaching opens an SQLite database whose connections keep their statements, as
// PostgreSQL's driver does. Parsing one costs several times as much as running it.
func openCaching(source string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(cachingConnector{connector}), nil
}

type cachingConnector struct{ driver.Connector }

func (c cachingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &cachingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type cachingConn struct {
	sqliteConn
	// idle has the statements that are not in use, by their text.
	idle map[string]statement
}

func (c *cachingConn) take(ctx context.Context, query string) (statement, error) {
	if s, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return s, nil
	}
	s, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.(statement), nil
}

// putBack passes on the error of a statement's use, and keeps it only if there was none.
func (c *cachingConn) putBack(query string, s statement, err error) error {
	if err == nil && c.idle[query] == nil && len(c.idle) < maxStatements {
		c.idle[query] = s
	} else {
		_ = s.Close() // it can only repeat err
	}
	return err
}

func (c *cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	return result, c.putBack(query, s, err)
}

func (c *cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, c.putBack(query, s, err)
	}
	return cachedRows{rows, func() error { return c.putBack(query, s, rows.Close()) }}, nil
}

func (c *cachingConn) Close() (err error) {
	for _, s := range c.idle {
		err = errors.Join(err, s.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}

type cachedRows struct {
	driver.Rows
	close func() error
}

func (r cachedRows) Close() error { return r.close() }

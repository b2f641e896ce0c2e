package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	"example.com/sluice/internal/ledger/sqltext"
)

// postgres keeps all destinations in one set of tables. Writers work side by
// side, and each holds an advisory lock on its identity, which the server
// releases when the writer's connection ends for any reason.
type postgres struct{}

var connectPostgres = func(string) (*sql.DB, error) {
	return nil, errors.New("this program cannot keep ledgers in PostgreSQL")
}

// LinkPostgres says how to reach the server. Only an init function may call it.
func LinkPostgres(connect func(url string) (*sql.DB, error)) { connectPostgres = connect }

func (db *DB) openPostgres(ctx context.Context) (err error) {
	if db.pool, err = connectPostgres(db.config.Database); err != nil {
		return err
	}
	db.dialect = postgres{}
	db.pool.SetMaxOpenConns(maxConnections)
	return db.prepare(ctx)
}

func (postgres) rebind(query string) string {
	if strings.Contains(query, "{") {
		query = strings.NewReplacer(
			"{clustered}", "",
			"{tables}", "pg_class where pg_table_is_visible(oid) and relname",
			"{id holds ?}", "position(? in id) > 0",
		).Replace(query)
	}
	return sqltext.Numbered(query)
}

func (postgres) serialize(ctx context.Context, tx *sql.Tx, key int64) error {
	_, err := tx.ExecContext(ctx, "select pg_advisory_xact_lock($1)", key)
	return err
}

func (p postgres) lockWriter(ctx context.Context, conn *sql.Conn, config Config, waiting func()) (func(), error) {
	// Ending the session is the one way to release its locks that cannot fail.
	hangUp := func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }
	if config.Exclusive {
		sole := WriterID(numberFor("sole writer", config.Destination))
		if err := pollLock(ctx, func() (bool, error) { return p.tryLock(ctx, conn, sole) }, waiting); err != nil {
			hangUp()
			return nil, err
		}
	}
	return hangUp, nil
}

func (postgres) tryLock(ctx context.Context, conn *sql.Conn, writer WriterID) (ok bool, err error) {
	err = conn.QueryRowContext(ctx, "select pg_try_advisory_lock($1)", int64(writer)).Scan(&ok)
	return ok, err
}

func (postgres) unlock(ctx context.Context, conn *sql.Conn, writer WriterID) error {
	_, err := conn.ExecContext(ctx, "select pg_advisory_unlock($1)", int64(writer))
	return err
}

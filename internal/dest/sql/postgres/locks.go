package postgres

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/stdlib"
)

func (database) SessionID(_ context.Context, conn *sql.Conn) (id int64, err error) {
	err = conn.Raw(func(raw any) error {
		id = int64(raw.(*stdlib.Conn).Conn().PgConn().PID())
		return nil
	})
	return id, err
}

func (d database) AwaitedLock(ctx context.Context, session int64) (lock string, err error) {
	// Reading pg_locks briefly stalls the server's lock manager, so it is read only for a session that waits.
	err = d.pool.QueryRowContext(ctx, `
		SELECT coalesce('a lock on ' || relation::regclass::text, CASE locktype WHEN 'advisory' THEN 'another load of the table' ELSE 'another transaction' END)
		FROM pg_locks WHERE pid = $1 AND NOT granted
			AND EXISTS (SELECT FROM pg_stat_get_activity($1) WHERE wait_event_type = 'Lock')`, session).Scan(&lock)
	return lock, err
}

package mysql

import (
	"context"
	"database/sql"
	"errors"

	driver "github.com/go-sql-driver/mysql"
)

func (*database) SessionID(ctx context.Context, conn *sql.Conn) (id int64, err error) {
	err = conn.QueryRowContext(ctx, "SELECT connection_id()").Scan(&id)
	return id, err
}

// AwaitedLock does not see the locks of rows, which takes a right. Those time out.
func (d *database) AwaitedLock(ctx context.Context, session int64) (lock string, err error) {
	err = d.pool.QueryRowContext(ctx, `
		SELECT if(state = 'User lock', 'another load of the table', 'a lock on the table') FROM information_schema.processlist
		WHERE id = ? AND (state = 'User lock' OR state LIKE 'Waiting for % lock')`, session).Scan(&lock)
	return lock, err
}

func (*database) Locked(err error) bool {
	failure, ok := errors.AsType[*driver.MySQLError](err)
	return ok && failure.Number == 1205
}

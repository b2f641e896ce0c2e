package sql

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/wait"
)

// slowConnection is longer than it takes to connect to a server that is well.
const slowConnection = 2 * time.Second

// withConn calls work with a connection, and reports what either has to wait for.
func (db *database) withConn(ctx context.Context, work func(*session) error) error {
	server, isServer := db.Database.(dialect.LockWatcher)
	began, stop := time.Now(), func() {}
	if isServer {
		stop = wait.Meanwhile(ctx, slowConnection, func(ctx context.Context) {
			wait.Report(ctx, wait.Obstacle{What: "a connection to " + db.label, Since: began})
		})
	}
	conn, err := db.Pool().Conn(ctx)
	if stop(); err != nil {
		return err
	}
	defer conn.Close() // it fails only if the connection was given up
	if isServer && wait.HasListener(ctx) {
		if stop, err = db.watchLocks(ctx, server, conn); err != nil {
			return err
		}
		defer stop()
	}
	return work(&session{db, ctx, conn})
}

// watchLocks asks the server, over another connection, whether a slow one is waiting
// for a lock. Unlike a timeout, that leaves it to the listener how long to wait.
func (db *database) watchLocks(ctx context.Context, server dialect.LockWatcher, conn *sql.Conn) (stop func(), err error) {
	id, err := server.SessionID(ctx, conn)
	if err != nil {
		return nil, err
	}
	var since time.Time
	return wait.Meanwhile(ctx, wait.ReportInterval, func(ctx context.Context) {
		lock, err := server.AwaitedLock(ctx, id)
		if err != nil {
			since = time.Time{}
			return
		}
		since = cmp.Or(since, time.Now())
		wait.Report(ctx, wait.Obstacle{What: lock + " in " + db.label, Since: since})
	}), nil
}

// reportIfLocked reports an error that came of a lock.
func (db *database) reportIfLocked(ctx context.Context, err error, since time.Time) {
	if refuser, ok := db.Database.(dialect.LockRefuser); ok && refuser.Locked(err) {
		wait.Report(ctx, wait.Obstacle{What: "a lock in " + db.label, Since: since})
	}
}

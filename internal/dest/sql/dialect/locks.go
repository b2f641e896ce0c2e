package dialect

import (
	"context"
	"database/sql"
)

// A LockWatcher is a [Database] whose statements wait for locks in the server.
type LockWatcher interface {
	// SessionID returns the server's number for a connection.
	SessionID(ctx context.Context, conn *sql.Conn) (int64, error)
	// AwaitedLock describes the lock that a session is waiting for, or returns [sql.ErrNoRows].
	AwaitedLock(ctx context.Context, session int64) (string, error)
}

// A LockRefuser is a [Database] whose statements may fail for want of a lock.
type LockRefuser interface {
	// Locked reports whether that is the cause of a [Transient] error.
	Locked(err error) bool
}

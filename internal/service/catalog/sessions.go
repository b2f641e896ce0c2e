package catalog

import (
	"context"
	"database/sql"
	"time"
)

// PutSession stores a session, and deletes those that have expired.
func PutSession(ctx context.Context, tx *sql.Tx, hash, subject string, expiry time.Time) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, millis(Now())); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO sessions (hash, subject, expires_at) VALUES ($1, $2, $3)`, hash, subject, millis(expiry))
	return err
}

// SessionSubject returns whose session this is, or [ErrNotFound] once it has expired.
func SessionSubject(ctx context.Context, q Querier, hash string) (subject string, err error) {
	err = q.QueryRowContext(ctx, `SELECT subject FROM sessions WHERE hash = $1 AND expires_at > $2`, hash, millis(Now())).Scan(&subject)
	return subject, orNotFound(err)
}

// DeleteSession removes a session, if it is there.
func DeleteSession(ctx context.Context, tx *sql.Tx, hash string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, hash)
	return err
}

package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
)

// scrubVersion is the migration that takes the contents of files out of stored scans.
const scrubVersion = 3

func scrubScans(ctx context.Context, tx *sql.Tx) error {
	type stored struct {
		datastore     string
		folder        []byte
		latest, saved sql.NullString
	}
	all, err := collect(ctx, tx, `SELECT datastore_id, folder, latest, saved FROM scans`, nil,
		func(rows *sql.Rows, s *stored) error { return rows.Scan(&s.datastore, &s.folder, &s.latest, &s.saved) })
	if err != nil {
		return err
	}
	for _, s := range all {
		for _, doc := range []*sql.NullString{&s.latest, &s.saved} {
			if !doc.Valid {
				continue
			}
			var scan Scan
			if err := json.Unmarshal([]byte(doc.String), &scan); err != nil {
				return err
			}
			if doc.String, err = scan.encode(); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE scans SET latest = $1, saved = $2 WHERE datastore_id = $3 AND folder = $4`,
			s.latest, s.saved, s.datastore, s.folder)
		if err != nil {
			return err
		}
	}
	return nil
}

// dropOldPages rewrites the place where scans lie, since a database keeps what was
// overwritten until it needs the room.
func (c *Catalog) dropOldPages(ctx context.Context) error {
	statements := []string{`VACUUM`, `PRAGMA wal_checkpoint(TRUNCATE)`}
	if c.Shared() {
		statements = []string{`VACUUM FULL scans`}
	}
	for _, statement := range statements {
		if _, err := c.writer.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

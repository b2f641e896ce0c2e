package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/sluice/internal/scan"
)

// A Scan is what was in one folder of a datastore at one time.
type Scan struct {
	At     time.Time    `json:"at"`
	Result *scan.Result `json:"result"`
}

// encode leaves out the files' contents: any token may read a scan, and the catalog is not encrypted.
func (s Scan) encode() (string, error) {
	s.Result = s.Result.WithoutContents()
	doc, err := json.Marshal(s)
	return string(doc), err
}

// PutScan stores a folder's latest scan.
func PutScan(ctx context.Context, tx *sql.Tx, datastoreID, folder string, latest Scan) error {
	doc, err := latest.encode()
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO scans (datastore_id, folder, latest) VALUES ($1, $2, $3)
		ON CONFLICT (datastore_id, folder) DO UPDATE SET latest = excluded.latest`,
		datastoreID, folderKey(folder), doc)
	return err
}

// SaveScan makes a folder's latest scan the one that later ones are compared with.
func SaveScan(ctx context.Context, tx *sql.Tx, datastoreID, folder string) error {
	_, err := tx.ExecContext(ctx, `UPDATE scans SET saved = latest WHERE datastore_id = $1 AND folder = $2`, datastoreID, folderKey(folder))
	return err
}

// Scans returns a folder's latest scan, or [ErrNotFound], and its saved one, which may be zero.
func Scans(ctx context.Context, q Querier, datastoreID, folder string) (latest, saved Scan, err error) {
	var latestDoc, savedDoc []byte
	err = q.QueryRowContext(ctx, `SELECT latest, coalesce(saved, '{}') FROM scans WHERE datastore_id = $1 AND folder = $2`,
		datastoreID, folderKey(folder)).Scan(&latestDoc, &savedDoc)
	if err != nil {
		return latest, saved, fmt.Errorf("a scan of that folder: %w", orNotFound(err))
	}
	return latest, saved, errors.Join(json.Unmarshal(latestDoc, &latest), json.Unmarshal(savedDoc, &saved))
}

// folderKey spells a folder in one way, with or without its last slash.
func folderKey(folder string) []byte { return []byte(strings.TrimSuffix(folder, "/") + "/") }

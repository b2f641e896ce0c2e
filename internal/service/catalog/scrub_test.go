package catalog

import (
	"bytes"
	"database/sql"
	"os"
	"strings"
	"testing"
)

func TestOlderScansLoseTheirContents(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() (*Catalog, error)) {
		const doc = `{"at": "2026-01-01T00:00:00Z", "result": {"version": 1, "loose": [{"name": "a.csv", "sample": {
			"columns": [{"name": "ssn", "type": "text"}], "rows": [["SECRET"]], "notes": ["SECRET"], "problem": "SECRET"}}]}}`
		c, err := open()
		must(t, err)
		d := Datastore{Record: NewRecord()}
		must(t, c.Write(t.Context(), func(tx *sql.Tx) error {
			must(t, Datastores.Put(t.Context(), tx, d))
			_, err := tx.ExecContext(t.Context(), `INSERT INTO scans VALUES ($1, $2, $3, $3)`, d.ID, folderKey(""), doc)
			must(t, err)
			_, err = tx.ExecContext(t.Context(), `DELETE FROM goose_db_version WHERE version_id >= $1`, scrubVersion)
			return err
		}))
		must(t, c.Close())

		c, err = open()
		must(t, err)
		var stored string
		must(t, c.reader.QueryRowContext(t.Context(), `SELECT latest || saved FROM scans`).Scan(&stored))
		if strings.Contains(stored, "SECRET") || strings.Count(stored, `"ssn"`) != 2 {
			t.Errorf("the catalog holds %s", stored)
		}
		if !c.Shared() {
			var path string
			must(t, c.reader.QueryRowContext(t.Context(), `SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&path))
			for _, name := range []string{path, path + "-wal"} {
				if raw, _ := os.ReadFile(name); bytes.Contains(raw, []byte("SECRET")) {
					t.Errorf("%s still has the text", name)
				}
			}
		}
	})
}

// Package duckdb lets a transfer load a DuckDB file. Import it for that effect. It needs cgo.
package duckdb

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/duckdb"
	"example.com/sluice/transfer/driver/internal/database"
)

func init() { database.Link("duckdb", open) }

// patience is how long to wait for another program to let go of the file. It
// outlasts a query or a usual load, but not a shell that was left open.
const patience = 2 * time.Minute

func open(ctx context.Context, path string, config sql.Config) (dialect.Database, error) {
	return duckdb.Open(ctx, duckdb.Config{Path: path, ReadOnly: config.ReadOnly, Patience: patience, Waiting: func() {
		if config.Note != nil {
			config.Note(fmt.Sprintf("another program has %s open; waiting up to %.0f minutes for it", path, patience.Minutes()))
		}
	}})
}

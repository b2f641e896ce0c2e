// Package sqlite lets a transfer load an SQLite file. Import it for that effect.
package sqlite

import (
	"context"

	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/sqlite"
	"example.com/sluice/transfer/driver/internal/database"
)

func init() { database.Link("sqlite", open) }

func open(_ context.Context, path string, config sql.Config) (dialect.Database, error) {
	return sqlite.Open(path, config.ReadOnly)
}

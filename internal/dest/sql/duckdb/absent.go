//go:build !cgo

package duckdb

import (
	"context"
	"errors"

	"example.com/sluice/internal/dest/sql/dialect"
)

// Open says that this build has no DuckDB.
func Open(context.Context, Config) (dialect.Database, error) {
	return nil, errors.New("this build of sluice has no DuckDB, which needs cgo; build it with CGO_ENABLED=1, or load into SQLite, PostgreSQL or MySQL")
}

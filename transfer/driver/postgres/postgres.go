// Package postgres lets a transfer load PostgreSQL, or keep its state there. Import it for that effect.
package postgres

import (
	"context"
	"strings"

	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/postgres"
	_ "example.com/sluice/internal/ledger/postgres"
	"example.com/sluice/transfer/driver/internal/database"
)

func init() { database.Link("postgres", open) }

func open(_ context.Context, url string, config sql.Config) (dialect.Database, error) {
	_, rest, _ := strings.Cut(url, ":")
	return postgres.Open("postgres:"+rest, config.Credentials["password"])
}

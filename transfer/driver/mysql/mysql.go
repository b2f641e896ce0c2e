// Package mysql lets a transfer load MySQL or MariaDB. Import it for that effect.
package mysql

import (
	"context"

	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/mysql"
	"example.com/sluice/transfer/driver/internal/database"
)

func init() { database.Link("mysql", open) }

func open(ctx context.Context, url string, config sql.Config) (dialect.Database, error) {
	return mysql.Open(ctx, url, config.Credentials["password"])
}

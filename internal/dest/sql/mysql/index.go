package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
)

func (d *database) Index(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, columns []dialect.Column) error {
	var exists bool
	err := conn.QueryRowContext(ctx, `SELECT count(*) > 0 FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND index_name = ?`, table.Schema, table.Table, name).Scan(&exists)
	if exists || err != nil {
		return err
	}
	parts := make([]string, len(columns))
	for i, c := range columns {
		if parts[i] = d.traits.Name(c.Name); strings.HasPrefix(strings.ToLower(c.Declared), "long") {
			parts[i] += fmt.Sprintf("(%d)", min(191, 700/len(columns))) // an index holds 768 characters
		}
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", d.traits.Name(name), d.traits.Table(table), strings.Join(parts, ", ")))
	return err
}

func (d *database) IndexFiles(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, file dialect.Column) (dialect.Hint, error) {
	if !file.Bytewise {
		return dialect.Hint{}, nil // no search could use it
	}
	return dialect.Hint{}, tryAltering(ctx, conn, func() error { return d.Index(ctx, conn, table, name, []dialect.Column{file}) })
}

package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
)

// Index adds a suffix to a name that a renamed table has kept.
func (database) Index(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, columns []dialect.Column) error {
	var own, anywhere int
	err := conn.QueryRowContext(ctx, "SELECT coalesce(sum(tbl_name = ? COLLATE NOCASE), 0), count(*) FROM sqlite_schema WHERE type = 'index' AND name GLOB ?",
		table.Table, name+"*").Scan(&own, &anywhere)
	if own > 0 || err != nil {
		return err
	}
	if anywhere > 0 {
		name += "_" + strings.ToLower(rand.Text())
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", traits.Name(name), traits.Name(table.Table), traits.Names("", columns)))
	return err
}

func (d database) IndexFiles(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, file dialect.Column) (dialect.Hint, error) {
	return dialect.Hint{}, d.Index(ctx, conn, table, name, []dialect.Column{file})
}

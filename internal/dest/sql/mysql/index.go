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
	_, err = conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", d.traits.Name(name), d.traits.Table(table), d.indexParts(columns)))
	return err
}

// indexParts lists columns for an index, which holds 768 characters and only the start of long text.
func (d *database) indexParts(columns []dialect.Column) string {
	parts, room := make([]string, len(columns)), min(191, 700/len(columns))
	for i, c := range columns {
		declared, length := strings.ToLower(c.Declared), 0
		kind, size, _ := strings.Cut(declared, "(")
		if kind == "varchar" || kind == "char" || kind == "varbinary" || kind == "binary" {
			_, _ = fmt.Sscanf(size, "%d", &length) // the server spells it
		}
		switch parts[i] = d.traits.Name(c.Name); {
		case kind == "tinytext" || kind == "tinyblob":
			parts[i] += fmt.Sprintf("(%d)", min(room, 63))
		case strings.HasSuffix(kind, "text") || strings.HasSuffix(kind, "blob") || length > room:
			parts[i] += fmt.Sprintf("(%d)", room)
		}
	}
	return strings.Join(parts, ", ")
}

func (d *database) IndexFiles(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, file dialect.Column) (dialect.Hint, error) {
	if !file.Bytewise {
		return dialect.Hint{}, nil // no search could use it
	}
	return dialect.Hint{}, tryAltering(ctx, conn, func() error { return d.Index(ctx, conn, table, name, []dialect.Column{file}) })
}

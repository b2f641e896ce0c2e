//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	duck "github.com/duckdb/duckdb-go/v2"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/wait"
)

var traits = dialect.Traits{
	Quote: `"`, Catalog: catalog + ".", MaxList: math.MaxInt, Exact: "%s", DropTemporary: "DROP TABLE", Concat: "%s || %s",
	KeyType:  func(int) string { return "VARCHAR" },
	Ledgers:  "SELECT schema_name FROM duckdb_tables() WHERE table_name = ? ORDER BY 1",
	Version:  "SELECT 'DuckDB ' || ltrim(version(), 'v')",
	RowGroup: 122_880, FoldsCase: true, NoIndexes: true, Columnar: true,
	Uncompressed: " USING COMPRESSION uncompressed",
}

// A database is one user's share of an instance.
type database struct {
	*instance
	closed sync.Once
}

func (d *database) Pool() *sql.DB              { return d.pool }
func (*database) Bind(statement string) string { return statement }

func (d *database) Traits() dialect.Traits {
	own := traits
	if d.storesFSST { // or DuckDB would build a dictionary of each row group, only to find it useless
		own.VariedText = " USING COMPRESSION fsst"
	}
	return own
}

func (d *database) Close() (err error) {
	d.closed.Do(func() { err = d.release() })
	return err
}

func (*database) Schema(context.Context, *sql.Conn, string) (string, error) { return "main", nil }

func (*database) Describe(ctx context.Context, conn *sql.Conn, name dialect.Name) (*dialect.Table, error) {
	var table *dialect.Table
	var comment string
	err := dialect.Each(ctx, conn, `SELECT coalesce(comment, '') FROM duckdb_tables()
		WHERE database_name = ? AND lower(schema_name) = lower(?) AND lower(table_name) = lower(?)`,
		[]any{catalog, name.Schema, name.Table}, []any{&comment}, func() { table = new(dialect.Table) })
	if table == nil || err != nil {
		return nil, err
	}
	table.ReadComment(comment)
	var c dialect.Column
	var expression sql.NullString
	err = dialect.Each(ctx, conn, `SELECT name, type, "notnull", dflt_value FROM pragma_table_info(?)`,
		[]any{traits.Table(name)}, []any{&c.Name, &c.Declared, &c.NotNull, &expression}, func() {
			c.HasDefault, c.Foreign = expression.Valid, false
			parseType(&c)
			table.Columns = append(table.Columns, c)
		})
	return table, err
}

func parseType(c *dialect.Column) {
	switch c.Declared {
	case "INTEGER":
		dialect.Parse(c, "int32")
	case "FLOAT":
		dialect.Parse(c, "real")
	case "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "HUGEINT", "UHUGEINT":
		dialect.Parse(c, "decimal(38,0)")
		c.Foreign = true
	case "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS":
		dialect.Parse(c, "timestamp")
		c.Foreign = true
	default:
		dialect.Parse(c, c.Declared)
	}
}

func (*database) Mark(ctx context.Context, conn *sql.Conn, table dialect.Name, revision int64) error {
	_, err := conn.ExecContext(ctx, "COMMENT ON TABLE "+traits.Table(table)+" IS '"+dialect.Comment(revision)+"'")
	return err
}

// A turn is one transaction that holds the file.
type turn struct{ holder *database }

// Begin locks the whole file, since no other process can have it open.
func (d *database) Begin(ctx context.Context, conn *sql.Conn, _ dialect.Name) (func() error, error) {
	seen, since := d.turn.Load(), time.Now()
	stop := wait.Meanwhile(ctx, wait.ReportInterval, func(ctx context.Context) {
		if now := d.turn.Load(); now != seen || now == nil || now.holder == d {
			seen, since = now, time.Now() // a line that moves is no obstacle, and nor are a run's own tables
		} else {
			wait.Report(ctx, wait.Obstacle{What: "another run that is writing to " + d.path, Since: since})
		}
	})
	err := d.writer.Enter(ctx)
	if stop(); err != nil {
		return nil, err
	}
	d.turn.Store(&turn{d})
	d.feed.fed = volume{}
	_, err = conn.ExecContext(ctx, "BEGIN")
	return func() error { d.writer.Leave(); return nil }, err
}

func (d *database) Retype(ctx context.Context, conn *sql.Conn, table dialect.Name, from dialect.Column, to column.Type, clearValues bool) error {
	statement := fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s", traits.Table(table), traits.Name(from.Name), d.TypeName(to))
	if clearValues {
		statement += " USING NULL"
	}
	_, err := conn.ExecContext(ctx, statement)
	return err
}

func (*database) Index(context.Context, *sql.Conn, dialect.Name, string, []dialect.Column) error {
	return nil
}

func (*database) TypeName(t column.Type) string {
	switch t.Kind {
	case column.Integer:
		return "BIGINT"
	case column.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case column.Float:
		if t.Bits == 32 {
			return "FLOAT"
		}
		return "DOUBLE"
	case column.Text:
		return "VARCHAR"
	case column.Binary:
		return "BLOB"
	}
	return strings.ToUpper(t.Kind.String())
}

func (d *database) In(values []string, kind column.Kind) (string, []any) {
	return `IN (SELECT unnest(from_json(?, '["` + d.TypeName(column.Type{Kind: kind}) + `"]')))`, dialect.JSONList(values)
}

func (d *database) Classify(err error) dialect.Fault {
	failure, ok := errors.AsType[*duck.Error](err)
	if !ok {
		return dialect.Broken
	}
	switch failure.Type {
	case duck.ErrorTypeConstraint, duck.ErrorTypeConversion, duck.ErrorTypeOutOfRange, duck.ErrorTypeInvalidInput,
		duck.ErrorTypeDependency, duck.ErrorTypeBinder, duck.ErrorTypeCatalog:
		return dialect.Refused
	}
	// A commit that runs out reports it under another type.
	outOfMemory := failure.Type == duck.ErrorTypeOutOfMemory || strings.Contains(failure.Msg, " used)")
	if outOfMemory && d.allowMore() {
		return dialect.Transient
	}
	return dialect.Broken
}

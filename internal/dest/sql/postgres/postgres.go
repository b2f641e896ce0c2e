// Package postgres is the dialect of PostgreSQL.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/sluice/internal/load"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger/sqltext"
)

var traits = dialect.Traits{
	Quote: `"`, MaxName: 63, MaxList: 10_000, Exact: "%s", DropTemporary: "DROP TABLE", Concat: "%s || %s",
	KeyType:      func(int) string { return `text COLLATE "C"` },
	Ledgers:      "SELECT table_schema FROM information_schema.tables WHERE table_name = ? ORDER BY 1",
	Version:      "SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1)",
	Reserved:     []string{"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"},
	ExactColumns: true, NoNUL: true, IndexesAhead: true, PartialIndexes: true, LockRows: " FOR NO KEY UPDATE OF t",
}

type database struct{ pool *sql.DB }

// Open prepares to connect, with libpq's conventions. A password beats the URL's.
func Open(url, password string) (dialect.Database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		// The driver's messages quote the parts of a URL, and in a broken one any may hold the password.
		return nil, errors.New("not a valid PostgreSQL URL; write postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with special characters percent-encoded, and check any files that its options name")
	}
	if password != "" {
		config.Password = password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	// Tables change under the statements, and a pooler may not keep prepared ones.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "sluice"
	}
	return database{stdlib.OpenDB(*config)}, nil
}

func (d database) Pool() *sql.DB              { return d.pool }
func (d database) Close() error               { return d.pool.Close() }
func (database) Traits() dialect.Traits       { return traits }
func (database) Bind(statement string) string { return sqltext.Numbered(statement) }

func (database) Schema(ctx context.Context, conn *sql.Conn, table string) (schema string, err error) {
	err = conn.QueryRowContext(ctx, `SELECT coalesce(
		(SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)),
		current_schema(), 'public')`, traits.Name(table)).Scan(&schema)
	return schema, err
}

func (d database) Describe(ctx context.Context, conn *sql.Conn, name dialect.Name) (*dialect.Table, error) {
	var table *dialect.Table
	var c dialect.Column
	var identity string
	err := dialect.Each(ctx, conn, `
		SELECT attrelid::text, attname, format_type(atttypid, atttypmod), attnotnull, atthasdef OR attidentity <> ''
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
		ORDER BY attnum`,
		[]any{name.Schema, name.Table}, []any{&identity, &c.Name, &c.Declared, &c.NotNull, &c.HasDefault}, func() {
			if table == nil {
				table = &dialect.Table{Identity: identity, Mark: load.NoMark}
			}
			table.Columns = append(table.Columns, parseType(c))
		})
	return table, err
}

func parseType(c dialect.Column) dialect.Column {
	switch name := c.Declared; {
	case strings.HasSuffix(name, "[]"):
		dialect.Parse(&c, "")
	case name == "integer":
		dialect.Parse(&c, "int32")
	case strings.HasPrefix(name, "timestamp") && strings.HasSuffix(name, "without time zone"):
		dialect.Parse(&c, "timestamp")
	case strings.HasPrefix(name, "timestamp") && strings.HasSuffix(name, "with time zone"):
		dialect.Parse(&c, "timestamptz")
	case name == "numeric" || strings.HasPrefix(name, "numeric("):
		if dialect.Parse(&c, name); c.Foreign || name == "numeric" {
			c.Type, c.Foreign = dialect.AnyDecimal, true
		}
	default:
		dialect.Parse(&c, name)
	}
	return c
}

// Mark has nothing to do, since each table has a number of its own.
func (database) Mark(context.Context, *sql.Conn, dialect.Name, int64) error { return nil }

func (database) Begin(ctx context.Context, conn *sql.Conn, lock dialect.Name) (func() error, error) {
	// Each statement after the lock must see what its last holder committed.
	_, err := conn.ExecContext(ctx, fmt.Sprintf(
		"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL timezone = 'UTC'; SET LOCAL jit = off; SELECT pg_advisory_xact_lock(%d)",
		xxh3.HashString(traits.Table(lock))>>1))
	return nil, err
}

func (d database) Retype(ctx context.Context, conn *sql.Conn, table dialect.Name, from dialect.Column, to column.Type, clearValues bool) error {
	value := traits.Name(from.Name)
	if clearValues {
		value = "NULL"
	}
	_, err := conn.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s USING CAST(%s AS %[3]s)",
		traits.Table(table), traits.Name(from.Name), d.TypeName(to), value))
	return err
}

func (database) TypeName(t column.Type) string {
	switch t.Kind {
	case column.Integer:
		return "bigint"
	case column.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case column.Float:
		if t.Bits == 32 {
			return "real"
		}
		return "double precision"
	case column.JSON:
		return "jsonb"
	case column.Binary:
		return "bytea"
	}
	return t.Kind.String()
}

func (d database) In(values []string, kind column.Kind) (string, []any) {
	return "= ANY(CAST(? AS " + d.TypeName(column.Type{Kind: kind}) + "[]))", []any{values}
}

func (database) Classify(err error) dialect.Fault {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(failure.Code) < 2 {
		return dialect.Broken
	}
	switch failure.Code[:2] {
	case "28":
		return dialect.Denied
	case "3D":
		return dialect.Missing
	case "40": // a deadlock or a failure to serialize
		return dialect.Transient
	case "0A", "21", "22", "23", "2B", "44", "54", "P0": // bad data, a limit, a trigger, or a view in the way
		return dialect.Refused
	}
	if failure.Code == "42701" { // a name such as xmin
		return dialect.Refused
	}
	return dialect.Broken
}

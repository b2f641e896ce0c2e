// Package sqlite is the dialect of SQLite.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger/sqltext"
)

var traits = dialect.Traits{
	Quote: `"`, MaxList: 10_000, Exact: "%s COLLATE BINARY", DropTemporary: "DROP TABLE",
	KeyType:   func(int) string { return "TEXT" },
	Ledgers:   "SELECT 'main' FROM sqlite_schema WHERE name = ?",
	Version:   "SELECT 'SQLite ' || sqlite_version()",
	FoldsCase: true, NoSchemas: true,
}

// exactDecimal is declared for decimals. The word TEXT in it keeps SQLite from
// turning them into floats, as it would under DECIMAL.
const exactDecimal = "DECIMAL_TEXT"

type database struct{ pool *sql.DB }

// Open opens a file, or creates it unless readOnly is set.
func Open(path string, readOnly bool) (dialect.Database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	query := "mode=rwc&_pragma=busy_timeout(2000)&_pragma=cache_size(-32000)"
	if readOnly {
		// Even a reader must be able to roll back what a killed writer left.
		query = "mode=rw&_pragma=busy_timeout(2000)&_pragma=query_only(1)"
		_, err = os.Stat(path)
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", sqltext.SQLiteURL(path, query))
	if err != nil {
		return nil, err
	}
	// A writer locks out readers, so they may as well wait in line.
	pool.SetMaxOpenConns(1)
	return database{pool}, nil
}

func (d database) Pool() *sql.DB              { return d.pool }
func (d database) Close() error               { return d.pool.Close() }
func (database) Traits() dialect.Traits       { return traits }
func (database) Bind(statement string) string { return statement }

func (database) Schema(context.Context, *sql.Conn, string) (string, error) { return "main", nil }

func (database) Describe(ctx context.Context, conn *sql.Conn, name dialect.Name) (*dialect.Table, error) {
	var table *dialect.Table
	var c dialect.Column
	var identity string
	err := dialect.Each(ctx, conn, `
		SELECT name, type, "notnull", dflt_value IS NOT NULL OR pk AND upper(type) = 'INTEGER',
			iif(EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?2 AND tbl_name = ?1 COLLATE NOCASE), 'has a mark', '')
		FROM pragma_table_info(?1, 'main')`,
		[]any{name.Table, markOf(name)}, []any{&c.Name, &c.Declared, &c.NotNull, &c.HasDefault, &identity}, func() {
			if table == nil {
				table = &dialect.Table{Identity: identity}
			}
			table.Columns = append(table.Columns, parseType(c))
		})
	return table, err
}

// parseType follows SQLite's rules of affinity, where a name says no more.
func parseType(c dialect.Column) dialect.Column {
	switch name := strings.ToUpper(c.Declared); {
	case strings.HasPrefix(name, exactDecimal):
		c.Parse("decimal" + name[len(exactDecimal):])
	case name == "JSON_TEXT":
		c.Parse("json")
	case strings.Contains(name, "INT"):
		c.Parse("integer")
	case name == "" || name == "ANY" || strings.Contains(name, "CHAR") || strings.Contains(name, "CLOB") || strings.Contains(name, "TEXT"):
		c.Parse("text")
	case strings.Contains(name, "REAL") || strings.Contains(name, "FLOA") || strings.Contains(name, "DOUBLE"):
		c.Parse("float")
	default:
		c.Parse(name)
		if c.Type.Kind == column.Decimal && !strings.Contains(name, "(") {
			c.Type = dialect.AnyDecimal
		}
		c.Foreign = c.Foreign || c.Type.Kind == column.Decimal
	}
	return c
}

func markOf(table dialect.Name) string { return "_sluice_mark_" + strings.ToLower(table.Table) }

// Mark adds an index that is always empty, and goes when the table does.
func (database) Mark(ctx context.Context, conn *sql.Conn, table dialect.Name) error {
	mark := traits.Name(markOf(table))
	_, err := conn.ExecContext(ctx, fmt.Sprintf("DROP INDEX IF EXISTS %s; CREATE INDEX %[1]s ON %s (0 + 0) WHERE 0", mark, traits.Name(table.Table)))
	return err
}

func (database) Begin(ctx context.Context, conn *sql.Conn, _ dialect.Name) (func() error, error) {
	_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE")
	return nil, err
}

func (database) Copy(ctx context.Context, conn *sql.Conn, table dialect.Name, columns []dialect.Column, rows dialect.Source) error {
	// The driver finds each argument by a linear search, so statements stay short.
	return dialect.Inserter{Traits: traits, MaxValues: 100, Value: value}.Copy(ctx, conn, table, columns, rows)
}

// An inexact number is one that a user's NUMERIC column would round.
type inexact struct{ column, value string }

func (e inexact) Error() string {
	return fmt.Sprintf("column %q would round %s to 15 digits; declare it TEXT", e.column, e.value)
}

func value(c dialect.Column, v *column.Vector, i int) (any, error) {
	switch kind := v.Type.Kind; {
	case kind == column.Boolean || kind == column.Integer:
		return v.Ints[i], nil
	case kind == column.Float && !math.IsNaN(v.Floats[i]): // which SQLite would store as null
		return v.Floats[i], nil
	case kind == column.Binary:
		return append([]byte{}, v.Text(i)...), nil
	case kind == column.Text:
		return string(v.Text(i)), nil
	case kind == column.Decimal && c.Foreign:
		text := string(dialect.AppendShort(nil, v, i))
		digits := strings.Trim(strings.Replace(text, ".", "", 1), "-0")
		if _, err := strconv.ParseInt(text, 10, 64); err != nil && len(digits) > 15 {
			return nil, inexact{c.Name, text}
		}
		return text, nil
	}
	var buffer [48]byte
	return string(v.AppendText(buffer[:0], i)), nil
}

func (database) Index(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, columns []dialect.Column) error {
	_, err := conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", traits.Name(name), traits.Name(table.Table), traits.Names("", columns)))
	return err
}

func (database) TypeName(t column.Type) string {
	switch t.Kind {
	case column.Decimal:
		return fmt.Sprintf("%s(%d,%d)", exactDecimal, t.Precision, t.Scale)
	case column.Float:
		return "REAL"
	case column.JSON:
		return "JSON_TEXT"
	case column.Binary:
		return "BLOB"
	}
	return strings.ToUpper(t.Kind.String())
}

func (d database) In(values []string, kind column.Kind) (string, []any) {
	return "IN (SELECT CAST(value AS " + d.TypeName(column.Type{Kind: kind}) + ") FROM json_each(?))", dialect.JSONList(values)
}

func (database) Classify(err error) dialect.Fault {
	if _, ok := errors.AsType[inexact](err); ok {
		return dialect.Refused
	}
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
			return dialect.Passing
		case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
			return dialect.Refused
		case codes.SQLITE_ERROR:
			if strings.Contains(failure.Error(), "too many columns") {
				return dialect.Refused
			}
		}
	}
	return dialect.Broken
}

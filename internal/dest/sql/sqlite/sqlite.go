// Package sqlite is the dialect of SQLite.
package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // registers the driver
	codes "modernc.org/sqlite/lib"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger/sqltext"
)

var traits = dialect.Traits{
	Quote: `"`, MaxList: 10_000, Exact: "%s COLLATE BINARY", DropTemporary: "DROP TABLE", Concat: "%s || %s",
	KeyType:   func(int) string { return "TEXT" },
	Ledgers:   "SELECT 'main' FROM sqlite_schema WHERE name = ?",
	Version:   "SELECT 'SQLite ' || sqlite_version()",
	FoldsCase: true, NoSchemas: true, PartialIndexes: true,
}

// exactDecimal is declared for decimals. The word TEXT in it keeps SQLite from
// turning them into floats, as it would under DECIMAL.
const exactDecimal = "DECIMAL_TEXT"

const rowNumber = "_rowid_"

type database struct{ pool *sql.DB }

// Open opens a file, or creates it unless readOnly is set.
func Open(path string, readOnly bool) (dialect.Database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The page size is for a new file. SQLite makes a system call for each page that it writes.
	query := "mode=rwc&_pragma=busy_timeout(200)&_pragma=page_size(16384)"
	if readOnly {
		// Even a reader must be able to roll back what a killed writer left.
		query = "mode=rw&_pragma=busy_timeout(200)&_pragma=query_only(1)"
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
	err := dialect.Each(ctx, conn, `SELECT name, type, "notnull", dflt_value IS NOT NULL OR pk AND upper(type) = 'INTEGER' FROM pragma_table_info(?, 'main')`,
		[]any{name.Table}, []any{&c.Name, &c.Declared, &c.NotNull, &c.HasDefault}, func() {
			if table == nil {
				table = new(dialect.Table)
			}
			table.Columns = append(table.Columns, parseType(c))
		})
	if table == nil || err != nil {
		return nil, err
	}
	// A column can hide the number, a primary key can be it or replace it, and a trigger can add rows in between.
	if !slices.ContainsFunc(table.Columns, func(c dialect.Column) bool { return strings.EqualFold(c.Name, rowNumber) }) {
		const query = `SELECT ?1 FROM pragma_table_list(?2) WHERE schema = 'main' AND type = 'table'
			AND NOT EXISTS (SELECT 1 FROM pragma_table_info(?2, 'main') WHERE pk)
			AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?2 COLLATE NOCASE AND name NOT GLOB ?3)`
		if err := dialect.Each(ctx, conn, query, []any{rowNumber, name.Table, markPrefix + "*"}, []any{&table.RowNumber}, func() {}); err != nil {
			return nil, err
		}
	}
	return table, eachMark(ctx, conn, name, func(kind, mark string) {
		if table.Identity = "has a mark"; kind == "trigger" {
			_, _ = fmt.Sscanf(mark, markPrefix+"%d", &table.Mark) // without a number it stays zero
		}
	})
}

// parseType follows SQLite's rules of affinity, where a name says no more.
func parseType(c dialect.Column) dialect.Column {
	switch name := strings.ToUpper(c.Declared); {
	case strings.HasPrefix(name, exactDecimal):
		dialect.Parse(&c, "decimal"+name[len(exactDecimal):])
	case name == "JSON_TEXT":
		dialect.Parse(&c, "json")
	case strings.Contains(name, "INT"):
		dialect.Parse(&c, "integer")
	case name == "" || name == "ANY" || strings.Contains(name, "CHAR") || strings.Contains(name, "CLOB") || strings.Contains(name, "TEXT"):
		dialect.Parse(&c, "text")
	case strings.Contains(name, "REAL") || strings.Contains(name, "FLOA") || strings.Contains(name, "DOUBLE"):
		dialect.Parse(&c, "float")
	default:
		dialect.Parse(&c, name)
		if c.Type.Kind == column.Decimal && !strings.Contains(name, "(") {
			c.Type = dialect.AnyDecimal
		}
		c.Foreign = c.Foreign || c.Type.Kind == column.Decimal
	}
	return c
}

const markPrefix = "_sluice_mark_"

// eachMark calls found for each of a table's marks. Format 1 marked it with an index.
func eachMark(ctx context.Context, conn *sql.Conn, table dialect.Name, found func(kind, name string)) error {
	var kind, name string
	return dialect.Each(ctx, conn, "SELECT type, name FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND name GLOB ?",
		[]any{table.Table, markPrefix + "*"}, []any{&kind, &name}, func() { found(kind, name) })
}

// Mark adds a trigger that never fires. It goes when the table does, and unlike an
// index it takes no time to make.
func (database) Mark(ctx context.Context, conn *sql.Conn, table dialect.Name, revision int64) error {
	var statements string
	err := eachMark(ctx, conn, table, func(kind, name string) { statements += fmt.Sprintf("DROP %s %s; ", kind, traits.Name(name)) })
	if err == nil {
		_, err = conn.ExecContext(ctx, fmt.Sprintf("%sCREATE TRIGGER %s%d_%s AFTER UPDATE OF _sluice_none ON %s WHEN 0 BEGIN SELECT 1; END",
			statements, markPrefix, revision, strings.ToLower(rand.Text()), traits.Name(table.Table)))
	}
	return err
}

// Begin has the transaction wait longer for readers, since failing would waste its work.
// The cache is sized here, since SQLite counts it in pages of the size that they had at the time.
func (database) Begin(ctx context.Context, conn *sql.Conn, _ dialect.Name) (func() error, error) {
	_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE; PRAGMA busy_timeout = 2000; PRAGMA cache_size = -32000")
	return func() error {
		_, err := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = 200")
		return err
	}, err
}

func (d database) Locked(err error) bool { return d.Classify(err) == dialect.Transient }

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

// A codedError comes from the driver, or is a [libraryError].
type codedError interface {
	error
	Code() int
}

func (database) Classify(err error) dialect.Fault {
	if _, ok := errors.AsType[inexact](err); ok {
		return dialect.Refused
	}
	if failure, ok := errors.AsType[codedError](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
			return dialect.Transient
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

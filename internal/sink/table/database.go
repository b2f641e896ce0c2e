package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/sink/table/dialect"
	"example.com/sluice/internal/sink/table/duckdb"
	"example.com/sluice/internal/sink/table/mysql"
	"example.com/sluice/internal/sink/table/postgres"
	"example.com/sluice/internal/sink/table/sqlite"
)

// patience is how long to wait for another program to let go of a database file.
// It outlasts a query or a usual load, but not a shell that was left open.
const patience = 2 * time.Minute

// A database is an open one of any kind.
type database struct {
	dialect.Database
	traits dialect.Traits
	// label names it in errors, and holds no secret.
	label string
}

func connect(ctx context.Context, config Config) (*database, error) {
	kind, path := engineOf(config.URL)
	db := &database{label: path}
	var err error
	switch password := config.Credentials["password"]; {
	case kind == enginePostgres:
		_, rest, _ := strings.Cut(config.URL, ":")
		db.label = "PostgreSQL"
		db.Database, err = postgres.Open("postgres:"+rest, password)
	case kind == engineMySQL:
		db.label = "MySQL"
		db.Database, err = mysql.Open(ctx, config.URL, password)
	case path == "":
		return nil, invalid.Fieldf("url", "not a database; give FILE.duckdb, FILE.sqlite, postgres://… or mysql://…")
	case kind == engineSQLite:
		db.Database, err = sqlite.Open(path, config.ReadOnly)
	default:
		db.Database, err = duckdb.Open(ctx, duckdb.Config{Path: path, ReadOnly: config.ReadOnly, Patience: patience, Waiting: func() {
			if config.Note != nil {
				config.Note(fmt.Sprintf("another program has %s open; waiting up to %.0f minutes for it", path, patience.Minutes()))
			}
		}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.label, err)
	}
	db.traits = db.Traits()
	return db, nil
}

// A session is one connection, for the length of one call.
type session struct {
	*database
	ctx  context.Context
	conn *sql.Conn
}

// use calls work with a connection, and again while it fails for a passing reason.
func (db *database) use(ctx context.Context, work func(*session) error) error {
	var firstFailure time.Time
	for {
		conn, err := db.Pool().Conn(ctx)
		if err == nil {
			err = work(&session{db, ctx, conn})
			_ = conn.Close() // it fails only if the connection was given up
		}
		_, inInput := errors.AsType[*invalid.Field](err)
		switch {
		case err == nil || inInput:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case firstFailure.IsZero():
			firstFailure = time.Now()
		}
		if db.Classify(err) != dialect.Passing || time.Since(firstFailure) > patience {
			return fmt.Errorf("%s: %w", db.label, oneLine{dialect.Explain(db, err)})
		}
		time.Sleep(rand.N(50 * time.Millisecond))
	}
}

// oneLine joins the lines of a driver's message, which may repeat for each attempt.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	return strings.Join(strings.Fields(strings.Join(slices.Compact(strings.Split(e.error.Error(), "\n")), " ")), " ")
}

// transact runs work as one transaction, under the lock of a table.
func (c *session) transact(lock dialect.Name, work func() error) error {
	unlock, err := c.Begin(c.ctx, c.conn, lock)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = errors.Join(fault.At("table.commit"), context.Cause(c.ctx))
	}
	// A commit that has begun is seen through, so that its outcome is known.
	ending := context.WithoutCancel(c.ctx)
	if err == nil {
		_, err = c.conn.ExecContext(ending, "COMMIT")
	}
	var unsure error
	if err != nil {
		_, unsure = c.conn.ExecContext(ending, "ROLLBACK")
	}
	if unlock != nil {
		unsure = errors.Join(unsure, unlock())
	}
	if unsure != nil {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn }) // closing it ends whatever it holds
	}
	return err
}

func (c *session) exec(statement string, args ...any) error {
	_, err := c.conn.ExecContext(c.ctx, c.Bind(statement), args...)
	return err
}

func (c *session) each(query string, args, fields []any, row func()) error {
	return dialect.Each(c.ctx, c.conn, c.Bind(query), args, fields, row)
}

// exists reports whether a query, from FROM on, has any row.
func (c *session) exists(from string, args ...any) (found bool, err error) {
	err = c.each("SELECT 1 "+from+" LIMIT 1", args, []any{new(int)}, func() { found = true })
	return found, err
}

func (c *session) describe(name dialect.Name) (*dialect.Table, error) {
	return c.Describe(c.ctx, c.conn, name)
}

// define returns a column of a type that sluice chooses.
func (db *database) define(name string, t column.Type) dialect.Column {
	return dialect.Column{Name: name, Type: t, Declared: db.TypeName(t)}
}

func (c *session) create(name dialect.Name, columns []dialect.Column, constraints ...string) error {
	var parts []string
	for _, col := range columns {
		parts = append(parts, c.traits.Name(col.Name)+" "+col.Declared)
	}
	return c.exec(fmt.Sprintf("CREATE TABLE %s (%s)%s", c.traits.Table(name), strings.Join(append(parts, constraints...), ", "), c.traits.TableOptions))
}

// ensure creates a table unless it exists. The key becomes its primary key.
func (c *session) ensure(name dialect.Name, columns []dialect.Column, key string) error {
	if table, err := c.describe(name); table != nil || err != nil {
		return err
	}
	if key == "" || c.traits.NoIndexes {
		return c.create(name, columns)
	}
	return c.create(name, columns, "PRIMARY KEY ("+key+")")
}

func (c *session) addColumn(table dialect.Name, col dialect.Column) error {
	return c.exec(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", c.traits.Table(table), c.traits.Name(col.Name), col.Declared))
}

// insertRecords adds n rows. The fields of each are pointers to strings and int64s.
func (c *session) insertRecords(table dialect.Name, columns []dialect.Column, n int, fields func(i int) []any) error {
	if n == 0 {
		return nil
	}
	vectors := make([]*column.Vector, len(columns))
	for i := range vectors {
		vectors[i] = new(column.Vector)
	}
	done := 0
	return c.Copy(c.ctx, c.conn, table, columns, func() (dialect.Rows, bool) {
		count := min(n-done, column.MaxRows)
		for i, v := range vectors {
			v.Reset(columns[i].Type, count)
		}
		for row := range count {
			for i, field := range fields(done + row) {
				switch v := vectors[i]; field := field.(type) {
				case *int64:
					v.Ints[row] = *field
				case *string:
					setText(v, row, *field)
				}
			}
		}
		done += count
		return dialect.Rows{Len: count, Vectors: vectors}, count > 0
	})
}

// setText sets the values of a text vector, which must come in order.
func setText(v *column.Vector, row int, text string) {
	v.Bytes = append(v.Bytes, text...)
	v.Offsets[row+1] = uint32(len(v.Bytes))
}

// shorten returns a name within the database's limit. Long names stay distinct.
func (db *database) shorten(name string) string {
	if db.traits.MaxName == 0 || len(name) <= db.traits.MaxName {
		return name
	}
	suffix := fmt.Sprintf("_%08x", uint32(xxh3.HashString(name)))
	return strings.ToValidUTF8(name[:db.traits.MaxName-len(suffix)], "") + suffix
}

// columnName returns the name for a file's column in a table. It leaves out what
// some database refuses even between quotes, so that all of them agree.
func (db *database) columnName(name string) string {
	if slices.Contains(db.traits.Reserved, name) {
		return name + "_"
	}
	return db.shorten(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == utf8.RuneError || r > 0xffff && db.traits.Quote == "`":
			return '_'
		}
		return r
	}, strings.TrimSpace(name)))
}

package sql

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

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/invalid"
)

// A session is one connection, for the length of one call.
type session struct {
	*database
	ctx  context.Context
	conn *sql.Conn
}

// use calls work with a connection, and again while it fails for a transient reason.
func (db *database) use(ctx context.Context, work func(*session) error) error {
	var firstFailure time.Time
	for began := time.Now(); ; {
		err := db.withConn(ctx, work)
		_, inInput := errors.AsType[*invalid.Field](err)
		_, refused := errors.AsType[*load.Refusal](err)
		switch {
		case err == nil || inInput:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case refused && db.Classify(err) != dialect.Transient:
			return err
		case db.Classify(err) == dialect.Refused:
			return refusal(err)
		case firstFailure.IsZero():
			firstFailure = time.Now()
		}
		if db.Classify(err) != dialect.Transient || time.Since(firstFailure) > patience {
			return fmt.Errorf("%s: %w", db.label, oneLine{dialect.Explain(db, err)})
		}
		db.reportIfLocked(ctx, err, began)
		time.Sleep(rand.N(50 * time.Millisecond))
	}
}

func refusal(err error) error {
	return &load.Refusal{Err: fmt.Errorf("the database refused it: %w", oneLine{err})}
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
		err = errors.Join(fault.At("sql.commit"), context.Cause(c.ctx))
	}
	// A commit that has begun is seen through, so that its outcome is known.
	ending := context.WithoutCancel(c.ctx)
	if db, ok := c.Database.(dialect.Committer); ok && err == nil {
		err = db.Commit(ending, c.conn)
	} else if err == nil {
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

func (c *session) create(name dialect.Name, columns []dialect.Column, constraints ...string) error {
	if len(constraints) == 0 {
		constraints = c.numbered(false)
	}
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

// numbered returns the definition of a row number, where one is wanted and can be had, or the server insists.
func (c *session) numbered(wanted bool) []string {
	if c.traits.RowNumber == "" || !wanted && !c.traits.NeedsKey {
		return nil
	}
	return []string{c.traits.RowNumber}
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

// execAll runs the statements that are not empty.
func (c *session) execAll(statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if err := c.exec(statement); err != nil {
			return err
		}
	}
	return nil
}

package sql

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/testkit/servers"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
	}
	servers.MainWithoutLeaks(m)
}

var engines = []engine{engineDuckDB, enginePostgres, engineMariaDB, engineMySQL, engineSQLite}

// A rig adds to the suite's the means to run statements.
type rig struct {
	*desttest.Rig
	kind engine
	// held keeps an embedded database open between a test's steps, which is faster.
	held *database
}

func open(ctx context.Context, url, table string, config load.Config) (*load.Loader, error) {
	return Open(ctx, Config{URL: url, Table: table, Config: config})
}

// destination describes a kind of database. It tells connected of each that it makes.
func destination(kind engine, connected func(*database)) *desttest.Destination {
	return &desttest.Destination{
		New: func(t testing.TB) (url string) {
			switch kind {
			case enginePostgres:
				url = servers.Postgres(t)
			case engineMariaDB:
				url = servers.MariaDB(t)
			case engineMySQL:
				url = servers.MySQL(t)
			default:
				url = filepath.Join(t.TempDir(), "db."+string(kind))
			}
			db, err := connect(t.Context(), Config{URL: url})
			if err != nil && strings.Contains(err.Error(), "needs cgo") {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			connected(db)
			t.Cleanup(func() { _ = db.Close() })
			return url
		},
		Open: open, Rows: rowsOf,
		Types: func(t testing.TB, url, table string) string {
			var types []string
			for _, c := range cmp.Or(describe(t, url, table), new(dialect.Table)).Columns {
				if c.Name != "_file" && c.Name != "_loaded_at" {
					types = append(types, c.Name+" "+c.Type.String())
				}
			}
			return strings.Join(types, ", ")
		},
	}
}

func TestSuite(t *testing.T) {
	t.Parallel()
	for _, kind := range engines {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			desttest.Run(t, destination(kind, func(*database) {}))
		})
	}
}

func newRig(t testing.TB, kind engine) *rig {
	r := &rig{kind: kind}
	r.Rig = desttest.NewRig(t, destination(kind, func(db *database) { r.held = db }))
	return r
}

func (r *rig) isMySQL() bool { return r.kind == engineMySQL || r.kind == engineMariaDB }

func (r *rig) letGo() {
	if r.held != nil {
		r.Must(r.held.Close())
		r.held = nil
	}
}

// onEach runs a test on each database.
func onEach(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, kind := range engines {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, kind))
		})
	}
}

// bothWays runs a test on each database, with files held in memory and streamed.
func bothWays(t *testing.T, test func(*rig)) {
	onEach(t, func(r *rig) {
		test(r)
		r.Log("now streamed")
		r.reset()
		r.Streamed = true
		test(r)
	})
}

// reset starts again with an empty folder and no table.
func (r *rig) reset() {
	var drops []string
	for _, table := range []string{"t", "t_superseded", "t_rejects", stateTable, ledgerTable, winnersTable, loadsTable} {
		drops = append(drops, "DROP TABLE IF EXISTS "+table)
	}
	r.exec(drops...)
	r.Job = desttest.Job{Destination: r.Destination, URL: r.URL, Folder: r.TempDir(), Table: "t", Streamed: r.Streamed}
}

// use runs work in a database. Statements quote names with double quotes.
func use(t testing.TB, url string, work func(c *session, quoted func(string) string) error) {
	t.Helper()
	db, err := connect(t.Context(), Config{URL: url})
	if err == nil {
		defer db.Close()
		err = db.use(t.Context(), func(c *session) error {
			return work(c, func(s string) string { return strings.ReplaceAll(s, `"`, db.traits.Quote) })
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	use(r, r.URL, func(c *session, quoted func(string) string) error {
		for _, statement := range statements {
			if err := c.exec(quoted(statement)); err != nil {
				return err
			}
		}
		return nil
	})
}

// rowsOf also takes expressions for columns, and a table with a WHERE clause.
func rowsOf(t testing.TB, url, table string, columns []string) (rows []string) {
	t.Helper()
	use(t, url, func(c *session, quoted func(string) string) error {
		cast := "TEXT"
		if c.traits.Quote == "`" {
			cast = "CHAR"
		}
		var selected []string
		var fields []any
		for _, name := range columns {
			if name == "at" { // a keyword in some
				name = `"at"`
			}
			selected, fields = append(selected, fmt.Sprintf("coalesce(CAST(%s AS %s), 'NULL')", quoted(name), cast)), append(fields, new(string))
		}
		return c.each("SELECT "+strings.Join(selected, ", ")+" FROM "+quoted(table), nil, fields, func() {
			values := make([]string, len(fields))
			for i, field := range fields {
				if values[i] = *field.(*string); strings.Contains(values[i], ":") {
					values[i] = strings.TrimSuffix(values[i], ".000000")
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		})
	})
	return rows
}

func describe(t testing.TB, url, table string) (found *dialect.Table) {
	use(t, url, func(c *session, _ func(string) string) error {
		name, err := c.Schema(c.ctx, c.conn, table)
		if err == nil {
			found, err = c.describe(dialect.Name{Schema: name, Table: table})
		}
		return err
	})
	return found
}

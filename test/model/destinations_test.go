package model_test

import (
	"database/sql"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

// A destination is where histories deliver. It is read as its users would, never through sluice.
type destination struct {
	name, url string
	takesRows bool

	// db reads a server, or Parquet files. driver opens a database file.
	db     *sql.DB
	driver string
	// These statements list a database's tables, empty a server, and count its other sessions.
	listTables, empty, countSessions string

	runs int
}

var destinationNames = []string{"copies", "parquet", "sqlite", "duckdb", "postgres", "mariadb", "mysql"}

func openDestination(t *testing.T, name string) *destination {
	d := &destination{name: name, takesRows: name != "copies"}
	open := func(driver, source string) {
		if !slices.Contains(sql.Drivers(), driver) {
			t.Skip("this build has no DuckDB")
		}
		var err error
		if d.db, err = sql.Open(driver, source); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = d.db.Close() })
	}
	switch name {
	case "copies":
		d.url = "out"
	case "parquet":
		d.url = "parquet:lake"
		open("duckdb", "?threads=1")
	case "sqlite":
		d.url, d.driver, d.listTables = "w.sqlite", "sqlite", "SELECT name FROM sqlite_schema WHERE type = 'table'"
	case "duckdb":
		d.url, d.driver, d.listTables = "w.duckdb", "duckdb", "SELECT table_name FROM duckdb_tables()"
		open("duckdb", "")
	case "postgres":
		d.url, d.listTables = servers.Postgres(t), "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
		d.empty = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
		d.countSessions = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"
		open("pgx", d.url+"&default_query_exec_mode=simple_protocol")
	case "mariadb", "mysql":
		d.url = map[string]func(testing.TB) string{"mariadb": servers.MariaDB, "mysql": servers.MySQL}[name](t)
		d.db, d.listTables = servers.OpenMySQL(t, d.url), "SHOW TABLES"
		d.empty = fmt.Sprintf("DROP DATABASE %s; CREATE DATABASE %[1]s; USE %[1]s", path.Base(d.url))
		d.countSessions = "SELECT count(*) - 1 FROM information_schema.processlist WHERE db = database()"
		d.url += "?tls=false" // a handshake costs more than a load
	default:
		t.Fatalf("there is no destination %q; use %s", name, strings.Join(destinationNames, ", "))
	}
	if d.db != nil {
		d.db.SetMaxOpenConns(1)
	}
	return d
}

func (d *destination) isDatabase() bool { return d.listTables != "" }

func (d *destination) clear(w *world) {
	if d.empty != "" {
		_, err := d.db.Exec(d.empty)
		w.must(err)
	}
}

// awaitQuiet waits for a server to end the sessions of a run that was stopped, since one may yet commit.
func (d *destination) awaitQuiet(w *world) {
	for began, sessions := time.Now(), 1; d.countSessions != "" && sessions > 0; time.Sleep(time.Millisecond) {
		if w.must(d.db.QueryRow(d.countSessions).Scan(&sessions)); time.Since(began) > patience {
			w.Fatalf("a run that has ended left a session open\n%s", &w.log)
		}
	}
}

// read returns a line for each copy or row, as state.view does.
func (d *destination) read(w *world, stopped bool) (lines []string, err error) {
	switch {
	case !d.takesRows:
		for name, body := range w.files(d.url) {
			lines = append(lines, " "+name+" "+strconv.Quote(body))
		}
		return lines, nil
	case !d.isDatabase():
		return d.readParquet(stopped)
	case d.driver == "":
		return d.readTables(d.db)
	}
	if _, err := os.Stat(d.url); err != nil {
		return nil, nil
	}
	if d.name == "duckdb" { // attaching a file is much quicker than opening it
		_, err := d.db.Exec("ATTACH '" + d.url + "' AS w (READ_ONLY); USE w")
		if err != nil {
			return nil, err
		}
		defer func() { _, err := d.db.Exec("USE memory; DETACH w"); w.must(err) }()
		return d.readTables(d.db)
	}
	db, err := sql.Open(d.driver, d.url)
	w.must(err)
	defer db.Close()
	return d.readTables(db)
}

// readParquet takes the files to have one schema, as a reader would, unless a rewrite may be under way.
func (d *destination) readParquet(stopped bool) (lines []string, err error) {
	tables, _ := filepath.Glob("lake/t*")
	for _, table := range tables {
		if outputs, _ := filepath.Glob(table + "/*.parquet"); len(outputs) == 0 {
			continue
		}
		rows, err := readRows(d.db, path.Base(table), fmt.Sprintf("read_parquet('%s/*.parquet', union_by_name = %t)", table, stopped))
		if lines = append(lines, rows...); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func (d *destination) readTables(db *sql.DB) (lines []string, err error) {
	tables, err := query(db, d.listTables)
	for _, found := range tables {
		for _, table := range found {
			label := table
			if strings.HasSuffix(table, "_superseded") {
				label = "superseded"
			} else if strings.HasPrefix(table, "_sluice_") || strings.HasSuffix(table, "_rejects") {
				continue
			}
			rows, err := readRows(db, label, table)
			if lines = append(lines, rows...); err != nil {
				return nil, err
			}
		}
	}
	return lines, err
}

func readRows(db *sql.DB, label, from string) (lines []string, err error) {
	rows, err := query(db, "SELECT * FROM "+from)
	for _, values := range rows {
		_, name, _ := strings.Cut(values["_file"], "/in/")
		values["_file"], values["_loaded_at"], values["_superseded_at"] = "", "", ""
		for column, value := range values {
			if strings.Contains(value, ".") && strings.Trim(value, "0123456789.") == "" { // 5.00 is 5
				values[column] = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
			}
		}
		lines = append(lines, label+" "+name+" "+spell(values))
	}
	return lines, err
}

// query returns each row's values as text, by their columns. A null is "".
func query(db *sql.DB, statement string) (all []map[string]string, err error) {
	rows, err := db.Query(statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	targets := make([]any, len(columns))
	for rows.Next() {
		values := make([]text, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := map[string]string{}
		for i, column := range columns {
			row[column] = string(values[i])
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

type text string

func (t *text) Scan(value any) error {
	switch value := value.(type) {
	case nil:
	case []byte:
		*t = text(value)
	case time.Time:
		*t = text(value.Format(time.DateOnly))
	default:
		*t = text(fmt.Sprint(value))
	}
	return nil
}

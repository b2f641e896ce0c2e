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

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/testkit/servers"
)

// A destination is where histories deliver. It is read as its users would, and apart from Iceberg with none of sluice's code.
type destination struct {
	name, url string
	takesRows bool

	inFile bool

	// db reads a server, or DuckDB's and Parquet's files.
	db *sql.DB
	// These statements list a database's tables, empty a server, and count its other sessions.
	listTables, empty, countSessions string

	runs int
}

var destinationNames = []string{"copies", "parquet", "sqlite", "duckdb", "postgres", "mariadb", "mysql", "iceberg", "iceberg-rest"}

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
	case "iceberg":
		d.url = "iceberg:lake"
	case "iceberg-rest":
		catalog := servers.Iceberg(t)
		servers.SetAWSEnvironment(t, catalog.Endpoint)
		d.url = catalog.URL()
	case "sqlite":
		d.url, d.inFile, d.listTables = "w.sqlite", true, "SELECT name FROM sqlite_schema WHERE type = 'table'"
	case "duckdb":
		d.url, d.inFile, d.listTables = "w.duckdb", true, "SELECT table_name FROM duckdb_tables()"
		open("duckdb", "?threads=1")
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

func (d *destination) isDatabase() bool { return d.takesRows && d.name != "parquet" }

func (d *destination) isIceberg() bool { return strings.HasPrefix(d.url, "iceberg:") }

func (d *destination) clear(w *world) {
	if d.name == "iceberg-rest" {
		d.url = servers.Iceberg(w.T).URL() // with a new namespace
	}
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
	if !d.takesRows {
		for name, body := range w.files(d.url) {
			lines = append(lines, "copy "+name+" "+strconv.Quote(body))
		}
		return lines, nil
	}
	var wanted []string
	for table := range w.writer.byTable(names) {
		wanted = append(wanted, table, table+"_superseded")
	}
	tables, err := d.readTables(w, wanted)
	if !d.isDatabase() {
		tables, err = d.readParquet(stopped)
	}
	for table, rows := range tables {
		if strings.HasSuffix(table, "_superseded") {
			table = "superseded"
		}
		for _, values := range rows {
			name := values["_file"]
			for _, root := range w.roots {
				name = strings.TrimPrefix(name, root)
			}
			lines = append(lines, table+" "+name+" "+spellRead(values))
		}
	}
	return lines, err
}

// A table is each row's values as text, by their columns. A null is "".
type table []map[string]string

// spellRead is spell without sluice's own columns, and with 5.00 as 5.
func spellRead(values map[string]string) string {
	values["_file"], values["_loaded_at"], values["_superseded_at"] = "", "", ""
	for column, value := range values {
		if strings.Contains(value, ".") && strings.Trim(value, "0123456789.") == "" {
			values[column] = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
	}
	return spell(values)
}

// readParquet takes the files to have one schema, as a reader would, unless a rewrite may be under way.
func (d *destination) readParquet(stopped bool) (tables map[string]table, err error) {
	flat, _ := filepath.Glob("lake/*/*.parquet")
	partitioned, _ := filepath.Glob("lake/*/*=*/*.parquet")
	tables = map[string]table{}
	for _, output := range append(flat, partitioned...) {
		if name := strings.Split(output, "/")[1]; tables[name] == nil && err == nil {
			tables[name], err = query(d.db, fmt.Sprintf("FROM read_parquet('lake/%s/**/*.parquet', union_by_name = %t)", name, stopped))
		}
	}
	return tables, err
}

// readTables returns those of the wanted tables that exist.
func (d *destination) readTables(w *world, wanted []string) (map[string]table, error) {
	db := d.db
	switch _, missing := os.Stat(d.url); {
	case d.isIceberg():
		return d.readIceberg(w, wanted)
	case !d.isDatabase(), d.inFile && missing != nil:
		return nil, nil
	case d.name == "duckdb": // attaching a file is much quicker than opening it
		if _, err := db.Exec("ATTACH '" + d.url + "' AS w (READ_ONLY); USE w"); err != nil {
			return nil, err
		}
		defer func() { _, err := db.Exec("USE memory; DETACH w"); w.must(err) }()
	case d.name == "sqlite":
		var err error
		db, err = sql.Open("sqlite", d.url)
		w.must(err)
		defer db.Close()
	}
	tables := map[string]table{}
	list, err := query(db, d.listTables)
	for _, found := range list {
		for _, name := range found {
			if slices.Contains(wanted, name) && err == nil {
				tables[name], err = query(db, "SELECT * FROM "+name)
			}
		}
	}
	return tables, err
}

func (d *destination) readIceberg(w *world, wanted []string) (map[string]table, error) {
	tables := map[string]table{}
	for _, name := range wanted {
		content, err := icebergtest.Read(w.Context(), d.url, name)
		if err != nil {
			return nil, err
		}
		for _, row := range content.Rows {
			values := map[string]string{}
			for i, value := range row {
				if value != nil {
					values[content.Columns[i].Name] = *value
				}
			}
			tables[name] = append(tables[name], values)
		}
	}
	return tables, nil
}

func query(db *sql.DB, statement string) (all table, err error) {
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

package crash_test

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
)

// state returns, as sorted lines, all that a user would find after a run.
func (w *world) state() (lines []string) {
	if w.onlyIDs {
		return []string{fmt.Sprint(w.deliveredIDs())}
	}
	if w.loads() {
		lines = w.allRows()
	} else {
		for key, body := range w.copies() {
			lines = append(lines, fmt.Sprintf("copy %s %q", key, brief(body)))
		}
	}
	switch {
	case w.to == parquet:
		for key := range w.files(w.stored) {
			if journal := store.InJournal(key) && !strings.Contains(key, ".sluice-tmp-"); !journal && path.Ext(key) != ".parquet" {
				lines = append(lines, "left among the outputs: "+key)
			}
		}
	case w.loads():
		lines = append(lines, w.besideTable()...)
	case w.to == bucket && w.sim.Uploads() > 0 && !w.wasCut: // a cut can lose the ID of an empty one
		lines = append(lines, fmt.Sprint("unfinished uploads: ", w.sim.Uploads()))
	}
	if w.manifests {
		lines = append(lines, w.manifested()...)
	}
	if w.archive {
		lines = append(lines, w.archived()...)
	}
	if w.archive && !w.loads() { // if it was archived before it grew, its copy is the second part alone
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "copy new/growing.csv") })
	}
	return sorted(lines)
}

// archived returns what is left in the source, and each row in the archive as
// often as it is there.
func (w *world) archived() (lines []string) {
	for key := range w.files(w.source) {
		lines = append(lines, "still in the source: "+key)
	}
	for key, body := range w.files(w.archiveFolder()) {
		name, _, _ := strings.Cut(strings.TrimSuffix(key, ".csv"), "_")
		if !strings.HasSuffix(key, ".csv") {
			lines = append(lines, "left in the archive: "+key)
		}
		for _, row := range strings.Fields(body)[1:] {
			// What was archived before it grew is there in both of its versions.
			if line := "archived " + name + " " + row; name != "new/growing" || !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// deliveredIDs returns the first field of each row at the destination, in order.
func (w *world) deliveredIDs() (ids []int) {
	var text []string
	if w.loads() {
		text = w.allRows()
	} else {
		for _, body := range w.copies() {
			text = append(text, body)
		}
	}
	for _, match := range regexp.MustCompile(`(?m)(?:^| id:[\w ]+=)(\d+)`).FindAllStringSubmatch(strings.Join(text, "\n"), -1) {
		id, _ := strconv.Atoi(match[1])
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

func (w *world) copies() map[string]string {
	if w.to != bucket {
		return w.files(w.stored)
	}
	bodies := map[string]string{}
	for _, key := range w.sim.Bucket("out").Keys() {
		bodies[key] = string(w.sim.Bucket("out").Get(key).Body)
	}
	return bodies
}

// files returns every file beneath a folder, hidden ones included.
func (w *world) files(folder string) map[string]string {
	bodies, tree := map[string]string{}, os.DirFS(folder)
	must(w.T, fs.WalkDir(tree, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, err := fs.ReadFile(tree, key)
		bodies[key] = string(body)
		return err
	}))
	return bodies
}

// besideTable returns a database's other tables, its ledger and its superseded rows.
func (w *world) besideTable() []string {
	if w.to == iceberg {
		return slices.DeleteFunc(w.rows("t_superseded"), func(row string) bool { return w.mode != "append" || strings.Contains(row, "="+draft) })
	}
	tables := "information_schema.tables WHERE table_schema = current_schema()"
	switch w.to {
	case sqlite:
		tables = "(SELECT name AS table_name FROM sqlite_schema WHERE type = 'table')"
	case mariaDB, mySQL:
		tables = "information_schema.tables WHERE table_schema = database()"
	}
	lines := slices.Concat(w.query("table", "SELECT table_name FROM "+tables), w.query("ledger", "SELECT path, state FROM _sluice_files WHERE file NOT LIKE '_sluice/%'"))
	// A run that saw the draft has had to supersede it.
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, "=t_new_superseded") })
	if w.mode == "append" && !w.archive {
		lines = append(lines, w.query("superseded", "SELECT id FROM "+w.tableNames()[0]+"_superseded WHERE id <> "+draftID)...)
	}
	return lines
}

func (w *world) allRows() (lines []string) {
	for _, table := range w.tableNames() {
		lines = append(lines, w.rows(table)...)
	}
	return lines
}

// manifested returns each copy that a manifest lists as it is now, as often as it is listed.
func (w *world) manifested() (lines []string) {
	copies := w.copies()
	for name, body := range w.files(w.manifestFolder()) {
		if path.Ext(name) != ".jsonl" {
			lines = append(lines, "left among the manifests: "+name)
			continue
		}
		for line := range strings.Lines(body) {
			var listed struct{ Path, Checksum string }
			must(w.T, json.Unmarshal([]byte(line), &listed))
			if listed.Checksum == fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(copies[listed.Path]))) {
				lines = append(lines, "in a manifest: "+listed.Path)
			}
		}
	}
	return lines
}

func (w *world) rows(table string) []string {
	if w.to == iceberg {
		return w.icebergRows(table)
	}
	if w.to == parquet {
		table = fmt.Sprintf("'%s/%s/**/*.parquet'", w.stored, table)
	}
	return w.query("row", "SELECT * FROM "+table)
}

// icebergRows spells rows as query does. Of superseded ones it gives no types, which depend on when they were moved.
func (w *world) icebergRows(table string) (lines []string) {
	content, err := icebergtest.Read(w.Context(), w.destination, table)
	must(w.T, err)
	for _, row := range content.Rows {
		var fields []string
		for i, c := range content.Columns {
			switch {
			case row[i] == nil || c.Name == "_loaded_at" || c.Name == "_superseded_at":
			case table == "t":
				fields = append(fields, fmt.Sprintf("%s:%v=%s", c.Name, c.Type, brief(path.Base(*row[i]))))
			case c.Name == "id" || strings.HasPrefix(*row[i], draft):
				fields = append(fields, c.Name+"="+*row[i])
			}
		}
		lines = append(lines, table+" "+strings.Join(sorted(fields), " "))
	}
	return lines
}

func (w *world) connect() *sql.DB {
	driver, source := string(w.to), w.stored
	switch w.to {
	case mariaDB, mySQL:
		return servers.OpenMySQL(w.T, w.stored)
	case postgres:
		driver = "pgx"
	case parquet:
		driver, source = "duckdb", ""
	}
	db, err := sql.Open(driver, source)
	must(w.T, err)
	return db
}

// query spells each row with the names and types of its columns, in whatever
// order those were added, and without what differs from one world to the next.
func (w *world) query(label, query string) (lines []string) {
	db := w.connect()
	defer db.Close()
	rows, err := db.Query(query)
	if err != nil {
		w.Fatalf("%s: %v\n%s", query, err, &w.log)
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	must(w.T, err)
	values := make([]any, len(columns))
	for i := range values {
		values[i] = new(any)
	}
	for rows.Next() {
		must(w.T, rows.Scan(values...))
		var fields []string
		for i, c := range columns {
			value := fmt.Sprint(*values[i].(*any))
			if text, ok := (*values[i].(*any)).([]byte); ok {
				value = string(text)
			}
			if c.Name() == "_file" {
				value = path.Base(value)
			}
			if c.Name() != "_loaded_at" {
				fields = append(fields, fmt.Sprintf("%s:%s=%s", c.Name(), c.DatabaseTypeName(), brief(value)))
			}
		}
		lines = append(lines, label+" "+strings.Join(sorted(fields), " "))
	}
	must(w.T, rows.Err())
	return lines
}

func brief(text string) string {
	if len(text) < 200 {
		return text
	}
	return fmt.Sprintf("%d bytes, CRC %08x", len(text), crc32.ChecksumIEEE([]byte(text)))
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

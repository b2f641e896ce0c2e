package sql

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/testkit/servers"
)

// indexes counts those of sluice's on the table t that are for a purpose.
func (r *rig) indexes(purpose string) int {
	from := "(SELECT DISTINCT index_name AS name FROM information_schema.statistics WHERE table_schema = database() AND table_name = 't') i"
	switch r.kind {
	case enginePostgres:
		from = "(SELECT indexname AS name FROM pg_indexes WHERE tablename = 't') i"
	case engineSQLite:
		from = "(SELECT name FROM sqlite_schema WHERE tbl_name = 't') i"
	}
	return len(rowsOf(r, r.URL, from+" WHERE name LIKE '_sluice_"+purpose+"%'", []string{"name"}))
}

// hasScanned reports whether any search of the table t has had to do without spans.
func (r *rig) hasScanned() bool {
	return regexp.MustCompile(`"searches"|"lastRow":-1`).MatchString(rowsOf(r, r.URL, stateTable, []string{"state"})[0])
}

func TestAChangedFileIsFoundByItsSpan(t *testing.T) {
	bothWays(t, func(r *rig) {
		if r.kind == enginePostgres {
			return
		}
		r.Put("a.csv", "v\n1\n2\n")
		r.Put("b.csv", "")
		r.Put("c.csv", "v\n"+strings.Repeat("0\n", dialect.LargeFileRows+1000)) // MySQL takes it in two statements
		r.Put("d.csv", "v\n3\n")
		r.Load("a.csv", "b.csv", "c.csv", "d.csv")
		r.WantIn(ledgerTable+" WHERE row_count < 9 AND last_row - first_row >= row_count AND last_row > first_row", "count(*)", "0")
		r.exec("UPDATE t SET v = -v WHERE v > 0")
		r.Put("a.csv", "v\n4\n")
		r.Put("b.csv", "v\n5\n")
		r.Load("a.csv", "b.csv")
		r.Put("e.csv", "v\n0.5\n") // SQLite builds the table anew
		r.Load("e.csv")
		r.Put("d.csv", "v\n6\n")
		r.Load("d.csv")
		r.WantIn("t WHERE v + 0 <> 0", "count(*)", "4")
		r.WantIn("t WHERE v + 0 IN (4, 5, 0.5, 6)", "count(*)", "4")
		r.WantIn("t_superseded", "count(*)", "3")
		if r.hasScanned() {
			r.Error("the table was scanned")
		}
		if r.kind == engineDuckDB {
			return
		}
		plan := r.plan(func(p *part, explain func(string, []any) error) error {
			return p.forSpans([]ledger.Entry{{ID: "a", Span: ledger.Span{First: 1, Last: 2}}, {ID: "b", Span: ledger.Span{First: 9, Last: 9}}}, explain)
		})
		if !regexp.MustCompile(`^ "_sluice_row"|USING INTEGER PRIMARY KEY`).MatchString(plan) {
			r.Errorf("the plan is %s", plan)
		}
	})
}

func TestAnUpsertSearchesOnlyForAFileThatMayHaveLostKeys(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.Options = upsertByID()
		r.Put("a.csv", "id,v\n1,a\n2,a\n")
		r.Put("b.csv", "id,v\n2,b\n")
		r.Load("a.csv", "b.csv")
		for _, body := range []string{"2,c\n1,c\n", "1,d\n2,d\n3,d\n", "1,e\n3,e\n4,e\n"} {
			r.Put("a.csv", "id,v\n"+body)
			notes := fmt.Sprint(r.Load("a.csv").Notes)
			searched := strings.Contains(rowsOf(r, r.URL, stateTable, []string{"state"})[0], `"searches"`)
			if lostKey := !strings.Contains(body, "2,"); searched != lostKey || strings.Contains(notes, "1 row of the earlier version") != lostKey {
				r.Errorf("for %q, that it searched is %t, and the notes are %s", body, searched, notes)
			}
		}
	})
}

func TestAReplaceGoesBySpansUntilTheUserAddsARow(t *testing.T) {
	onEach(t, func(r *rig) {
		if r.kind != engineSQLite && !r.isMySQL() {
			return
		}
		r.Options.Mode = ledger.Replace
		r.Put("a.csv", "v\n1\n2\n")
		r.Put("b.csv", "v\n3\n")
		r.Load("a.csv", "b.csv")
		for v := 4; v < 7; v++ {
			r.Put("a.csv", fmt.Sprintf("v\n%d\n", v))
			r.Load("a.csv")
			r.Want("v", "3", fmt.Sprint(v))
		}
		use(r, r.URL, func(c *session, _ func(string) string) error {
			name, err := c.resolve("t")
			r.Must(err)
			p := &part{session: c, name: name, key: "t"}
			_, err = p.Snapshot()
			r.Must(err)
			entries, spanned, err := p.outgoing(load.Swap{Stage: "none"})
			if len(entries) != 2 || !spanned || r.hasScanned() {
				r.Errorf("the spans do not cover the table: %+v", entries)
			}
			return err
		})
		r.exec("INSERT INTO t (v) VALUES (9)")
		r.Put("a.csv", "v\n7\n")
		r.Load("a.csv")
		r.Want("v", "3", "7")
	})
}

// The count of rows and the last row's number stay as they were.
func TestRowsThatTakeThePlaceOfDeletedOnesAreFound(t *testing.T) {
	onEach(t, func(r *rig) {
		load := func(name, body string) {
			r.Put(name, "id,v\n"+body)
			r.Load(name)
		}
		load("a.csv", "1,old\n")
		load("a.csv", "1,new\n")
		load("b.csv", "2,b\n")
		r.exec("DELETE FROM t WHERE id = 2", "INSERT INTO t SELECT id, v, _file, _loaded_at FROM t_superseded")
		load("c.csv", "3,c\n")
		load("a.csv", "1,newest\n")
		r.Want("id,v", "1|newest", "3|c")

		r.reset()
		r.Options.Mode = ledger.Replace
		load("a.csv", "1,a\n")
		load("b.csv", "2,b\n3,b\n")
		r.exec("DELETE FROM t WHERE id = 3", "INSERT INTO t (id, v) VALUES (9, 'mine')")
		load("a.csv", "1,new\n")
		r.Want("id,v", "1|new", "2|b")
	})
}

func TestAReplaceLeavesSQLiteItsOwnRowNumbersWhereTheyMatter(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineSQLite)
	for statements, want := range map[string][]string{
		"CREATE TABLE k (id INTEGER PRIMARY KEY, _file TEXT, _loaded_at TIMESTAMPTZ); INSERT INTO k SELECT * FROM t; DROP TABLE t; ALTER TABLE k RENAME TO t": {"100", "300"},
		"CREATE TRIGGER x AFTER INSERT ON t WHEN new.id > 0 BEGIN INSERT INTO t (id) VALUES (-new.id); END":                                                   {"100", "300", "-100", "-300"},
	} {
		r.reset()
		r.Options.Mode = ledger.Replace
		r.Put("a.csv", "id\n100\n200\n")
		r.Load("a.csv")
		r.exec(statements)
		r.Put("a.csv", "id\n100\n300\n")
		r.Load("a.csv")
		r.Want("id", want...)
	}
}

func TestMySQLSettingsAboutKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineMySQL)
	r.URL = servers.OwnMySQL(t)
	for _, setting := range []string{"sql_generate_invisible_primary_key", "sql_require_primary_key", "sql_safe_updates"} {
		r.exec("SET GLOBAL " + setting + " = 1")
		for _, options := range []load.Options{{MaxBadRows: 1}, {Mode: ledger.Replace}, upsertByID()} {
			r.reset()
			r.Options = options
			for _, body := range []string{"1,a\n2,a\n", "1,b\n2,c\n"} {
				r.Put("a.csv", "id,v\n"+body+strings.Repeat("3,too,long\n", options.MaxBadRows))
				r.Load("a.csv")
			}
			if r.Want("id,v", "1|b", "2|c"); options.Mode == "" && r.hasScanned() {
				t.Errorf("under %s the table was scanned", setting)
			}
		}
		r.exec("SET GLOBAL " + setting + " = 0")
	}
}

// Between loads the user deletes, copies, moves and renumbers rows.
func TestAChangedFileLeavesNoRowWhateverTheUserHasDone(t *testing.T) {
	onEach(t, func(r *rig) {
		random := rand.New(rand.NewPCG(5, 6))
		for range 4 {
			r.reset()
			for version := range 8 {
				file, rows := random.IntN(3), 1+random.IntN(3)
				name := fmt.Sprint(file, ".csv")
				r.Put(name, "f,v\n"+strings.Repeat(fmt.Sprintf("%d,%d\n", file, version), rows))
				r.Load(name)
				r.WantIn(fmt.Sprint("t WHERE f = ", file), "v", slices.Repeat([]string{fmt.Sprint(version)}, rows)...)
				some := fmt.Sprint(" WHERE f = ", random.IntN(3))
				switch random.IntN(9) {
				case 0:
					r.exec("DELETE FROM t" + some)
				case 1:
					r.exec("INSERT INTO t SELECT * FROM t" + some)
				case 2:
					r.exec("CREATE TABLE u AS SELECT * FROM t", "DELETE FROM t", "INSERT INTO t SELECT * FROM u ORDER BY f DESC", "DROP TABLE u")
				case 3:
					r.exec("DELETE FROM t")
				case 4:
					r.exec("INSERT INTO t SELECT f, v, _file, '2001-01-01' FROM t" + some)
				}
			}
		}
	})
}

func TestAChangedFileIsFoundByAnIndex(t *testing.T) {
	onEach(t, func(r *rig) {
		if r.held.traits.NoIndexes {
			return
		}
		r.Put("large.csv", "v\n"+strings.Repeat("0\n", load.LargeTable))
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv", "large.csv")
		for n := range scansBeforeIndex + 2 {
			if got, want := r.indexes("file") == 1, n > scansBeforeIndex || r.held.traits.IndexesAhead; got != want {
				r.Fatalf("after %d changes, that there is an index is %t", n, got)
			}
			// The user's changes move rows, and add others with the file's name.
			r.exec("UPDATE t SET v = -v WHERE v > 0", "INSERT INTO t SELECT * FROM t WHERE v < 0")
			r.Put("a.csv", fmt.Sprintf("v\n%d\n", 2+n))
			r.Load("a.csv")
			r.WantIn("t WHERE v <> 0", "v", fmt.Sprint(2+n))
		}
		plan := r.plan(func(p *part, explain func(string, []any) error) error {
			r.Must(p.indexFiles())
			return p.forRowsOf(p.table, []ledger.Entry{{ID: "file:///a.csv"}}, explain)
		})
		if !strings.Contains(plan, ownPrefix+"file_") {
			r.Errorf("the plan is %s", plan)
		}
	})
}

func TestALoadDoesNotWaitForAVacuumToIndexItsRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, enginePostgres)
	large := "v\n" + strings.Repeat("0\n", load.LargeTable)
	r.Put("a.csv", "v\n1\n")
	r.Load("a.csv")
	use(r, r.URL, func(c *session, _ func(string) string) error {
		r.Must(c.exec("BEGIN; LOCK TABLE t IN SHARE UPDATE EXCLUSIVE MODE"))
		r.Put("b.csv", large)
		r.Load("b.csv")
		r.Put("a.csv", "v\n2\n")
		r.Load("a.csv")
		return c.exec("ROLLBACK")
	})
	r.WantIn("t WHERE v <> 0", "v", "2")
	r.Put("c.csv", large+"0\n")
	if r.Load("c.csv"); r.indexes("file") != 1 {
		r.Error("the next large load made no index")
	}
}

func TestTheUserCanGiveAMySQLTableAPrimaryKey(t *testing.T) {
	onEach(t, func(r *rig) {
		if !r.isMySQL() {
			return
		}
		r.Put("a.csv", "id,_sluice_row\n1,a\n")
		r.Load("a.csv")
		for i, change := range []string{"ADD PRIMARY KEY (id)", "MODIFY _sluice_row BIGINT NOT NULL AUTO_INCREMENT", "DROP COLUMN _sluice_row"} {
			r.exec("ALTER TABLE t " + change)
			r.Put("a.csv", fmt.Sprintf("id,_sluice_row\n1,b%d\n", i))
			r.Load("a.csv")
			r.Want("id,_sluice_row_", fmt.Sprint("1|b", i))
		}
	})
}

// plan returns how the database would find the rows of t for the conditions that a search gives.
func (r *rig) plan(search func(p *part, explain func(where string, args []any) error) error) (plan string) {
	use(r, r.URL, func(c *session, _ func(string) string) error {
		name, err := c.resolve("t")
		r.Must(err)
		p := &part{session: c, name: name, key: "t"}
		p.table, err = c.describe(name)
		r.Must(err)
		explain, fields := "EXPLAIN FORMAT=JSON", []any{new(string)}
		switch r.kind {
		case enginePostgres:
			explain = "EXPLAIN"
		case engineSQLite:
			explain, fields = "EXPLAIN QUERY PLAN", []any{new(string), new(int), new(int), new(string)}
		}
		return c.transact(dialect.Name{Table: "t"}, func() error {
			return search(p, func(where string, args []any) error {
				return c.each(explain+" SELECT v FROM t"+where, args, fields, func() { plan += *fields[len(fields)-1].(*string) })
			})
		})
	})
	_, plan, _ = strings.Cut(plan, map[bool]string{true: `"key":`}[r.isMySQL()]) // not those that it could have used
	return plan
}

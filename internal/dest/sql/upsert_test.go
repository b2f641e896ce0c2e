package sql

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

func upsertByID() load.Options { return load.Options{Mode: ledger.Upsert, Key: []string{"id"}} }

// Rows go straight into sluice's own table while their keys are new, and never into the user's.
func TestAFirstUpsertAgreesWithAMap(t *testing.T) {
	bothWays(t, func(r *rig) {
		for _, usersOwn := range []bool{false, true} {
			if r.reset(); usersOwn {
				r.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, op VARCHAR(9), v VARCHAR(9))")
			}
			r.Options, r.OneByOne = upsertByID(), true
			r.Options.DeleteWhen = "op=D"
			random, want := rand.New(rand.NewPCG(3, 4)), map[int]string{}
			for age, name := range []string{"b", "a", "d", "c"} { // they are loaded by name
				body := "id,op,v\n"
				for row := range 2500 {
					id, op, v := random.IntN(6000), "IUUD"[random.IntN(4)], fmt.Sprint(name, row)
					if row%7 == 0 {
						v = ""
					}
					body += fmt.Sprintf("%d,%c,%s\n", id, op, v)
					if want[id] = fmt.Sprint(id, "|", cmp.Or(v, "NULL")); op == 'D' {
						delete(want, id)
					}
				}
				r.PutAt(name+".csv", body, r.Clock.Add(time.Duration(age)*time.Hour))
			}
			r.Load("a.csv", "b.csv", "c.csv", "d.csv")
			r.Want("id,v", slices.Collect(maps.Values(want))...)
		}
	})
}

func TestARunSeesTheKeysThatAnotherHasAdded(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options = upsertByID()
		r.Put("a.csv", "id,v\n1,a\n")
		r.Put("b.csv", "id,v\n2,b\n3,b\n")
		r.Put("c.csv", "id,v\n2,c\n")
		o := desttest.NewOutcome()
		files, err := r.List(&o.Opens)
		r.Must(err)
		r.WithLoader(func(first *load.Loader) {
			r.Must(first.Deliver(r.Context(), slices.Values(files[:1]), o))
			r.WithLoader(func(other *load.Loader) { r.Must(other.Deliver(r.Context(), slices.Values(files[1:2]), o)) })
			r.Must(first.Deliver(r.Context(), slices.Values(files[2:]), o))
		})
		r.Want("id,v", "1|a", "2|c", "3|b")
	})
}

func TestAnUpsertGoesByTheRowsThatTheUserHasLeft(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options = upsertByID()
		r.PutAt("a.csv", "id,v\n1,a\n2,a\n", r.Clock.Add(time.Hour))
		r.Load("a.csv")
		r.exec("DELETE FROM t")
		r.PutAt("late.csv", "id,v\n1,late\n3,late\n", r.Clock)
		r.Load("late.csv")
		r.Want("id,v", "3|late")
		r.exec("INSERT INTO t (id, v) VALUES (4, 'mine')")
		r.PutAt("b.csv", "id,v\n2,b\n4,b\n", r.Clock.Add(2*time.Hour))
		r.Load("b.csv")
		r.Want("id,v", "2|b", "3|late", "4|b")
	})
}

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

func TestATableInThePlaceOfARenamedOneIsIndexed(t *testing.T) {
	onEach(t, func(r *rig) {
		if r.held.traits.NoIndexes {
			return
		}
		r.Options = upsertByID()
		r.Put("a.csv", "id\n1\n")
		r.Load("a.csv")
		r.exec("ALTER TABLE t RENAME TO former")
		r.Load("a.csv")
		r.Put("b.csv", "id\n2\n")
		r.Load("b.csv")
		if n := r.indexes("key"); n != 1 {
			r.Errorf("the key has %d indexes", n)
		}
	})
}

func TestAChangedFileIsFoundByAnIndex(t *testing.T) {
	onEach(t, func(r *rig) {
		if r.held.traits.NoIndexes {
			return
		}
		r.Put("large.csv", "v\n"+strings.Repeat("0\n", largeTable))
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv", "large.csv")
		for n := range r.held.traits.IndexFilesFrom + 1 {
			if got, want := r.indexes("file"), int(n/r.held.traits.IndexFilesFrom); got != want {
				r.Fatalf("after %d changes there are %d indexes, want %d", n, got, want)
			}
			// The user's changes move rows, and add others with the file's name.
			r.exec("UPDATE t SET v = -v WHERE v > 0", "INSERT INTO t SELECT * FROM t WHERE v < 0")
			r.Put("a.csv", fmt.Sprintf("v\n%d\n", 2+n))
			r.Load("a.csv")
			r.WantIn("t WHERE v <> 0", "v", fmt.Sprint(2+n))
		}
		if plan := r.planByFile(); !strings.Contains(plan, ownPrefix+"file_") {
			r.Errorf("the plan is %s", plan)
		}
	})
}

// planByFile returns how the database would find a file's rows in t.
func (r *rig) planByFile() (plan string) {
	use(r, r.URL, func(c *session, _ func(string) string) error {
		name, err := c.resolve("t")
		r.Must(err)
		p := &part{session: c, name: name, key: "t"}
		p.table, err = c.describe(name)
		r.Must(err)
		file, _ := p.stamps()
		explain, fields := "EXPLAIN FORMAT=JSON", []any{new(string)}
		switch r.kind {
		case enginePostgres:
			explain = "EXPLAIN"
		case engineSQLite:
			explain, fields = "EXPLAIN QUERY PLAN", []any{new(string), new(int), new(int), new(string)}
		}
		return c.transact(dialect.Name{Table: "t"}, func() error {
			r.Must(p.indexFiles(9))
			return p.forFiles(file, []string{"file:///a.csv"}, func(where string, args []any) error {
				return c.each(explain+" SELECT v FROM t"+where, args, fields, func() { plan += *fields[len(fields)-1].(*string) })
			})
		})
	})
	_, plan, _ = strings.Cut(plan, map[bool]string{true: `"key":`}[r.isMySQL()]) // not those that it could have used
	return plan
}

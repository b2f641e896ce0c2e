package sql

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/dest/desttest"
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

func TestAKeyThatIsDeletedAndAddedInAnotherCaseKeepsItsRow(t *testing.T) {
	onEach(t, func(r *rig) {
		collation := "NOCASE"
		if r.kind == enginePostgres {
			return
		} else if r.isMySQL() {
			collation = "utf8mb4_general_ci"
		}
		r.exec("CREATE TABLE t (id VARCHAR(9) COLLATE "+collation+", op VARCHAR(9))", "INSERT INTO t VALUES ('abc', 'I')")
		r.Options = upsertByID()
		r.Options.DeleteWhen = "op=D"
		r.Put("a.csv", "id,op\nabc,D\nABC,I\n")
		r.Load("a.csv")
		r.Want("id,op", "ABC|I")
	})
}

// rowsRead returns how many rows a MySQL server reads for some work on the table t.
func (r *rig) rowsRead(work func(p *part)) (rows int64) {
	use(r, r.URL, func(c *session, _ func(string) string) error {
		name, err := c.resolve("t")
		r.Must(err)
		p := (&Table{db: c.database, name: name, key: "t"}).livePart(c)
		_, err = p.Snapshot()
		r.Must(err)
		var n int64
		count := func(sign int64) error {
			return c.each("SHOW SESSION STATUS LIKE 'Handler_read%'", nil, []any{new(string), &n}, func() { rows += sign * n })
		}
		r.Must(count(-1))
		work(p)
		return count(1)
	})
	return rows
}

func TestAMySQLUpsertDoesNotReadTheTableForEachRow(t *testing.T) {
	const rows = 500
	onEach(t, func(r *rig) {
		if !r.isMySQL() {
			return
		}
		for _, keys := range []string{"", ", INDEX (v)", ", INDEX (id, name(9))", ", UNIQUE (id)"} {
			r.reset()
			r.exec("CREATE TABLE t (id INT, name VARCHAR(2000), v INT"+keys+") STATS_AUTO_RECALC = 0", "ANALYZE TABLE t")
			r.Options = load.Options{Mode: ledger.Upsert, Key: []string{"id", "name"}}
			body := "id,name,v\n"
			for id := range rows {
				body += fmt.Sprintf("%d,a,1\n", id)
			}
			r.Put("a.csv", body)
			r.Load("a.csv")
			read := r.rowsRead(func(p *part) {
				a := &applying{merging: &merging{part: p, columns: p.table.Columns, keyAt: []int{0, 1}}}
				r.Must(a.planJoins())
				r.Must(a.copyIn(a.allAt(), func(int) bool { return false }))
				r.Must(p.exec("INSERT INTO " + incoming.Table + " SELECT id, name, 2, 0 FROM t"))
				r.Must(a.update())
			})
			if r.WantIn("t", "sum(v)", fmt.Sprint(2*rows)); read > 20*rows {
				r.Errorf("with the keys %q, an update of %d rows read %d", keys, rows, read)
			}
		}
	})
}

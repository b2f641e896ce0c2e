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

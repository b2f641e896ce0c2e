package sql

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

func TestUpsertLetsTheNewestFileWin(t *testing.T) {
	bothWays(t, func(r *rig) {
		for _, usersOwn := range []bool{false, true} {
			r.reset()
			if usersOwn {
				r.exec("CREATE TABLE t (shop VARCHAR(9), id INTEGER, v VARCHAR(9), mine VARCHAR(9), PRIMARY KEY (shop, id))")
			}
			r.Options = load.Options{Mode: ledger.Upsert, Key: []string{"Shop,id"}}
			at := func(hour int) time.Time { return r.Clock.Add(time.Duration(hour) * time.Hour) }
			r.PutAt("a.csv", "shop,id,v\nx,1,first\nx,1,a\nx,2,a\n", at(3))
			r.PutAt("b.csv", "shop,id,v\nx,1,b\nx,3,b\ny,1,b\n", at(1))
			r.Load("a.csv", "b.csv")
			if usersOwn {
				r.exec("UPDATE t SET mine = 'kept'")
			}
			r.PutAt("b.csv", "shop,id,v\ny,1,b2\n", at(5)) // what it no longer has stays, at its old age
			r.Load("b.csv")
			r.PutAt("late.csv", "shop,id,v\nx,2,late\nx,3,late\nx,4,late\ny,1,late\n", at(2))
			r.Load("late.csv")
			r.Want("shop,id,v", "x|1|a", "x|2|a", "x|3|late", "x|4|late", "y|1|b2")
			if usersOwn {
				r.WantIn("t WHERE mine IS NULL", "id", "4")
			}

			r.Put("bad.csv", "shop,id,v\nx,,none\n")
			r.Fails("bad.csv", "line 2", `"id"`)
			r.Put("bad.csv", "shop,v\nx,none\n")
			r.Fails("bad.csv", `"id"`)
		}
	})
}

func (r *rig) wantNoStage() {
	r.Helper()
	r.WantIn(stateTable, "table_name", "t")
	r.WantIn(ledgerTable+" WHERE table_name <> 't'", "file")
	catalog := map[engine]string{engineSQLite: "(SELECT name AS table_name FROM sqlite_schema) s WHERE 1", engineMySQL: "information_schema.tables WHERE table_schema = database()", engineMariaDB: "information_schema.tables WHERE table_schema = database()"}[r.kind]
	if catalog == "" {
		catalog = "information_schema.tables WHERE true"
	}
	r.WantIn(catalog+" AND table_name LIKE '%sluice_next%'", "table_name")
}

func TestReplace(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.Options.Mode, r.OneByOne = ledger.Replace, true
		r.Put("a.csv", "v\n1.5\n")
		r.Put("b.csv", "v\n007\n")
		r.Put("c.csv", "v\nc\n")
		r.Load("a.csv", "b.csv", "c.csv")
		r.exec("CREATE VIEW v AS SELECT v FROM t")
		defer r.exec("DROP VIEW v")
		if o := r.Load(); o.Opens.Load() != 0 || len(o.Keys(dest.Unchanged)) != 3 {
			r.Fatalf("with nothing new, %d files were opened: %v", o.Opens.Load(), o.Results)
		}

		r.Put("b.csv", "v,extra\nb,1\n")
		r.Remove("c.csv")
		r.Put("d.csv", "v\nragged,row\n")
		r.WantWords(strings.Join(r.Fails("d.csv", "line 2").Notes, "\n"), "left as it was")
		r.WantTypes("v text")
		r.WantIn("v", "v", "1.5", "007", "c")

		r.Record("d.csv", ledger.Skipped)
		if !r.Load("b.csv").Results["b.csv"].Replaced {
			r.Fatal("b.csv was not reported as a replacement")
		}
		r.Want("v,extra", "1.5|NULL", "b|1")
		r.Remove("a.csv")
		r.WantWords(strings.Join(r.Load().Notes, "\n"), "removed the rows of 1 file no longer selected")
		r.WantIn("v", "v", "b")

		r.Remove("b.csv")
		r.WantWords(strings.Join(r.Load().Notes, "\n"), "no file is selected")
		r.Want("v", "b")
		r.wantNoStage()
		r.WantIn(ledgerTable, "path,state", "b.csv|delivered", "d.csv|skipped")
	})
}

func TestReplaceInATableThatTheUserMade(t *testing.T) {
	onEach(t, func(r *rig) {
		r.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, clock TIME, origin VARCHAR(9) DEFAULT 'default')")
		r.exec("INSERT INTO t (id) VALUES (1), (9)")
		r.Options.Mode = ledger.Replace
		r.Put("a.csv", "id,clock\n1,10:00:00\n")
		r.Put("b.csv", "id\n2\n")
		r.Load("a.csv", "b.csv")
		r.Load()
		r.Put("b.csv", "id\n3\n")
		r.Load("a.csv", "b.csv")
		r.Want("id,clock,origin", "1|10:00:00|default", "3|NULL|default")

		r.Put("b.csv", "id\n1\n")
		if _, err := r.Run(r.Context()); err == nil || !strings.Contains(err.Error(), "left as it was") {
			r.Fatalf("got %v", err)
		}
		r.Want("id", "1", "3")
		r.wantNoStage()
	})
}

func TestAReplaceWhoseStageWasDroppedStartsOver(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options.Mode = ledger.Replace
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		r.Put("b.csv", "v\n2\n")
		r.Put("c.csv", "v\n3\n")
		r.WithLoader(func(slow *load.Loader) {
			o := desttest.NewOutcome()
			files, err := r.List(&o.Opens)
			r.Must(err)
			r.Must(slow.Deliver(r.Context(), slices.Values(files[:2]), o))
			r.WithLoader(func(other *load.Loader) {
				_, err := other.Finish(r.Context(), dest.Run{}, o)
				r.Must(err)
			})
			r.Must(slow.Deliver(r.Context(), slices.Values(files[2:]), o))
			if again, err := slow.Finish(r.Context(), dest.Run{Complete: true, Selected: 3}, o); !again || err != nil {
				r.Fatalf("Finish returned %v, %v", again, err)
			}
		})
		r.Want("v", "1")
		r.wantNoStage()
	})
}

package sql

import (
	"slices"
	"strings"
	"testing"
	"time"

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
			at := func(hour int) time.Time { return r.clock.Add(time.Duration(hour) * time.Hour) }
			r.putAt("a.csv", "shop,id,v\nx,1,first\nx,1,a\nx,2,a\n", at(3))
			r.putAt("b.csv", "shop,id,v\nx,1,b\nx,3,b\ny,1,b\n", at(1))
			r.load("a.csv", "b.csv")
			if usersOwn {
				r.exec("UPDATE t SET mine = 'kept'")
			}
			r.putAt("b.csv", "shop,id,v\ny,1,b2\n", at(5)) // what it no longer has stays, at its old age
			r.load("b.csv")
			r.putAt("late.csv", "shop,id,v\nx,2,late\nx,3,late\nx,4,late\ny,1,late\n", at(2))
			r.load("late.csv")
			r.want("shop,id,v", "x|1|a", "x|2|a", "x|3|late", "x|4|late", "y|1|b2")
			if usersOwn {
				r.wantIn("t WHERE mine IS NULL", "id", "4")
			}

			r.put("bad.csv", "shop,id,v\nx,,none\n")
			r.fails("bad.csv", "line 2", `"id"`)
			r.put("bad.csv", "shop,v\nx,none\n")
			r.fails("bad.csv", `"id"`)
		}
	})
}

func TestUpsertByNameWhileTheKeyChangesType(t *testing.T) {
	onEach(t, func(r *rig) {
		for _, reversed := range []bool{false, true} {
			r.reset()
			r.Options, r.OneByOne, r.Reversed = load.Options{Mode: ledger.Upsert, Key: []string{"id"}, OrderBy: load.ByName}, true, reversed
			r.put("4.csv", "id,v\n007,d\nK,d\nk,d\n")
			r.put("3.csv", "id,v\n1.50,c\n")
			r.put("2.csv", "id,v\n1.5,b\n7,b\n")
			r.put("1.csv", "id,v\n7,a\n8,a\n")
			r.load("1.csv", "2.csv", "3.csv", "4.csv")
			r.want("id,v", "007|d", "K|d", "k|d", "1.50|c", "1.5|b", "7|b", "8|a")
		}
	})
}

func TestAppendingToAnUpsertedTableFails(t *testing.T) {
	onEach(t, func(r *rig) {
		upsert := load.Options{Mode: ledger.Upsert, Key: []string{"id"}, OrderBy: load.ByName}
		r.Options = upsert
		r.put("1.csv", "id,v\n1,old\n")
		r.load("1.csv")

		r.Options = load.Options{}
		r.put("2.csv", "id,v\n1,new\n")
		r.fails("2.csv", "--mode upsert")
		r.Options = upsert
		r.load("2.csv")
		r.want("id,v", "1|new")

		r.Options = load.Options{Mode: ledger.Replace}
		r.load("1.csv", "2.csv")
		r.Options = load.Options{}
		r.put("3.csv", "id,v\n1,more\n")
		r.load("3.csv")
		r.want("id,v", "1|old", "1|new", "1|more")
	})
}

func (r *rig) wantNoStage() {
	r.Helper()
	r.wantIn(stateTable, "table_name", "t")
	r.wantIn(ledgerTable+" WHERE table_name <> 't'", "file")
	catalog := map[engine]string{engineSQLite: "(SELECT name AS table_name FROM sqlite_schema) s WHERE 1", engineMySQL: "information_schema.tables WHERE table_schema = database()"}[r.kind]
	if catalog == "" {
		catalog = "information_schema.tables WHERE true"
	}
	r.wantIn(catalog+" AND table_name LIKE '%sluice_next%'", "table_name")
}

func TestReplace(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.Options.Mode, r.OneByOne = ledger.Replace, true
		r.put("a.csv", "v\n1.5\n")
		r.put("b.csv", "v\n007\n")
		r.put("c.csv", "v\nc\n")
		r.load("a.csv", "b.csv", "c.csv")
		r.exec("CREATE VIEW v AS SELECT v FROM t")
		defer r.exec("DROP VIEW v")
		if o := r.load(); o.opens.Load() != 0 || len(o.keys(dest.Unchanged)) != 3 {
			r.Fatalf("with nothing new, %d files were opened: %v", o.opens.Load(), o.results)
		}

		r.put("b.csv", "v,extra\nb,1\n")
		r.remove("c.csv")
		r.put("d.csv", "v\nragged,row\n")
		r.wantWords(strings.Join(r.fails("d.csv", "line 2").notes, "\n"), "left as it was")
		r.wantTypes("v text")
		r.wantIn("v", "v", "1.5", "007", "c")

		r.record("d.csv", ledger.Skipped)
		if !r.load("b.csv").results["b.csv"].Replaced {
			r.Fatal("b.csv was not reported as a replacement")
		}
		r.want("v,extra", "1.5|NULL", "b|1")
		r.remove("a.csv")
		r.wantWords(strings.Join(r.load().notes, "\n"), "removed the rows of 1 file no longer selected")
		r.wantIn("v", "v", "b")

		r.remove("b.csv")
		r.wantWords(strings.Join(r.load().notes, "\n"), "no file is selected")
		r.want("v", "b")
		r.wantNoStage()
		r.wantIn(ledgerTable, "path,state", "b.csv|delivered", "d.csv|skipped")
	})
}

func TestReplaceAfterOtherModes(t *testing.T) {
	onEach(t, func(r *rig) {
		for _, options := range []load.Options{{OnChange: ledger.Keep}, {Mode: ledger.Upsert, Key: []string{"v"}}} {
			r.reset()
			r.Options = options
			for _, body := range []string{"v\nold\n", "v\nnew\n"} {
				r.put("a.csv", body)
				r.load("a.csv")
			}
			r.Options = load.Options{Mode: ledger.Replace}
			r.load("a.csv")
			r.load()
			r.want("v", "new")
		}
	})
}

func TestReplaceInATableThatTheUserMade(t *testing.T) {
	onEach(t, func(r *rig) {
		r.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, clock TIME, origin VARCHAR(9) DEFAULT 'default')")
		r.exec("INSERT INTO t (id) VALUES (1), (9)")
		r.Options.Mode = ledger.Replace
		r.put("a.csv", "id,clock\n1,10:00:00\n")
		r.put("b.csv", "id\n2\n")
		r.load("a.csv", "b.csv")
		r.load()
		r.put("b.csv", "id\n3\n")
		r.load("a.csv", "b.csv")
		r.want("id,clock,origin", "1|10:00:00|default", "3|NULL|default")

		r.put("b.csv", "id\n1\n")
		if _, err := r.run(r.Context()); err == nil || !strings.Contains(err.Error(), "left as it was") {
			r.Fatalf("got %v", err)
		}
		r.want("id", "1", "3")
		r.wantNoStage()
	})
}

func TestReplaceWithDuplicates(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options = load.Options{Mode: ledger.Replace, SkipDuplicates: true}
		r.put("a.csv", "v\n1\n")
		r.put("b.csv", "v\n1\n")
		r.load("a.csv")
		r.load()
		r.remove("a.csv")
		r.load("b.csv")
		r.want("v", "1")
	})
}

func TestAReplaceWhoseStageWasDroppedStartsOver(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options.Mode = ledger.Replace
		r.put("a.csv", "v\n1\n")
		r.load("a.csv")
		r.put("b.csv", "v\n2\n")
		r.put("c.csv", "v\n3\n")
		r.withSink(func(slow *load.Loader) {
			o := &outcome{results: map[string]dest.Result{}}
			files, err := r.list(&o.opens)
			r.must(err)
			r.must(slow.Deliver(r.Context(), slices.Values(files[:2]), o))
			r.withSink(func(other *load.Loader) {
				_, err := other.Finish(r.Context(), dest.Run{}, o)
				r.must(err)
			})
			r.must(slow.Deliver(r.Context(), slices.Values(files[2:]), o))
			if again, err := slow.Finish(r.Context(), dest.Run{Complete: true, Selected: 3}, o); !again || err != nil {
				r.Fatalf("Finish returned %v, %v", again, err)
			}
		})
		r.want("v", "1")
		r.wantNoStage()
	})
}

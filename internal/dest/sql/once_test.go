package sql

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/load"

	"errors"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

func TestEachFileLoadsOnce(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a/orders.csv", "id,name\n1,x\n2,y\n")
		r.put("empty.csv", "")
		o := r.load("a/orders.csv", "empty.csv")
		if got := o.results["a/orders.csv"]; got.Rows != 2 || got.Replaced || o.moved != got.File.Size || o.passes != 1 {
			r.Fatalf("result %+v, %d bytes moved in %d passes", got, o.moved, o.passes)
		}
		r.load()

		// An equal time, an older time and the same name elsewhere are all new.
		r.putAt("b/orders.csv", "NAME,Id\nz,3\n", r.clock)
		r.putAt("0.csv", "id\n4\n", r.clock.AddDate(-1, 0, 0))
		if o := r.load("0.csv", "b/orders.csv"); o.opens.Load() != 2 {
			r.Fatalf("two files were opened %d times", o.opens.Load())
		}
		r.want("id,name", "1|x", "2|y", "3|z", "4|NULL")
		r.wantIn("t WHERE _file LIKE 'file:%/b/orders.csv' AND _loaded_at > '2020-01-01'", "id", "3")
	})
}

func TestChangedFiles(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a.csv", "v\nA\n")
		r.put("A.csv", "v\nother\n")
		r.load("A.csv", "a.csv")

		r.put("a.csv", "v\nA\n") // touched
		if got := r.load("a.csv").results["a.csv"]; !got.Replaced || got.Superseded != 0 || got.SameAs != "" {
			r.Fatalf("touched: %+v", got)
		}
		r.put("a.csv", "v\nA\nmore\n")
		r.load("a.csv")
		r.want("v", "A", "more", "other")
		if r.describe("t_superseded") != nil {
			r.Fatal("a file that only grew had its rows superseded")
		}

		r.put("a.csv", "v,n\nB,1\n")
		if got := r.load("a.csv").results["a.csv"]; got.Superseded != 2 {
			r.Fatalf("rewritten: %+v", got)
		}
		r.put("a.csv", "v,n\nragged,1,2\n")
		r.fails("a.csv", "line 2")
		r.want("v", "B", "other")
		r.put("a.csv", "v,n\nA,1.5\n")
		r.load("a.csv")
		r.want("v,n", "A|1.5", "other|NULL")
		r.wantIn("t_superseded", "v,n", "A|NULL", "more|NULL", "B|1.0")
		r.put("a.csv", "v,n\nC,1.25\n")
		r.load("a.csv")
		r.wantIn("t_superseded WHERE n IS NOT NULL", "v,n", "A|1.50", "B|1.00")
	})
}

func TestRenameAndNewFile(t *testing.T) {
	onEach(t, func(r *rig) {
		for _, r.Options.SkipDuplicates = range []bool{false, true} {
			r.OneByOne = true
			r.put("cur.csv", "v\nold\n")
			r.load("cur.csv")
			r.must(os.Rename(filepath.Join(r.Folder, "cur.csv"), filepath.Join(r.Folder, "cur.1.csv")))
			r.put("cur.csv", "v\nnew\n")
			r.load("cur.1.csv", "cur.csv")
			r.want("v", "old", "new")
			r.reset()
		}
	})
}

func TestOnChange(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("daily.csv", "v\nmon\n")
		r.load("daily.csv")
		r.put("daily.csv", "v\ntue\n")
		r.Options.OnChange = ledger.Fail
		r.fails("daily.csv", "--on-change", "forget")
		r.fails("daily.csv", "--on-change")
		r.Options.OnChange = ledger.Ignore
		if got := r.load().keys(dest.Ignored); len(got) != 1 || len(r.load().results) != 0 {
			r.Fatalf("ignored %q, or not for good", got)
		}
		r.want("v", "mon")

		r.Options.OnChange = ledger.Keep
		r.put("daily.csv", "v\nwed\n")
		r.load("daily.csv")
		r.put("daily.csv", "v\nwed\n") // touched, so not another day's
		r.load("daily.csv")
		r.record("daily.csv", ledger.Forgotten)
		r.load("daily.csv")
		r.want("v", "mon", "wed")

		r.Options.OnChange = ""
		r.put("daily.csv", "v\nthu\n")
		r.load("daily.csv")
		r.want("v", "mon", "thu")
		r.wantIn("t_superseded", "v", "wed")
	})
}

func TestAFileThatFollowsAnArchivedOneIsNew(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options.OnChange = ledger.Fail
		r.put("a.csv", "v\nfirst\n")
		r.load("a.csv")
		r.record("a.csv", ledger.Archived)
		r.put("a.csv", "v\nbad,row\n")
		r.fails("a.csv", "line 2")
		r.put("a.csv", "v\nsecond\n")
		if r.load("a.csv").results["a.csv"].Replaced {
			r.Fatal("reported as a replacement")
		}
		r.record("a.csv", ledger.Forgotten)
		r.load("a.csv")
		r.want("v", "first", "second")

		r.Options.OnChange = ""
		r.put("a.csv", "v\nthird\n")
		r.load("a.csv")
		r.record("a.csv", ledger.Archived)
		r.record("a.csv", ledger.Forgotten) // and brought back from the archive
		r.load("a.csv")
		r.want("v", "first", "third")
	})
}

func TestMarkSkipAndForget(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("marked.csv", "v\n1\n")
		r.put("bad.csv", "v\n1,2\n")
		r.put("good.csv", "v\n2\n")
		r.record("marked.csv", ledger.Marked)
		r.fails("bad.csv", "line 2")
		r.fails("bad.csv", "line 2")
		if got := r.entries(ledger.Query{State: ledger.Failed}); len(got) != 1 || got[0].Path != "bad.csv" || !strings.Contains(got[0].Error, "line 2") {
			r.Fatalf("failed entries: %+v", got)
		}
		r.record("bad.csv", ledger.Skipped)
		r.load()
		r.want("v", "2")

		r.record("marked.csv", ledger.Forgotten)
		r.record("good.csv", ledger.Forgotten)
		if got := r.entries(ledger.Query{Contains: "good"}); len(got) != 1 || got[0].Rows != 1 || got[0].Hash == "" {
			r.Fatalf("a forgotten entry lost its holding: %+v", got)
		}
		r.load("good.csv", "marked.csv")
		r.want("v", "1", "2")
	})
}

func TestDuplicates(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a.csv", "v\n1\n")
		r.put("b.csv", "v\n1\n")
		r.put("h1.csv", "v\n")
		if got := r.load("a.csv", "b.csv", "h1.csv").results["b.csv"]; !strings.HasSuffix(got.SameAs, "/a.csv") {
			r.Fatalf("b.csv: %+v", got)
		}
		r.Options.SkipDuplicates = true
		r.put("c.csv", "v\n1\n")
		r.put("d.csv", "v\n2\n")
		r.put("e.csv", "v\n2\n")
		r.put("h2.csv", "v\n")
		if got := r.load("d.csv", "h2.csv").keys(dest.Duplicate); !slices.Equal(got, []string{"c.csv", "e.csv"}) {
			r.Fatalf("duplicates %q", got)
		}
		r.put("d.csv", "v\n2\n")
		r.load("d.csv")
		r.want("v", "1", "1", "2")
	})
}

func TestDroppingTheTableClearsItsLedger(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("a.csv", "v\n1\n")
		r.load("a.csv")
		r.put("a.csv", "v\n2\n")
		r.load("a.csv")
		r.exec("DELETE FROM t") // as a consumer of a staging table does
		r.load()

		r.exec("DROP TABLE t")
		reader, err := Open(r.Context(), Config{URL: r.URL, Table: "t", Config: load.Config{ReadOnly: true}})
		r.must(err)
		for entry := range reader.Entries(r.Context(), ledger.Query{}) {
			r.Errorf("a reader still sees %+v", entry)
		}
		r.must(reader.Close())
		r.put("a.csv", "v\nword\n")
		r.load("a.csv")
		r.put("a.csv", "v\n3\n")
		r.load("a.csv")
		r.wantIn("t_superseded", "v", "1", "word")

		for range 2 { // made anew between two runs
			r.exec("DROP TABLE t")
			r.exec("CREATE TABLE t (v INTEGER)")
			r.exec("CREATE INDEX by_v ON t (v)")
			r.load("a.csv")
			r.want("v", "3")
		}
		r.exec("CREATE TABLE rebuilt AS SELECT * FROM t")
		r.exec("DROP TABLE t")
		r.exec("ALTER TABLE rebuilt RENAME TO t")
		r.load()
	})
}

func TestAFileThatChangesUnderTheRunIsNotRecorded(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a.csv", "v\n"+lines(5, "#"))
		o := &outcome{results: map[string]dest.Result{}}
		files, err := r.list(&o.opens)
		r.must(err)
		r.put("a.csv", "v\n"+lines(10, "#"))
		r.withSink(func(s *load.Loader) { r.must(s.Deliver(r.Context(), slices.Values(files), o)) })
		if err := o.results["a.csv"].Err; !errors.Is(err, store.ErrChanged) || len(r.entries(ledger.Query{})) > 0 {
			r.Fatalf("got %v, or an entry", err)
		}
		r.load("a.csv")
		r.want("v", strings.Fields(lines(10, "#"))...)
	})
}

func TestAFileThatIsOfferedTwiceLoadsOnce(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("a.csv", "v\n1\n")
		o := &outcome{results: map[string]dest.Result{}}
		files, err := r.list(&o.opens)
		r.must(err)
		r.withSink(func(s *load.Loader) { r.must(s.Deliver(r.Context(), slices.Values(append(files, files...)), o)) })
		r.want("v", "1")
	})
}

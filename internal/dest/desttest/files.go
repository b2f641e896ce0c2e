package desttest

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/store"
)

var fileTests = []test{
	{"EachFileLoadsOnce", eachFileLoadsOnce, bothWays},
	{"ChangedFiles", changedFiles, bothWays},
	{"RenameAndNewFile", renameAndNewFile, inMemory},
	{"OnChange", onChange, inMemory},
	{"AFileThatFollowsAnArchivedOneIsNew", aFileThatFollowsAnArchivedOneIsNew, inMemory},
	{"MarkSkipAndForget", markSkipAndForget, inMemory},
	{"Duplicates", duplicates, bothWays},
	{"AFileThatChangesUnderTheRunIsNotRecorded", aFileThatChangesUnderTheRunIsNotRecorded, bothWays},
	{"AFileThatIsOfferedTwiceLoadsOnce", aFileThatIsOfferedTwiceLoadsOnce, inMemory},
}

func eachFileLoadsOnce(r *Rig) {
	r.Put("a/orders.csv", "id,name\n1,x\n2,y\n")
	r.Put("empty.csv", "")
	o := r.Load("a/orders.csv", "empty.csv")
	if got := o.Results["a/orders.csv"]; got.Rows != 2 || got.Replaced || o.Bytes < got.File.Size || !r.Destination.Surveys && (o.Bytes != got.File.Size || o.Passes != 1) {
		r.Fatalf("result %+v, %d bytes moved in %d passes", got, o.Bytes, o.Passes)
	}
	r.Load()

	// An equal time, an older time and the same name elsewhere are all new.
	r.PutAt("b/orders.csv", "NAME,Id\nz,3\n", r.Clock)
	r.PutAt("0.csv", "id\n4\n", r.Clock.AddDate(-1, 0, 0))
	if o := r.Load("0.csv", "b/orders.csv"); o.Opens.Load() != 2 {
		r.Fatalf("two files were opened %d times", o.Opens.Load())
	}
	r.Want("id,name", "1|x", "2|y", "3|z", "4|NULL")
	if rows := r.Rows(r.Table, "id,_file,_loaded_at"); !regexp.MustCompile(`^3\|file:.*/b/orders.csv\|20[2-9]`).MatchString(rows[2]) {
		r.Fatalf("the rows are stamped %q", rows)
	}
}

func changedFiles(r *Rig) {
	r.Put("a.csv", "v\nA\n")
	r.Put("A.csv", "v\nother\n")
	r.Load("A.csv", "a.csv")

	r.Put("a.csv", "v\nA\n") // touched
	if got := r.Load("a.csv").Results["a.csv"]; !got.Replaced || got.Superseded != 0 || got.SameAs != "" {
		r.Fatalf("touched: %+v", got)
	}
	r.Put("a.csv", "v\nA\nmore\n")
	r.Load("a.csv")
	r.Want("v", "A", "more", "other")
	if !r.Destination.Drops && r.Destination.Types(r, r.URL, r.Table+"_superseded") != "" {
		r.Fatal("a file that only grew had its rows superseded")
	}

	r.Put("a.csv", "v,n\nB,1\n")
	if got := r.Load("a.csv").Results["a.csv"]; got.Superseded != 2 && !r.Destination.Drops {
		r.Fatalf("rewritten: %+v", got)
	}
	r.Put("a.csv", "v,n\nragged,1,2\n")
	r.Fails("a.csv", "line 2")
	r.Want("v", "B", "other")
	r.Put("a.csv", "v,n\nA,1.5\n")
	r.Load("a.csv")
	r.Want("v,n", "A|1.5", "other|NULL")
	r.WantBeside("_superseded", "v,n", "A|NULL", "more|NULL", "B|1.0")
	r.Put("a.csv", "v,n\nC,1.25\n")
	r.Load("a.csv")
	r.WantBeside("_superseded", "v,n", "A|NULL", "more|NULL", "A|1.50", "B|1.00")
}

func renameAndNewFile(r *Rig) {
	for _, r.Options.SkipDuplicates = range []bool{false, true} {
		r.OneByOne = true
		r.Put("cur.csv", "v\nold\n")
		r.Load("cur.csv")
		r.Must(os.Rename(filepath.Join(r.Folder, "cur.csv"), filepath.Join(r.Folder, "cur.1.csv")))
		r.Put("cur.csv", "v\nnew\n")
		r.Load("cur.1.csv", "cur.csv")
		r.Want("v", "old", "new")
		r.Reset()
	}
}

func onChange(r *Rig) {
	r.Put("daily.csv", "v\nmon\n")
	r.Load("daily.csv")
	r.Put("daily.csv", "v\ntue\n")
	r.Options.OnChange = ledger.Fail
	r.Fails("daily.csv", "--on-change", "forget")
	r.Fails("daily.csv", "--on-change")
	r.Options.OnChange = ledger.Ignore
	if got := r.Load().Keys(dest.Ignored); len(got) != 1 || len(r.Load().Results) != 0 {
		r.Fatalf("ignored %q, or not for good", got)
	}
	r.Want("v", "mon")

	r.Options.OnChange = ledger.Keep
	r.Put("daily.csv", "v\nwed\n")
	r.Load("daily.csv")
	r.Put("daily.csv", "v\nwed\n") // touched, so not another day's
	r.Load("daily.csv")
	r.Record("daily.csv", ledger.Forgotten)
	r.Load("daily.csv")
	r.Want("v", "mon", "wed")

	r.Options.OnChange = ""
	r.Put("daily.csv", "v\nthu\n")
	r.Load("daily.csv")
	r.Want("v", "mon", "thu")
	r.WantBeside("_superseded", "v", "wed")
}

func aFileThatFollowsAnArchivedOneIsNew(r *Rig) {
	r.Options.OnChange = ledger.Fail
	r.Put("a.csv", "v\nfirst\n")
	r.Load("a.csv")
	r.Record("a.csv", ledger.Archived)
	r.Put("a.csv", "v\nbad,row\n")
	r.Fails("a.csv", "line 2")
	r.Put("a.csv", "v\nsecond\n")
	if r.Load("a.csv").Results["a.csv"].Replaced {
		r.Fatal("reported as a replacement")
	}
	r.Record("a.csv", ledger.Forgotten)
	r.Load("a.csv")
	r.Want("v", "first", "second")

	r.Options.OnChange = ""
	r.Put("a.csv", "v\nthird\n")
	r.Load("a.csv")
	r.Record("a.csv", ledger.Archived)
	r.Record("a.csv", ledger.Forgotten) // and brought back from the archive
	r.Load("a.csv")
	r.Want("v", "first", "third")
}

func markSkipAndForget(r *Rig) {
	r.Put("marked.csv", "v\n1\n")
	r.Put("bad.csv", "v\n1,2\n")
	r.Put("good.csv", "v\n2\n")
	r.Record("marked.csv", ledger.Marked)
	r.Fails("bad.csv", "line 2")
	r.Fails("bad.csv", "line 2")
	if got := r.Entries(ledger.Query{State: ledger.Failed}); len(got) != 1 || got[0].Path != "bad.csv" || !strings.Contains(got[0].Error, "line 2") {
		r.Fatalf("failed entries: %+v", got)
	}
	r.Record("bad.csv", ledger.Skipped)
	if got := r.Entries(ledger.Query{State: ledger.Failed}); len(got) != 0 {
		r.Fatalf("failed entries after a skip: %+v", got)
	}
	r.Load()
	r.Want("v", "2")

	r.Record("marked.csv", ledger.Forgotten)
	r.Record("good.csv", ledger.Forgotten)
	if got := r.Entries(ledger.Query{Contains: "good"}); len(got) != 1 || got[0].Rows != 1 || got[0].Hash == "" {
		r.Fatalf("a forgotten entry lost its holding: %+v", got)
	}
	r.Load("good.csv", "marked.csv")
	r.Want("v", "1", "2")
}

func duplicates(r *Rig) {
	r.need(load.Options{SkipDuplicates: true})
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v\n1\n")
	r.Put("h1.csv", "v\n")
	if got := r.Load("a.csv", "b.csv", "h1.csv").Results["b.csv"]; !strings.HasSuffix(got.SameAs, "/a.csv") {
		r.Fatalf("b.csv: %+v", got)
	}
	r.Options.SkipDuplicates = true
	r.Put("c.csv", "v\n1\n")
	r.Put("d.csv", "v\n2\n")
	r.Put("e.csv", "v\n2\n")
	r.Put("h2.csv", "v\n")
	if got := r.Load("d.csv", "h2.csv").Keys(dest.Duplicate); !slices.Equal(got, []string{"c.csv", "e.csv"}) {
		r.Fatalf("duplicates %q", got)
	}
	r.Put("d.csv", "v\n2\n")
	r.Load("d.csv")
	r.Want("v", "1", "1", "2")
}

func aFileThatChangesUnderTheRunIsNotRecorded(r *Rig) {
	r.Put("a.csv", "v\n"+Lines(5, "#"))
	o := NewOutcome()
	files, err := r.List(&o.Opens)
	r.Must(err)
	r.Put("a.csv", "v\n"+Lines(10, "#"))
	r.WithLoader(func(s *load.Loader) { r.Must(s.Deliver(r.Context(), slices.Values(files), o)) })
	if err := o.Results["a.csv"].Err; !errors.Is(err, store.ErrChanged) || len(r.Entries(ledger.Query{})) > 0 {
		r.Fatalf("got %v, or an entry", err)
	}
	r.Load("a.csv")
	r.Want("v", strings.Fields(Lines(10, "#"))...)
}

func aFileThatIsOfferedTwiceLoadsOnce(r *Rig) {
	r.Put("a.csv", "v\n1\n")
	o := NewOutcome()
	files, err := r.List(&o.Opens)
	r.Must(err)
	r.WithLoader(func(s *load.Loader) {
		for again := true; again; {
			r.Must(s.Deliver(r.Context(), slices.Values(append(files, files...)), o))
			again, err = s.Finish(r.Context(), dest.Run{}, o)
			r.Must(err)
		}
	})
	r.Want("v", "1")
}

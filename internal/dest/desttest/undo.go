package desttest

import (
	"os"
	"path/filepath"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

var undoTests = []test{
	{"Unload", unload, inMemory},
	{"UnloadGivesKeysBack", unloadGivesKeysBack, bothWays},
	{"UnloadGivesAKeyBackToAnAppendedFile", unloadGivesAKeyBackToAnAppendedFile, inMemory},
	{"UnloadUndoesAChangeFeed", unloadUndoesAChangeFeed, inMemory},
	{"ACorrectedFileGivesKeysBack", aCorrectedFileGivesKeysBack, bothWays},
	{"ANewerFileSupersedesItsGroup", aNewerFileSupersedesItsGroup, bothWays},
	{"FilesOfSeveralRegionsInOneGroupArePointedOut", filesOfSeveralRegionsInOneGroupArePointedOut, inMemory},
	{"Relocate", relocate, inMemory},
}

func (r *Rig) mustUnload(rows int64, keys ...string) {
	r.Helper()
	unloaded, err := r.Unload(keys...)
	r.Must(err)
	for _, e := range unloaded {
		rows -= e.Rows
	}
	if rows != 0 || len(unloaded) != len(keys) {
		r.Fatalf("unloaded %+v", unloaded)
	}
}

func unload(r *Rig) {
	r.Put("a.csv", "v\nmon\n")
	r.Load("a.csv")
	r.Record("a.csv", ledger.Archived)
	r.Put("a.csv", "v\ntue\ntue\n")
	r.Put("b.csv", "v\nb\n")
	r.Load("a.csv", "b.csv")
	r.ReadOnly = true
	r.mustUnload(2, "a.csv")
	r.Want("v", "mon", "tue", "tue", "b")
	r.ReadOnly = false
	r.mustUnload(2, "a.csv")
	r.Load()
	r.Want("v", "mon", "b")
	r.WantBeside("_superseded", "v", "tue", "tue")

	r.Put("a.csv", "v\ncorrected\n")
	r.Load("a.csv")
	r.Put("a.csv", "v\nagain\n")
	r.Load("a.csv")
	r.Want("v", "mon", "again", "b")
}

func unloadGivesKeysBack(r *Rig) {
	r.Options = upsertByID()
	r.Put("0.csv", "id,v\n9,zero\n")
	r.Put("1.csv", "id,v\n1,one\n2,one\n")
	r.Put("2.csv", "id,v\n2,two\n3,two\n")
	r.Load("0.csv", "1.csv", "2.csv")
	r.Remove("0.csv") // no key goes back that far
	r.Put("3.csv", "id,v\n1,three\n2,three\n4,three\n")
	r.Put("4.csv", "id,v\n5,four\n")
	r.Load("3.csv", "4.csv")

	r.Remove("1.csv")
	if _, err := r.Unload("3.csv"); err == nil || !strings.Contains(err.Error(), "/1.csv") {
		r.Fatalf("got %v", err)
	}
	r.Want("id,v", "1|three", "2|three", "3|two", "4|three", "5|four", "9|zero")
	r.mustUnload(1, "4.csv") // no other file has had its key

	r.Put("1.csv", "id,v\n1,one\n2,one\n")
	r.mustUnload(3, "3.csv")
	r.Load("1.csv")
	r.Want("id,v", "1|one", "2|two", "3|two", "9|zero")
	r.WantBeside("_superseded", "id,v", "1|three", "2|three", "4|three", "5|four")
}

func unloadGivesAKeyBackToAnAppendedFile(r *Rig) {
	r.PutAt("first.csv", "id,v\n1,first\n2,first\n3,first\n3,twice\n", r.hour(9))
	r.Load("first.csv")
	r.Options = upsertByID()
	r.Put("a.csv", "id,v\n1,a\n4,a\n")
	r.Put("b.csv", "id,v\n2,b\n")
	r.Load("a.csv", "b.csv")
	r.mustUnload(2, "a.csv")
	r.Want("id,v", "1|first", "2|b", "3|first", "3|twice")
}

func unloadUndoesAChangeFeed(r *Rig) {
	r.Options = upsertByID()
	r.Options.Sequence, r.Options.DeleteWhen = "seq", "op=D"
	r.Put("1.csv", "id,op,seq\n1,I,5\n2,I,1\n")
	r.Put("2.csv", "id,op,seq\n1,U,3\n2,D,2\n")
	r.Put("3.csv", "id,op,seq\n1,D,9\n2,I,8\n")
	r.Load("1.csv", "2.csv", "3.csv")
	r.Want("id,seq", "2|8")
	r.mustUnload(1, "3.csv")
	r.Want("id,seq", "1|5")
}

func aCorrectedFileGivesKeysBack(r *Rig) {
	r.Options = upsertByID()
	r.Put("1.csv", "id,v\n1,one\n")
	r.Put("2.csv", "id,v\n1,wrong\n2,wrong\n3,right\n")
	r.Load("1.csv", "2.csv")
	r.Options.OnChange = ledger.Replace
	r.Put("2.csv", "id,v\n3,right\n")
	r.Remove("1.csv")
	r.Fails("2.csv", "/1.csv")
	r.Want("id,v", "1|wrong", "2|wrong", "3|right")
	r.Put("1.csv", "id,v\n1,one\n")
	r.Load("1.csv", "2.csv")
	r.Want("id,v", "1|one", "3|right")

	// The remedy for rows that the default has left.
	r.Options.OnChange = ""
	r.Put("2.csv", "id,v\n4,later\n")
	r.Load("2.csv")
	r.Want("id,v", "1|one", "3|right", "4|later")
	r.Options.OnChange = ledger.Replace
	r.Record("2.csv", ledger.Forgotten)
	r.Load("2.csv")
	r.Want("id,v", "1|one", "4|later")
}

func aNewerFileSupersedesItsGroup(r *Rig) {
	r.Labels = map[string][]dest.Label{}
	put := func(key, day, value string, hour int) {
		r.Labels[key] = []dest.Label{{Column: "_date", Value: "2026-01-0" + day}}
		r.PutAt(key, "v\n"+value+"\n", r.hour(hour))
	}
	put("before.csv", "1", "a", 1)
	put("twice.csv", "1", "b", 2)
	put("other.csv", "2", "c", 1)
	r.Load("before.csv", "other.csv", "twice.csv")

	r.Options.ReplaceBy = []string{"_date"}
	put("resent.csv", "1", "d", 5)
	if got := r.Load("resent.csv").Results["resent.csv"]; got.Superseded != 2 {
		r.Fatalf("%+v", got)
	}
	put("late.csv", "1", "e", 4)
	put("twice.csv", "1", "b", 9) // only touched
	if got := r.Load().Keys(dest.Outdated); len(got) != 2 || len(r.Load().Results) > 0 {
		r.Fatalf("%q were left out, or not for good", got)
	}
	put("x.csv", "2", "f", 7)
	put("y.csv", "2", "g", 6)
	r.Try()
	r.Want("v,_date", "d|2026-01-01", "f|2026-01-02")

	r.Record("x.csv", ledger.Archived)
	put("x.csv", "2", "h", 8)
	r.Load("x.csv")
	r.Want("v", "d", "h")
	r.Put("undated.csv", "v\ni\n")
	r.Fails("undated.csv", "--replace-by")
}

func filesOfSeveralRegionsInOneGroupArePointedOut(r *Rig) {
	r.Options.ReplaceBy, r.Labels = []string{"_date"}, map[string][]dest.Label{}
	var notes string
	for _, region := range []string{"east", "west"} {
		r.Labels[region+".csv"] = []dest.Label{{Column: "_date", Value: "2026-01-01"}, {Column: "region", Value: region}}
		r.Put(region+".csv", "v\n1\n")
		notes = strings.Join(r.Load(region+".csv").Notes, "\n")
	}
	r.WantWords(notes, "--replace-by '_date,region'")
	r.Options.ReplaceBy = []string{"_date,region"}
	r.Record("east.csv", ledger.Forgotten)
	r.Load("east.csv")
	r.Want("region", "east", "west")
}

func relocate(r *Rig) {
	for _, options := range []load.Options{{}, upsertByID()} {
		r.Reset()
		r.Options = options
		r.Put("é/a.csv", "id,v\n1,a\n")
		r.Put("b.csv", "id,v\n2,b\n")
		r.Load("b.csv", "é/a.csv")
		root := strings.TrimSuffix(r.Entries(ledger.Query{})[0].ID, "b.csv")
		r.Must(os.Rename(filepath.Join(r.Folder, "é"), filepath.Join(r.Folder, "moved")))
		r.WithLoader(func(l *load.Loader) {
			if _, err := l.Relocate(r.Context(), root+"é/a", root+"b"); err == nil {
				r.Fatal("one file took another's name")
			}
			if moved, err := l.Relocate(r.Context(), root+"é/", root+"moved/"); moved != 1 || err != nil {
				r.Fatalf("moved %d: %v", moved, err)
			}
		})
		r.Load()
		r.Want("v,_file", "a|"+root+"moved/a.csv", "b|"+root+"b.csv")
		r.Put("moved/a.csv", "id,v\n1,changed\n")
		r.Load("moved/a.csv")
		r.Want("v", "changed", "b")
	}
}

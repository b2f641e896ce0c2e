package desttest

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

var modeTests = []test{
	{"UpsertByNameWhileTheKeyChangesType", upsertByNameWhileTheKeyChangesType, inMemory},
	{"AppendingToAnUpsertedTableFails", appendingToAnUpsertedTableFails, inMemory},
	{"ReplaceAfterOtherModes", replaceAfterOtherModes, inMemory},
	{"ReplaceWithDuplicates", replaceWithDuplicates, inMemory},
	{"ReplaceReadsOnlyWhatHasChanged", replaceReadsOnlyWhatHasChanged, inMemory},
	{"ARepeatedFinishDoesNotEmptyTheTable", aRepeatedFinishDoesNotEmptyTheTable, inMemory},
	{"ABlankFileReplacesNoRows", aBlankFileReplacesNoRows, bothWays},
	{"OptionsAreNotForgotten", optionsAreNotForgotten, inMemory},
}

func upsertByNameWhileTheKeyChangesType(r *Rig) {
	for _, reversed := range []bool{false, true} {
		r.Reset()
		r.Options, r.OneByOne, r.Reversed = load.Options{Mode: ledger.Upsert, Key: []string{"id"}, OrderBy: load.ByName}, true, reversed
		r.Put("4.csv", "id,v\n007,d\nK,d\nk,d\n")
		r.Put("3.csv", "id,v\n1.50,c\n")
		r.Put("2.csv", "id,v\n1.5,b\n7,b\n")
		r.Put("1.csv", "id,v\n7,a\n8,a\n")
		r.Load("1.csv", "2.csv", "3.csv", "4.csv")
		r.Want("id,v", "007|d", "K|d", "k|d", "1.50|c", "1.5|b", "7|b", "8|a")
	}
}

func appendingToAnUpsertedTableFails(r *Rig) {
	upsert := load.Options{Mode: ledger.Upsert, Key: []string{"id"}, OrderBy: load.ByName}
	r.Options = upsert
	r.Put("1.csv", "id,v\n1,old\n")
	r.Load("1.csv")

	r.Options = load.Options{}
	r.Put("2.csv", "id,v\n1,new\n")
	r.Fails("2.csv", "--mode upsert")
	r.Options = upsert
	r.Load("2.csv")
	r.Want("id,v", "1|new")

	r.Options = load.Options{Mode: ledger.Replace}
	r.Load("1.csv", "2.csv")
	r.Options = load.Options{}
	r.Put("3.csv", "id,v\n1,more\n")
	r.Load("3.csv")
	r.Want("id,v", "1|old", "1|new", "1|more")
}

func replaceAfterOtherModes(r *Rig) {
	for _, options := range []load.Options{{OnChange: ledger.Keep}, {Mode: ledger.Upsert, Key: []string{"v"}}} {
		r.Reset()
		r.Options = options
		for _, body := range []string{"v\nold\n", "v\nnew\n"} {
			r.Put("a.csv", body)
			r.Load("a.csv")
		}
		r.Options = load.Options{Mode: ledger.Replace}
		r.Load("a.csv")
		r.Load()
		r.Want("v", "new")
	}
}

func replaceWithDuplicates(r *Rig) {
	r.Options = load.Options{Mode: ledger.Replace, SkipDuplicates: true}
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v\n1\n")
	r.Load("a.csv")
	r.Load()
	r.Remove("a.csv")
	r.Load("b.csv")
	r.Want("v", "1")
}

func replaceReadsOnlyWhatHasChanged(r *Rig) {
	for _, oneByOne := range []bool{false, true} {
		r.Reset()
		r.Options, r.OneByOne = load.Options{Mode: ledger.Replace, SkipDuplicates: true}, oneByOne
		reads := func(files int64, delivered ...string) {
			r.Helper()
			if got := r.Load(delivered...).Opens.Load(); got != files {
				r.Fatalf("%d files were read, want %d", got, files)
			}
		}
		r.Put("a.csv", "v\n1\n")
		r.Put("b.csv", "v\n1\n")
		r.Put("c.csv", "v\n2\n")
		r.Put("d.csv", "v\n3\n")
		reads(4, "a.csv", "c.csv", "d.csv")
		r.Put("c.csv", "v\n4\n")
		reads(1, "c.csv")
		r.Want("v", "1", "4", "3")
		r.Put("a.csv", "v\n5\n") // so its duplicate is needed
		reads(2, "a.csv", "b.csv")
		r.Want("v", "5", "1", "4", "3")
		r.Put("c.csv", "v\n3\n") // the same as a file that comes after it
		if got := r.Try().Opens.Load(); got != 1 {
			r.Fatalf("%d files were read", got)
		}
		r.Want("v", "5", "1", "3")
		r.Remove("a.csv")
		reads(0)
		r.Want("v", "1", "3")
	}
}

// The service repeats a step whose outcome it did not get to record.
func aRepeatedFinishDoesNotEmptyTheTable(r *Rig) {
	r.Options = load.Options{Mode: ledger.Replace}
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v\n2\n")
	r.Load("a.csv", "b.csv")
	r.Remove("b.csv")
	o := NewOutcome()
	files, err := r.List(&o.Opens)
	r.Must(err)
	r.WithLoader(func(l *load.Loader) {
		for _, wantAgain := range []bool{true, false} {
			r.Must(l.Deliver(r.Context(), slices.Values(files), o))
			for range 2 {
				if again, err := l.Finish(r.Context(), dest.Run{Complete: true, Selected: 1}, o); err != nil || again != wantAgain {
					r.Fatalf("another pass: %t, %v", again, err)
				}
			}
		}
	})
	r.Want("v", "1")
}

func aBlankFileReplacesNoRows(r *Rig) {
	var packed bytes.Buffer
	r.Must(gzip.NewWriter(&packed).Close())
	r.Options = load.Options{Mode: ledger.Replace}
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v\n2\n")
	r.Put("part.csv", "") // which takes nothing away
	r.Load("a.csv", "b.csv", "part.csv")
	r.Put("b.csv", "")
	r.Fails("b.csv", "without even a header")
	r.Remove("a.csv")
	r.Remove("b.csv")
	r.Fails("part.csv", "without even a header")
	r.Remove("part.csv")
	for name, body := range map[string]string{"c.csv.gz": packed.String(), "d.jsonl": "\ufeff\r\n"} {
		r.Put(name, body)
		r.Fails(name, "without even a header")
		r.Remove(name)
	}
	r.Want("v", "1", "2")
	r.Put("e.json", "[]")
	r.Load("e.json")
	r.Want("v")

	r.Reset()
	day := []dest.Label{{Column: "_date", Value: "2026-01-01"}}
	r.Options, r.Labels = load.Options{ReplaceBy: []string{"_date"}}, map[string][]dest.Label{"a.csv": day, "b.csv": day}
	r.Put("a.csv", "v\n1\n")
	r.Load("a.csv")
	r.Put("b.csv", "")
	r.Fails("b.csv", "without even a header")
	r.Want("v", "1")
	r.Put("b.csv", "v\n")
	r.Load("b.csv")
	r.Want("v")
}

func optionsAreNotForgotten(r *Rig) {
	for _, mode := range []string{ledger.Append, ledger.Replace} {
		r.Reset()
		r.Options = load.Options{Mode: mode, Reshaping: load.Reshaping{Drop: []string{"SSN"}}}
		r.Put("a.csv", "id,ssn\n1,secret\n")
		r.Load("a.csv")
		r.Options.Drop = []string{"SSN", "mistyped"} // which no file has, so it is not remembered
		r.Put("a.csv", "id,ssn\n2,secret\n")
		r.Load("a.csv")
		r.Options.Drop = nil
		for _, body := range []string{"id,ssn\n3,secret,ragged\n", "id,ssn\n3,secret\n"} {
			r.Put("a.csv", body)
			if err := r.Fails("a.csv", "--drop SSN", "--type SSN=text").Results["a.csv"].Err; strings.Contains(err.Error(), "secret") {
				r.Fatal(err)
			}
		}
		r.WantTypes("id integer")
		r.Options.Type = map[string]string{"ssn": "text"}
		r.Load("a.csv")
		r.Options.Type = nil
		r.Put("a.csv", "id,ssn\n4,wanted\n")
		r.Load("a.csv")
		r.Want("id,ssn", "4|wanted")
	}

	r.Reset()
	day := []dest.Label{{Column: "_date", Value: "2026-01-01"}}
	r.Options, r.Labels = load.Options{ReplaceBy: []string{"_date"}}, map[string][]dest.Label{"a.csv": day, "b.csv": day}
	r.Put("a.csv", "v\n1\n")
	r.Load("a.csv")
	r.Options.ReplaceBy = nil
	r.Put("b.csv", "v\n1\n")
	r.Fails("b.csv", "--replace-by _date")
	r.Want("v", "1")
}

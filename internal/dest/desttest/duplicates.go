package desttest

import (
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

var duplicateTests = []test{
	{"AnArchivedFileThatComesBackIsADuplicate", anArchivedFileThatComesBackIsADuplicate, bothWays},
	{"ADuplicateLoadsWhenItsOriginalsRowsGo", aDuplicateLoadsWhenItsOriginalsRowsGo, bothWays},
	{"AnotherLoadedCopyStandsInForTheOriginal", anotherLoadedCopyStandsInForTheOriginal, inMemory},
}

func anArchivedFileThatComesBackIsADuplicate(r *Rig) {
	r.Options.SkipDuplicates = true
	for _, body := range []string{"v\nmon\n", "v\nmon\n", "v\ntue\n", "v\nmon\n", "v\nwed\n"} {
		r.Put("a.csv", body)
		r.Try()
		r.Record("a.csv", ledger.Archived)
	}
	r.Put("b.csv", "v\ntue\n")
	if got := r.Load().Results["b.csv"]; got.Outcome != dest.Duplicate || !strings.HasSuffix(got.SameAs, "/a.csv") {
		r.Fatalf("b.csv: %+v", got)
	}
	r.Want("v", "mon", "tue", "wed")
	if entries := r.Entries(ledger.Query{}); len(entries) != 2 {
		r.Fatalf("the ledger shows %+v", entries)
	}
}

func aDuplicateLoadsWhenItsOriginalsRowsGo(r *Rig) {
	r.Options.SkipDuplicates = true
	r.Put("a.csv", "v\n1\n")
	r.Load("a.csv")
	r.Put("b.csv", "v\n1\n")
	r.Load()
	for _, grown := range []string{"v\n1\n2\n", "v\n1\n2\n3\n"} {
		r.Put("a.csv", grown)
		r.Load("a.csv")
	}
	r.Want("v", "1", "2", "3")
	r.Put("a.csv", "v\n9\n")
	r.Load("a.csv", "b.csv")
	r.Want("v", "1", "9")
}

func anotherLoadedCopyStandsInForTheOriginal(r *Rig) {
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v\n1\n")
	r.Load("a.csv", "b.csv")
	r.Options.SkipDuplicates = true
	r.Put("c.csv", "v\n1\n")
	r.Load()
	r.Put("a.csv", "v\n2\n")
	r.Load("a.csv")
	r.Put("d.csv", "v\n1\n")
	r.Load()
	r.Want("v", "1", "2")
}

package desttest

import (
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

var modeTests = []test{
	{"UpsertByNameWhileTheKeyChangesType", upsertByNameWhileTheKeyChangesType, inMemory},
	{"AppendingToAnUpsertedTableFails", appendingToAnUpsertedTableFails, inMemory},
	{"ReplaceAfterOtherModes", replaceAfterOtherModes, inMemory},
	{"ReplaceWithDuplicates", replaceWithDuplicates, inMemory},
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

package sql

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

func TestNamesOfSystemColumns(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "xmin,ctid,rowid\n1,2,3\n")
		r.Load("a.csv")
		r.Put("b.csv", "XMin,rowid\n4,3\n")
		r.Load("b.csv")
		columns := "xmin,rowid"
		if r.kind == enginePostgres {
			columns = "xmin_,rowid"
		}
		r.Want(columns, "1|3", "4|3")
	})
}

func TestATableAsSQLWouldSpellIt(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "n\n1\n")
		r.Load("a.csv")
		for _, r.Table = range []string{"T", `"t"`} {
			r.Load()
		}
	})
}

func TestNoNameOfOursMeetsAUsers(t *testing.T) {
	onEach(t, func(r *rig) {
		const header = "id,file,table_name,row_key,_sluice_key,_superseded_at,c0,wins\n"
		for _, r.Table = range []string{"f", "k", "w"} {
			for i, mode := range []string{ledger.Replace, ledger.Replace, ledger.Append, ledger.Upsert} {
				if r.Options = (load.Options{Mode: mode}); mode == ledger.Upsert {
					r.Options.Key = []string{"id"}
				}
				r.PutAt("same.csv", header+"0,b,c,d,e,f,g,h\n", time.Unix(1, 0))
				r.Put("a.csv", fmt.Sprint(header, "1,b,c,d,e,f,g,", r.Table, i, "\n"))
				r.Try()
				r.Want("id,wins", "0|h", fmt.Sprint("1|", r.Table, i))
			}
			r.WantBeside("_superseded", "_source_superseded_at,wins", "f|"+r.Table+"1")
		}

		// Tables of the user's that have the names of ours are left alone.
		r.Options, r.Table = load.Options{}, "t_rejects"
		r.Load("a.csv", "same.csv")
		r.Table = "t_superseded"
		r.Put("a.csv", "id\n1\n")
		r.Remove("same.csv")
		r.Load("a.csv")
		r.Table = "t"
		r.Load("a.csv")
		r.Put("a.csv", "id\n1\n")
		r.Load("a.csv")
		r.WantIn("t_rejects", "id", "0", "1")
		r.Put("a.csv", "id\n2\n")
		r.Fails("a.csv", `"t_superseded"`, "rename it")
	})
}

func TestAWideTableOfText(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", strings.ReplaceAll(desttest.Lines(300, "c#"), "\n", ",")+"last\n"+strings.Repeat("short,", 300)+"z\n")
		r.Load("a.csv")
		r.Want("c0,c299,last", "short|short|z")
	})
}

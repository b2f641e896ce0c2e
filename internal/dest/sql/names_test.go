package sql

import "testing"

func TestNamesOfSystemColumns(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("a.csv", "xmin,ctid,rowid\n1,2,3\n")
		r.load("a.csv")
		r.put("b.csv", "XMin,rowid\n4,3\n")
		r.load("b.csv")
		columns := "xmin,rowid"
		if r.kind == enginePostgres {
			columns = "xmin_,rowid"
		}
		r.want(columns, "1|3", "4|3")
	})
}

func TestATableAsSQLWouldSpellIt(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("a.csv", "n\n1\n")
		r.load("a.csv")
		for _, r.Table = range []string{"T", `"t"`} {
			r.load()
		}
	})
}

package sql

import (
	"testing"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/ledger"
)

func TestDroppingTheTableClearsItsLedger(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		r.Put("a.csv", "v\n2\n")
		r.Load("a.csv")
		r.exec("DELETE FROM t") // as a consumer of a staging table does
		r.Load()

		r.exec("DROP TABLE t")
		reader, err := Open(r.Context(), Config{URL: r.URL, Table: "t", Config: load.Config{ReadOnly: true}})
		r.Must(err)
		for entry := range reader.Entries(r.Context(), ledger.Query{}) {
			r.Errorf("a reader still sees %+v", entry)
		}
		r.Must(reader.Close())
		r.Put("a.csv", "v\nword\n")
		r.Load("a.csv")
		r.Put("a.csv", "v\n3\n")
		r.Load("a.csv")
		r.WantIn("t_superseded", "v", "1", "word")

		for range 2 { // made anew between two runs
			r.exec("DROP TABLE t")
			r.exec("CREATE TABLE t (v INTEGER)")
			r.exec("CREATE INDEX by_v ON t (v)")
			r.Load("a.csv")
			r.Want("v", "3")
		}
		r.exec("CREATE TABLE rebuilt AS SELECT * FROM t")
		r.exec("DROP TABLE t")
		r.exec("ALTER TABLE rebuilt RENAME TO t")
		r.Load()
	})
}

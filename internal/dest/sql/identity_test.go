package sql

import (
	"cmp"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// dump returns what restores the table as it is now, with its marks, as a dump would.
func (r *rig) dump() (restore func()) {
	table := describe(r, r.URL, "t")
	r.exec("CREATE TABLE dump AS SELECT * FROM t")
	return func() {
		use(r, r.URL, func(c *session, _ func(string) string) error {
			schema, err := c.Schema(c.ctx, c.conn, "t")
			name := dialect.Name{Schema: schema, Table: "t"}
			return cmp.Or(err, c.exec("DROP TABLE t"), c.create(name, table.Columns), c.execAll("INSERT INTO t SELECT * FROM dump", "DROP TABLE dump"),
				c.Mark(c.ctx, c.conn, name, table.Mark))
		})
	}
}

func TestARestoredTableIsReconciledWithItsRows(t *testing.T) {
	onEach(t, func(r *rig) {
		for _, options := range []load.Options{{}, {Mode: ledger.Upsert, Key: []string{"id"}}, {Mode: ledger.Replace}} {
			r.reset()
			r.Options = options
			r.Put("a.csv", "id,v\n1,a\n")
			r.Put("b.csv", "id,v\n2,old\n")
			r.Load("a.csv", "b.csv")
			restore := r.dump()
			r.Put("b.csv", "id,v\n2,new\n")
			r.Put("c.csv", "id,v\n3,c\n")
			r.Load("b.csv", "c.csv")
			restore()

			r.ReadOnly = true
			if due := r.Entries(ledger.Query{}); due[0].State != ledger.Delivered || due[2].State != ledger.Forgotten {
				r.Fatalf("a reader sees %+v", due)
			}
			r.ReadOnly = false
			r.WantWords(strings.Join(r.Load("b.csv", "c.csv").Notes, "\n"), "restored", "2 files")
			r.Load()
			r.Want("id,v", "1|a", "2|new", "3|c")
		}
	})
}

func TestARenamedTableKeepsItsLedger(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		r.Record("a.csv", ledger.Archived)
		r.exec("ALTER TABLE t RENAME TO u")
		r.Table = "u"
		r.Load()
		r.Put("a.csv", "v,extra\n2,x\n")
		r.Load("a.csv")
		r.Want("v", "1", "2")

		// A copy has rows and no ledger.
		r.exec("CREATE TABLE w AS SELECT * FROM u")
		r.Table = "w"
		r.Load("a.csv")
		r.Load()
		r.Want("v", "1", "2")
	})
}

func TestATableThatIsDrainedOrDescribedKeepsItsLedger(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "v\n1\n")
		r.Put("b.csv", "v\n2\n")
		r.Load("a.csv", "b.csv")
		r.exec("DELETE FROM t WHERE v = 1", "ALTER TABLE t ADD COLUMN mine INTEGER")
		if r.isMySQL() {
			r.exec("ALTER TABLE t COMMENT 'Orders'")
		} else if r.kind != engineSQLite {
			r.exec("COMMENT ON TABLE t IS 'Orders'")
		}
		r.Put("c.csv", "v\n3\n")
		r.Load("c.csv")
		r.Want("v", "2", "3")
	})
}

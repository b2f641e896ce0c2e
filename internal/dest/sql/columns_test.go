package sql

import (
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/load"

	"example.com/sluice/internal/ledger"
)

func TestValuesOfEveryType(t *testing.T) {
	onEach(t, func(r *rig) {
		const awkward = "tab\there \\N \\ 'q' ? \r\nZürich 🦆"
		r.Put("a.csv", "n,amount,huge,ok,day,seen,zoned,zip,note,blank\n"+
			"-9223372036854775808,-0.05,12345678901234567890123456789012.000001,true,1899-12-31,2026-02-03 04:05:06.123456,2026-01-01T01:00:00+02:00,00501,\""+awkward+"\",\n"+
			",,,,,,,,,\n"+
			"7,10000.10,-1.000000,false,2026-02-03,1969-12-31 23:59:59,2026-06-01T00:00:00Z,1,short,\n"+
			"8,,,,,,,,,\n")
		r.Put("b.jsonl", `{"n":9,"doc":{"a": [1, 2]},"ratio":1.5e300}`+"\n")
		r.Load("a.csv", "b.jsonl")
		r.WantIn("t WHERE amount IS NOT NULL", "n,amount,huge,day,seen,zip,note,blank",
			"-9223372036854775808|-0.05|12345678901234567890123456789012.000001|1899-12-31|2026-02-03 04:05:06.123456|00501|"+awkward+"|NULL",
			"7|10000.10|-1.000000|2026-02-03|1969-12-31 23:59:59|1|short|NULL")
		r.WantIn("t WHERE ok", "zip", "00501")
		r.WantIn("t WHERE NOT ok", "zip", "1")
		r.WantIn("t WHERE n = 8", "amount,huge,ok,day,seen,zoned,zip,doc", strings.Repeat("NULL|", 7)+"NULL")
		r.WantIn("t WHERE ratio = 1.5e300", "n", "9")
		r.WantWords(strings.ReplaceAll(r.Rows("t WHERE n = 9", "doc")[0], " ", ""), `{"a":[1,2]}`)
		zone := map[engine]string{engineMySQL: "", engineMariaDB: ""}
		if _, plain := zone[r.kind]; !plain {
			zone[r.kind] = "+00:00"
		}
		r.WantIn("t WHERE zoned = '2025-12-31 23:00:00"+zone[r.kind]+"'", "zip", "00501")
	})
}

func TestALateValueChangesTheType(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.Put("a.csv", "code\n"+desttest.Lines(desttest.ManyRows, "5")+"0071\n2.6\n")
		r.Put("b.jsonl", desttest.Lines(desttest.ManyRows, `{"code":"j"}`)+`{"code":"k","tag":"x"}`+"\n")
		r.Load("a.csv", "b.jsonl")
		r.WantTypes("code text, tag text")
		r.WantIn("t WHERE code NOT IN ('5', 'j')", "code,tag", "0071|NULL", "2.6|NULL", "k|x")
		r.WantIn("t", "count(*)", "4203")
	})
}

func TestATableThatTheUserMade(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.exec(`CREATE TABLE t (order_id INTEGER PRIMARY KEY, small SMALLINT, code VARCHAR(4) NOT NULL, amount DECIMAL(8,2),
			paid BOOLEAN, origin VARCHAR(9) DEFAULT 'default', CHECK (small <> 13))`)
		r.Put("a.csv", "Order ID,small,code,amount,paid\n1,-2,007,1.25,yes\n")
		r.Put("b.csv", "order_id,code,origin\n2,x,given\n")
		r.Put("d.csv", "order_id,code\n4,y\n")
		for _, bad := range []struct{ body, word string }{
			{"order_id,code\n3,x\n1,again\n", "refused"},
			{"order_id,code,small\n3,x,13\n", "refused"},
			{"order_id,code,amount\n3,x,1.255\n", "line 2"},
			{"order_id,code\n3,\n", "requires a value"},
			{"order_id\n3\n", `"code"`},
			{"order_id,code,extra\n3,x,1\n", `"extra"`},
		} {
			r.Put("c.csv", strings.ReplaceAll(bad.body, "again", "z"))
			r.Fails("c.csv", bad.word)
			r.Want("order_id,small,code,amount,origin", "1|-2|007|1.25|default", "2|NULL|x|NULL|given", "4|NULL|y|NULL|default")
		}
		r.Remove("c.csv")
		r.WantIn("t WHERE paid", "order_id", "1")
		if columns := describe(r, r.URL, "t").Columns; len(columns) != 6 {
			r.Fatalf("the table was altered: %+v", columns)
		}

		r.Put("d.csv", "order_id,code\n5,y\n")
		r.Fails("d.csv", "_file")
		r.exec("ALTER TABLE t ADD COLUMN _file VARCHAR(500)")
		r.Remove("d.csv")
		for _, id := range []string{"6", "7"} {
			r.Put("e.csv", "order_id,code\n"+id+",y\n")
			r.Load("e.csv")
		}
		r.Want("order_id", "1", "2", "4", "7")
		r.WantIn("t_superseded", "order_id", "6")
	})
}

func TestTypesThatOnlyTheDatabaseKnows(t *testing.T) {
	onEach(t, func(r *rig) {
		r.exec("CREATE TABLE t (clock TIME, amount NUMERIC)")
		r.Put("a.csv", "clock,amount\n10:30:00,12\n")
		r.Load("a.csv")
		r.WantIn("t WHERE amount = 12", "clock", "10:30:00")
		r.Put("b.csv", "clock,amount\nnoon,1\n")
		if r.kind == engineSQLite {
			r.Put("b.csv", "clock,amount\nnoon,0.12345678901234567\n")
		}
		r.Fails("b.csv", "refused")
	})
}

func TestNamesAreOnlyNames(t *testing.T) {
	onEach(t, func(r *rig) {
		long := strings.Repeat("é", 40)
		header := "select,\"a\"\"b`c\",\"x); DROP TABLE t; --?\",_file," + long + "1," + long + "2\n"
		r.Table = "it's a? \"T`"
		keys := []string{"50%_'\\.csv", "caf\xe9.csv", "caf\ufffde9.csv"}
		for round, options := range []load.Options{{}, {}, {Mode: ledger.Upsert, Key: []string{"select"}}} {
			r.Options = options
			for i, key := range keys {
				r.Put(key, header+desttest.Lines(1, string(rune('1'+i))+",b,c,d,e,"+strings.Repeat("f", round+1)))
			}
			r.Load(keys...)
		}
		r.Load()
		var paths []string
		for _, entry := range r.Entries(ledger.Query{}) {
			paths = append(paths, entry.Path)
		}
		if slices.Sort(paths); !slices.Equal(paths, keys) {
			r.Fatalf("the ledger has %q", paths)
		}
		table := describe(r, r.URL, r.Table)
		if len(table.Columns) != 8 || table.Columns[1].Name != "a\"b`c" || table.Columns[3].Name != "_source_file" {
			r.Fatalf("columns %+v", table.Columns)
		}
		use(r, r.URL, func(c *session, _ func(string) string) error {
			var count int
			defer func() {
				if count != 3 {
					r.Errorf("%d rows", count)
				}
			}()
			return c.each("SELECT count(*) FROM "+c.traits.Name(r.Table), nil, []any{&count}, func() {})
		})
	})
}

func TestAViewThatKeepsAColumnFromWideningFailsOneFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, enginePostgres)
	r.Put("1.csv", "n\n1\n")
	r.Load("1.csv")
	r.exec("CREATE VIEW v AS SELECT n FROM t")
	r.Put("2.csv", "n\n2.5\n")
	r.Put("3.csv", "n\n3\n")
	r.Fails("2.csv", `"n"`, "view")
	r.Want("n", "1", "3")
}

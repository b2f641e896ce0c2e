package sql

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
)

// manyRows is more than one batch.
const manyRows = 2100

func TestValuesOfEveryType(t *testing.T) {
	onEach(t, func(r *rig) {
		const awkward = "tab\there \\N \\ 'q' ? \r\nZürich 🦆"
		r.put("a.csv", "n,amount,huge,ok,day,seen,zoned,zip,note,blank\n"+
			"-9223372036854775808,-0.05,12345678901234567890123456789012.000001,true,1899-12-31,2026-02-03 04:05:06.123456,2026-01-01T01:00:00+02:00,00501,\""+awkward+"\",\n"+
			",,,,,,,,,\n"+
			"7,10000.10,-1.000000,false,2026-02-03,1969-12-31 23:59:59,2026-06-01T00:00:00Z,1,short,\n"+
			"8,,,,,,,,,\n")
		r.put("b.jsonl", `{"n":9,"doc":{"a": [1, 2]},"ratio":1.5e300}`+"\n")
		r.load("a.csv", "b.jsonl")
		r.wantIn("t WHERE amount IS NOT NULL", "n,amount,huge,day,seen,zip,note,blank",
			"-9223372036854775808|-0.05|12345678901234567890123456789012.000001|1899-12-31|2026-02-03 04:05:06.123456|00501|"+awkward+"|NULL",
			"7|10000.10|-1.000000|2026-02-03|1969-12-31 23:59:59|1|short|NULL")
		r.wantIn("t WHERE ok", "zip", "00501")
		r.wantIn("t WHERE NOT ok", "zip", "1")
		r.wantIn("t WHERE n = 8", "amount,huge,ok,day,seen,zoned,zip,doc", strings.Repeat("NULL|", 7)+"NULL")
		r.wantIn("t WHERE ratio = 1.5e300", "n", "9")
		r.wantWords(strings.ReplaceAll(r.rows("t WHERE n = 9", "doc")[0], " ", ""), `{"a":[1,2]}`)
		zone := map[engine]string{engineMySQL: ""}
		if _, plain := zone[r.kind]; !plain {
			zone[r.kind] = "+00:00"
		}
		r.wantIn("t WHERE zoned = '2025-12-31 23:00:00"+zone[r.kind]+"'", "zip", "00501")
	})
}

func TestTheCreatingRunSettlesTypesInAnyOrder(t *testing.T) {
	bothWays(t, func(r *rig) {
		for _, way := range []struct{ oneByOne, reversed bool }{{false, false}, {true, false}, {true, true}} {
			r.reset()
			r.OneByOne, r.Reversed = way.oneByOne, way.reversed
			r.put("1.csv", "code,price,due,at,late,big\n5,1,04/09/2025,2025-01-02,,1\n")
			r.put("2.csv", "code,price,due,at,late,big\n2.60,2.5,25/09/2025,2025-01-02 03:04:05,,123456789012345678\n")
			r.put("3.csv", "code,price,due,at,late,big\n0071,3.25,01/10/2025,2025-01-03,7,0.25\n")
			o := r.load("1.csv", "2.csv", "3.csv")
			r.wantTypes("code text, price decimal(18,2), due date, at timestamp, late integer, big decimal(38,2)")
			r.want(`code,price,due,"at",late,big`,
				"5|1.00|2025-09-04|2025-01-02 00:00:00|NULL|1.00",
				"2.60|2.50|2025-09-25|2025-01-02 03:04:05|NULL|123456789012345678.00",
				"0071|3.25|2025-10-01|2025-01-03 00:00:00|7|0.25")
			r.wantWords(strings.Join(o.notes, "\n"), `"code"`, `"0071"`)
			for key, result := range o.results {
				if result.Replaced || result.Superseded > 0 {
					r.Fatalf("%s: %+v", key, result)
				}
			}
			r.load()
		}
	})
}

func TestALateValueChangesTheType(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a.csv", "code\n"+lines(manyRows, "5")+"0071\n2.6\n")
		r.put("b.jsonl", lines(manyRows, `{"code":"j"}`)+`{"code":"k","tag":"x"}`+"\n")
		r.load("a.csv", "b.jsonl")
		r.wantTypes("code text, tag text")
		r.wantIn("t WHERE code NOT IN ('5', 'j')", "code,tag", "0071|NULL", "2.6|NULL", "k|x")
		r.wantIn("t", "count(*)", "4203")
	})
}

func TestBlanksSurviveInAColumnThatBecomesText(t *testing.T) {
	onEach(t, func(r *rig) {
		r.OneByOne = true
		r.put("1.jsonl", `{"id":1,"s":"","n":""}`)
		r.put("2.jsonl", `{"id":2,"s":"x","n":3}`)
		r.load("1.jsonl", "2.jsonl")
		r.want("s,n", "|NULL", "x|3")
	})
}

func TestAmbiguousDates(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("a.csv", "due,sent\n04/09/2025,14/09/2025\n")
		r.fails("a.csv", "--date-format", "04/09/2025")
		r.wantTypes("")

		// Each settles a column for the other.
		r.put("b.csv", "due,sent\n25/09/2025,02/10/2025\n")
		r.load("a.csv", "b.csv")
		r.put("c.csv", "due\n05/11/2025\n") // the order is remembered
		r.load("c.csv")
		r.want("due,sent", "2025-09-04|2025-09-14", "2025-09-25|2025-10-02", "2025-11-05|NULL")
		r.put("d.csv", "due\n11/25/2025\n")
		r.fails("d.csv", "line 2", `"due"`, "--date-format")
		r.Format.DateFormat = "mdy"
		r.load("d.csv")
	})
}

func TestLaterFiles(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("1.csv", "code,n\n5,1\n")
		r.load("1.csv")
		r.put("2.csv", "code,extra,n\n"+lines(manyRows, "5,x,1.25")+"0071,x,1\n")
		r.put("3.csv", "Code\n6\n")
		r.fails("2.csv", "line 2102", `"code"`, "0071")
		r.wantTypes("code integer, n integer")
		r.want("code,n", "5|1", "6|NULL")

		r.put("2.csv", "other,things\n1,2\n")
		r.fails("2.csv", "none of the table's columns", `"other"`)

		for body, word := range map[string]string{"code,n,new\n7,1,x\n": `"new"`, "code\n7\n": `"n"`, "code,n\n7,2.5\n": "2.5"} {
			r.Options.Schema = load.Strict
			r.put("2.csv", body)
			r.fails("2.csv", word)
		}
		r.Options.Schema = ""
		r.put("2.csv", "code,n,new\n7,2.5,x\n")
		r.wantWords(strings.Join(r.load("2.csv").notes, "\n"), `added the column "new"`, `widened the column "n"`)
		r.want("code,n,new", "5|1.0|NULL", "6|NULL|NULL", "7|2.5|x")
	})
}

func TestHeadersAloneSettleNothing(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("1.csv", "n\n")
		r.load("1.csv")
		r.put("2.csv", "n\n1\n")
		r.load("2.csv")
		r.wantTypes("n integer")
	})
}

func TestChosenTypes(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Options.Type = map[string]string{"ID": "text", "n": "integer", "f": "real", "typo": "date"}
		r.put("1.csv", "id,n,f,code\n1,007,0.5,2\n")
		r.wantWords(strings.Join(r.load("1.csv").notes, "\n"), `"typo"`)
		r.want("id,n,f", "1|7|0.5")

		r.Options.Type = map[string]string{"code": "date"}
		if _, err := r.run(r.Context()); err == nil || !strings.Contains(err.Error(), "integer already") {
			r.Fatalf("got %v", err)
		}
		r.Options.Type = map[string]string{"code": "text"}
		r.put("2.csv", "id,code,f\n2,0071,1.5\n")
		r.load("2.csv")
		r.want("id,code", "1|2", "2|0071")
	})
}

func TestRejects(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.put("1.csv", "id,n\n1,1\n")
		r.load("1.csv")
		r.put("2.csv", "id,n\n2,x\n3,3\n4,4,4\n")
		r.Options.MaxBadRows = 1
		r.fails("2.csv", "line 4", "--max-bad-rows 1")
		r.Options.MaxBadRows = 2
		for range 2 {
			if got := r.load("2.csv").results["2.csv"]; got.Rows != 1 || got.Rejected != 2 {
				r.Fatalf("%+v", got)
			}
			r.want("id", "1", "3")
			r.wantIn("t_rejects", "line,column_name,raw", "2|n|2,x", "4||4,4,4")
			r.record("2.csv", ledger.Forgotten)
		}
	})
}

func TestATableThatTheUserMade(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.exec(`CREATE TABLE t (order_id INTEGER PRIMARY KEY, small SMALLINT, code VARCHAR(4) NOT NULL, amount DECIMAL(8,2),
			paid BOOLEAN, origin VARCHAR(9) DEFAULT 'default', CHECK (small <> 13))`)
		r.put("a.csv", "Order ID,small,code,amount,paid\n1,-2,007,1.25,yes\n")
		r.put("b.csv", "order_id,code,origin\n2,x,given\n")
		r.put("d.csv", "order_id,code\n4,y\n")
		for _, bad := range []struct{ body, word string }{
			{"order_id,code\n3,x\n1,again\n", "refused"},
			{"order_id,code,small\n3,x,13\n", "refused"},
			{"order_id,code,amount\n3,x,1.255\n", "line 2"},
			{"order_id,code\n3,\n", "requires a value"},
			{"order_id\n3\n", `"code"`},
			{"order_id,code,extra\n3,x,1\n", `"extra"`},
		} {
			r.put("c.csv", strings.ReplaceAll(bad.body, "again", "z"))
			r.fails("c.csv", bad.word)
			r.want("order_id,small,code,amount,origin", "1|-2|007|1.25|default", "2|NULL|x|NULL|given", "4|NULL|y|NULL|default")
		}
		r.remove("c.csv")
		r.wantIn("t WHERE paid", "order_id", "1")
		if columns := r.describe("t").Columns; len(columns) != 6 {
			r.Fatalf("the table was altered: %+v", columns)
		}

		r.put("d.csv", "order_id,code\n5,y\n")
		r.fails("d.csv", "_file")
		r.exec("ALTER TABLE t ADD COLUMN _file VARCHAR(500)")
		r.remove("d.csv")
		for _, id := range []string{"6", "7"} {
			r.put("e.csv", "order_id,code\n"+id+",y\n")
			r.load("e.csv")
		}
		r.want("order_id", "1", "2", "4", "7")
		r.wantIn("t_superseded", "order_id", "6")
	})
}

func TestTypesThatOnlyTheDatabaseKnows(t *testing.T) {
	onEach(t, func(r *rig) {
		r.exec("CREATE TABLE t (clock TIME, amount NUMERIC)")
		r.put("a.csv", "clock,amount\n10:30:00,12\n")
		r.load("a.csv")
		r.wantIn("t WHERE amount = 12", "clock", "10:30:00")
		r.put("b.csv", "clock,amount\nnoon,1\n")
		if r.kind == engineSQLite {
			r.put("b.csv", "clock,amount\nnoon,0.12345678901234567\n")
		}
		r.fails("b.csv", "refused")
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
				r.put(key, header+lines(1, string(rune('1'+i))+",b,c,d,e,"+strings.Repeat("f", round+1)))
			}
			r.load(keys...)
		}
		r.load()
		var paths []string
		for _, entry := range r.entries(ledger.Query{}) {
			paths = append(paths, entry.Path)
		}
		if slices.Sort(paths); !slices.Equal(paths, keys) {
			r.Fatalf("the ledger has %q", paths)
		}
		table := r.describe(r.Table)
		if len(table.Columns) != 8 || table.Columns[1].Name != "a\"b`c" || table.Columns[3].Name != "_source_file" {
			r.Fatalf("columns %+v", table.Columns)
		}
		r.use(func(c *session, _ func(string) string) error {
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

func TestLabels(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("a.csv", "v\n1\n")
		r.put("b.csv", "v,region\n2,own\n")
		r.put("c.csv", "unrelated\n3\n")
		labels := []dest.Label{{Column: "region", Value: "eu"}, {Column: "_date", Value: "2026-01-02"}}
		r.Labels = map[string][]dest.Label{"a.csv": labels, "b.csv": labels, "c.csv": labels}
		r.fails("c.csv", "none of the table's columns")
		r.wantTypes("v integer, region text, _date date")
		r.want("v,region,_date", "1|eu|2026-01-02", "2|own|2026-01-02")
	})
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	onEach(t, func(r *rig) {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, _ = zipper.Write([]byte("sku,qty\nZ,7\n"))
		r.must(zipper.Close())
		r.put("bom.csv", "\xef\xbb\xbf\"sku\",qty\nK9,2\n")
		r.put("t.csv.gz", packed.String())
		r.put("cut.csv.gz", packed.String()[:packed.Len()-4])
		r.fails("cut.csv.gz")
		r.want("sku,qty", "K9|2", "Z|7")

		r.reset()
		r.put("f.txt", "Öl 0042\n")
		r.Format = format.Options{Format: "fixed", Layout: []format.Field{{Name: "name", Width: 4}, {Name: "code", Width: 4}}}
		r.fails("f.txt", "line 1")
		r.Format.LayoutUnit = "bytes"
		r.load("f.txt")
		r.want("name,code", "Öl|0042")
	})
}

func TestAViewThatKeepsAColumnFromWideningFailsOneFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, enginePostgres)
	r.put("1.csv", "n\n1\n")
	r.load("1.csv")
	r.exec("CREATE VIEW v AS SELECT n FROM t")
	r.put("2.csv", "n\n2.5\n")
	r.put("3.csv", "n\n3\n")
	r.fails("2.csv", `"n"`, "view")
	r.want("n", "1", "3")
}

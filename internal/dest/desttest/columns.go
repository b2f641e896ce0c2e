package desttest

import (
	"bytes"
	"compress/gzip"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

var columnTests = []test{
	{"TheCreatingRunSettlesTypesInAnyOrder", theCreatingRunSettlesTypesInAnyOrder, bothWays},
	{"BlanksSurviveInAColumnThatBecomesText", blanksSurviveInAColumnThatBecomesText, inMemory},
	{"AmbiguousDates", ambiguousDates, bothWays},
	{"LaterFiles", laterFiles, bothWays},
	{"HeadersAloneSettleNothing", headersAloneSettleNothing, inMemory},
	{"ChosenTypes", chosenTypes, inMemory},
	{"Rejects", rejects, bothWays},
	{"Labels", labels, inMemory},
	{"FilesAsTheyAreSaved", filesAsTheyAreSaved, inMemory},
	{"FilesOfOneRunShowTheirOwnDecimalMarks", filesOfOneRunShowTheirOwnDecimalMarks, bothWays},
	{"ALaterFileShowsAnotherDecimalMark", aLaterFileShowsAnotherDecimalMark, inMemory},
	{"ARememberedMarkIsNotForcedOnAFileThatLooksOtherwise", aRememberedMarkIsNotForcedOnAFileThatLooksOtherwise, inMemory},
	{"ADeclaredTypeIsHonoured", aDeclaredTypeIsHonoured, inMemory},
}

func theCreatingRunSettlesTypesInAnyOrder(r *Rig) {
	for _, way := range []struct{ oneByOne, reversed bool }{{false, false}, {true, false}, {true, true}} {
		r.Reset()
		r.OneByOne, r.Reversed = way.oneByOne, way.reversed
		r.Put("1.csv", "code,price,due,at,late,big\n5,1,04/09/2025,2025-01-02,,1\n")
		r.Put("2.csv", "code,price,due,at,late,big\n2.60,2.5,25/09/2025,2025-01-02 03:04:05,,123456789012345678\n")
		r.Put("3.csv", "code,price,due,at,late,big\n0071,3.25,01/10/2025,2025-01-03,7,0.25\n")
		o := r.Load("1.csv", "2.csv", "3.csv")
		r.WantTypes("code text, price decimal(18,2), due date, at timestamp, late integer, big decimal(38,2)")
		r.Want("code,price,due,at,late,big",
			"5|1.00|2025-09-04|2025-01-02 00:00:00|NULL|1.00",
			"2.60|2.50|2025-09-25|2025-01-02 03:04:05|NULL|123456789012345678.00",
			"0071|3.25|2025-10-01|2025-01-03 00:00:00|7|0.25")
		r.WantWords(strings.Join(o.Notes, "\n"), `"code"`, `"0071"`)
		for key, result := range o.Results {
			if result.Replaced || result.Superseded > 0 {
				r.Fatalf("%s: %+v", key, result)
			}
		}
		r.Load()
	}
}

func blanksSurviveInAColumnThatBecomesText(r *Rig) {
	r.OneByOne = true
	r.Put("1.jsonl", `{"id":1,"s":"","n":""}`)
	r.Put("2.jsonl", `{"id":2,"s":"x","n":3}`)
	r.Load("1.jsonl", "2.jsonl")
	r.Want("s,n", "|NULL", "x|3")
}

func ambiguousDates(r *Rig) {
	r.Put("a.csv", "due,sent\n04/09/2025,14/09/2025\n")
	r.Fails("a.csv", "--date-format", "04/09/2025")
	r.WantTypes("")

	// Each settles a column for the other.
	r.Put("b.csv", "due,sent\n25/09/2025,02/10/2025\n")
	r.Load("a.csv", "b.csv")
	r.Put("c.csv", "due\n05/11/2025\n") // the order is remembered
	r.Load("c.csv")
	r.Want("due,sent", "2025-09-04|2025-09-14", "2025-09-25|2025-10-02", "2025-11-05|NULL")
	r.Put("d.csv", "due\n11/25/2025\n")
	r.Fails("d.csv", "line 2", `"due"`, "--date-format")
	r.Format.DateFormat = "mdy"
	r.Load("d.csv")
}

func laterFiles(r *Rig) {
	r.Put("1.csv", "code,n\n5,1\n")
	r.Load("1.csv")
	r.Put("2.csv", "code,extra,n\n"+Lines(ManyRows, "5,x,1.25")+"0071,x,1\n")
	r.Put("3.csv", "Code\n6\n")
	r.Fails("2.csv", "line 2102", `"code"`, "0071")
	r.WantTypes("code integer, n integer")
	r.Want("code,n", "5|1", "6|NULL")

	r.Put("2.csv", "other,things\n1,2\n")
	r.Fails("2.csv", "none of the table's columns", `"other"`)

	for body, word := range map[string]string{"code,n,new\n7,1,x\n": `"new"`, "code\n7\n": `"n"`, "code,n\n7,2.5\n": "2.5"} {
		r.Options.Schema = load.Strict
		r.Put("2.csv", body)
		r.Fails("2.csv", word)
	}
	r.Options.Schema = ""
	r.Put("2.csv", "code,n,new\n7,2.5,x\n")
	r.WantWords(strings.Join(r.Load("2.csv").Notes, "\n"), `added the column "new"`, `widened the column "n"`)
	r.Want("code,n,new", "5|1.0|NULL", "6|NULL|NULL", "7|2.5|x")
}

func headersAloneSettleNothing(r *Rig) {
	r.Put("1.csv", "n\n")
	r.Load("1.csv")
	r.Put("2.csv", "n\n1\n")
	r.Load("2.csv")
	r.WantTypes("n integer")
}

func chosenTypes(r *Rig) {
	r.Options.Type = map[string]string{"ID": "text", "n": "integer", "f": "real", "typo": "date"}
	r.Put("1.csv", "id,n,f,code\n1,007,0.5,2\n")
	r.WantWords(strings.Join(r.Load("1.csv").Notes, "\n"), `"typo"`)
	r.Want("id,n,f", "1|7|0.5")

	r.Options.Type = map[string]string{"code": "date"}
	if _, err := r.Run(r.Context()); err == nil || !strings.Contains(err.Error(), "integer already") {
		r.Fatalf("got %v", err)
	}
	r.Options.Type = map[string]string{"code": "text"}
	r.Put("2.csv", "id,code,f\n2,0071,1.5\n")
	r.Load("2.csv")
	r.Want("id,code", "1|2", "2|0071")
}

func rejects(r *Rig) {
	r.Put("1.csv", "id,n\n1,1\n")
	r.Load("1.csv")
	r.Put("2.csv", "id,n\n2,x\n3,3\n4,4,4\n")
	r.Options.MaxBadRows = 1
	r.Fails("2.csv", "line 4", "--max-bad-rows 1")
	r.Options.MaxBadRows = 2
	for range 2 {
		if got := r.Load("2.csv").Results["2.csv"]; got.Rows != 1 || got.Rejected != 2 {
			r.Fatalf("%+v", got)
		}
		r.Want("id", "1", "3")
		r.WantBeside("_rejects", "line,column_name,raw", "2|n|2,x", "4||4,4,4")
		r.Record("2.csv", ledger.Forgotten)
	}
}

func labels(r *Rig) {
	r.Put("a.csv", "v\n1\n")
	r.Put("b.csv", "v,region\n2,own\n")
	r.Put("c.csv", "unrelated\n3\n")
	labels := []dest.Label{{Column: "region", Value: "eu"}, {Column: "_date", Value: "2026-01-02"}}
	r.Labels = map[string][]dest.Label{"a.csv": labels, "b.csv": labels, "c.csv": labels}
	r.Fails("c.csv", "none of the table's columns")
	r.WantTypes("v integer, region text, _date date")
	r.Want("v,region,_date", "1|eu|2026-01-02", "2|own|2026-01-02")
}

func filesAsTheyAreSaved(r *Rig) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte("sku,qty\nZ,7\n"))
	r.Must(zipper.Close())
	r.Put("bom.csv", "\xef\xbb\xbf\"sku\",qty\nK9,2\n")
	r.Put("t.csv.gz", packed.String())
	r.Put("cut.csv.gz", packed.String()[:packed.Len()-4])
	r.Fails("cut.csv.gz")
	r.Want("sku,qty", "K9|2", "Z|7")

	r.Reset()
	r.Put("f.txt", "Öl 0042\n")
	r.Format = format.Options{Format: "fixed", Layout: []format.Field{{Name: "name", Width: 4}, {Name: "code", Width: 4}}}
	r.Fails("f.txt", "line 1")
	r.Format.LayoutUnit = "bytes"
	r.Load("f.txt")
	r.Want("name,code", "Öl|0042")
}

func filesOfOneRunShowTheirOwnDecimalMarks(r *Rig) {
	for _, way := range []struct{ oneByOne, reversed bool }{{false, false}, {true, false}, {true, true}} {
		r.Reset()
		r.OneByOne, r.Reversed = way.oneByOne, way.reversed
		r.Put("point.csv", "id,amount\n1,\"1,234\"\n2,0.25\n")
		r.Put("comma.csv", "id;amount\n3;1.234\n4;12,50\n")
		r.Put("whole.csv", "id;amount\n5;7\n")
		r.Load("comma.csv", "point.csv", "whole.csv")
		r.Want("id,amount", "1|1234.00", "2|0.25", "3|1234.00", "4|12.50", "5|7.00")

		r.Put("doubtful.csv", "id|amount\n6|1,234\n")
		r.Fails("doubtful.csv", "line 2", `"1,234"`, "--decimal-mark")
		r.Remove("doubtful.csv")
	}
}

func aLaterFileShowsAnotherDecimalMark(r *Rig) {
	r.Put("1.csv", "kg;price\n0,5;1,5\n")
	r.Load("1.csv")
	r.Put("2.csv", "kg;price\n2.000;3\n") // the mark is remembered
	r.Load("2.csv")
	r.Put("3.csv", "kg,price\n1.125,2\n")
	r.Load("3.csv")
	r.Want("kg,price", "0.500|1.5", "2000.000|3.0", "1.125|2.0")
}

func aRememberedMarkIsNotForcedOnAFileThatLooksOtherwise(r *Rig) {
	r.Put("1.csv", "kg,price\n0.125,1.5\n")
	r.Load("1.csv")
	for _, body := range []string{"kg;price\n1,234;2\n", "kg|price\n1,234|2,5\n", "kg|price\n1.234|2,5\n"} {
		r.Put("2.csv", body)
		r.Fails("2.csv", `"kg"`, "--decimal-mark")
	}
	r.Format.DecimalMark = "comma"
	r.Load("2.csv")
	r.Want("kg,price", "0.125|1.5", "1234.000|2.5")
}

func aDeclaredTypeIsHonoured(r *Rig) {
	r.Format.Layout = []format.Field{{Name: "amount", Width: 8, Type: "integer"}}
	r.Put("1.txt", "00001234\n")
	r.Load("1.txt")
	r.Format.Layout = []format.Field{{Name: "amount", Width: 8, Type: "decimal", Scale: 2}}
	r.Put("2.txt", "00001200\n")
	r.Fails("2.txt", "--type 'amount=decimal(38,2)'", "sluice forget")
	r.Options.Type = map[string]string{"amount": "decimal(38,2)"}
	r.Record("1.txt", ledger.Forgotten)
	r.Load("1.txt", "2.txt")
	r.Want("amount", "12.34", "12.00")
}

package format

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/sluice/internal/column"
)

const (
	cleanCSV   = "id,city,amount,due\n1,Zürich,12.50,2025-09-04\n2,\"Austin, TX\",1200.00,2025-09-25\n"
	cleanTable = "id integer|city text|amount decimal(18,2)|due date\n1|Zürich|12.50|2025-09-04\n2|Austin, TX|1200.00|2025-09-25"
)

func utf16Text(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	separated := func(d string) string { return with(`"Austin, TX"`, "Austin, TX", ",", d) }
	examples := []example{
		{name: "clean", body: cleanCSV},
		{name: "capital extension", file: "A.CSV", body: cleanCSV},
		{name: "no extension", file: "export.txt", body: separated("\t")},
		{name: "semicolons", body: separated(";")},
		{name: "tabs", body: separated("\t")},
		{name: "pipes", body: separated("|")},
		{name: "commas in a tsv", file: "a.tsv", body: cleanCSV},
		{name: "long delimiter", body: separated("¦"), opts: Options{Delimiter: "¦"}},
		{name: "sep line", body: "sep=~\r\n" + separated("~")},
		{name: "CRLF", body: with("\n", "\r\n")},
		{name: "CR", body: with("\n", "\r")},
		{name: "no last line end", body: strings.TrimSpace(cleanCSV)},
		{name: "DOS end of file", body: cleanCSV + "\x1a"},
		{name: "BOM", body: "\xef\xbb\xbf" + with("id,", `"id",`)},
		{name: "UTF-16LE", body: utf16Text(cleanCSV, unicode.LittleEndian, unicode.UseBOM)},
		{name: "UTF-16BE", body: utf16Text(cleanCSV, unicode.BigEndian, unicode.UseBOM)},
		{name: "Windows", body: with("ü", "\xfc"), opts: Options{Encoding: "windows-1252"}},
		{name: "title", body: "Sales report\n" + cleanCSV},
		{name: "padded title", body: "Sales report,,,\n,,,\n" + cleanCSV},
		{name: "title with a comma", body: "Sales, by city\n\n" + separated(";")},
		{name: "details", body: "Exported:,2026-01-01\nBy:,Finance\n\n" + cleanCSV},
		{name: "comments", body: "# Exported: today\n# Source: ledger\n" + cleanCSV},
		{name: "skip", body: "a,b,c,d\n\"open\n" + cleanCSV, opts: Options{Skip: 2}},
		{name: "empty rows", body: "\n \n" + with("\n2,", "\n\n   \n,,,\n2,") + ",,,\n\n"},
		{name: "spaces", body: with(`"Austin, TX"`, `"Austin, TX" `, ",", " , ")},
		{name: "trailing delimiter", body: with("\n", ",\n")},
		{name: "trailing delimiter in rows", body: with("4\n", "4,\n", "5\n", "5,\n")},
		{name: "empty first column", body: "," + strings.TrimSuffix(with("\n", "\n,"), ",")},
		{name: "header repeated", body: with("\n2,", "\nid,city,amount,due\n2,")},
		{name: "decimal commas", body: strings.NewReplacer("12.50", "12,50", "1200.00", "1.200,00").Replace(separated(";"))},
		{name: "thousands", body: with("1200.00", `"1,200.00"`)},
		{name: "day first", body: with("2025-09-04", "04/09/2025", "2025-09-25", "25/09/2025")},
		{name: "month first", body: with("2025-09-04", "9/4/2025", "2025-09-25", "9/25/2025")},
		{name: "month names", body: with("2025-09-04", "4 Sep 2025", "2025-09-25", `"September 25, 2025"`)},
		{name: "pattern", body: with("2025-09-04", "20250904", "2025-09-25", "20250925"), opts: Options{DateFormat: "YYYYMMDD"}},
		{name: "names given", body: with("id,city,amount,due\n", ""), opts: Options{Columns: []string{"id", "city", "amount", "due"}}},
		{name: "trailer", body: cleanCSV + "TRL0002\n\n", opts: Options{Trailer: `^TRL(?P<rows>\d+)$`}},
		{name: "totals as a trailer", body: cleanCSV + "Total,,1212.50,\n", opts: Options{Trailer: `^"?Total`}},
	}
	for i := range examples {
		examples[i].want = cleanTable
	}
	check(t, "a.csv", examples)
}

func TestDelimited(t *testing.T) {
	trailer := Options{Trailer: `^TRL(?P<rows>\d+)`}
	check(t, "a.csv", []example{
		{name: "empty", body: "", want: ""},
		{name: "header only", body: "a,b\n", want: "a unknown|b unknown"},
		{name: "BOM before a quote", body: "\xef\xbb\xbf\"sku\",qty\nK9,2\n", want: "sku text|qty integer\nK9|2"},
		{name: "quotes", body: "a,b\n\" x \"\"y\"\"\nz\",5\" pipe\n", want: "a text|b text\n x \"y\"\nz|5\" pipe"},
		{name: "no quotes", body: "a\tb\n\"x\" y\t1\n", opts: Options{Quote: "none"}, want: "a text|b integer\n\"x\" y|1"},
		{name: "same names", body: "a,A,,a_2\n1,2,3,4\n", want: "a integer|A_2 integer|column3 integer|a_2_2 integer\n1|2|3|4"},
		{name: "index column", body: ",a\n0,x\n1,y\n", want: "column1 integer|a text\n0|x\n1|y"},
		{name: "years as names", body: "region,2025,2026\nN,1,2\n", want: "region text|2025 integer|2026 integer\nN|1|2"},
		{name: "hash in the header", body: "#id,a\n1,x\n", want: "#id integer|a text\n1|x"},
		{name: "one column", body: "tag\nx\na|b\ny\n", want: "tag text\nx\na|b\ny"},
		{name: "no header", body: "1,x\n2,y\n", opts: Options{NoHeader: true}, want: "column1 integer|column2 text\n1|x\n2|y"},
		{name: "null", body: "a,b\n1,N/A\nN/A,\"\"\n", opts: Options{Null: []string{"N/A"}}, want: "a integer|b unknown\n1|∅" + "\n∅|∅"},
		{name: "a firm called Total", body: "firm,n\nShell,1\nTotal,2\n", opts: Options{AllRows: true}, want: "firm text|n integer\nShell|1\nTotal|2"},
		{name: "joined files of text", body: "a,b\nx,y\n\ufeff\"a\",b\nz,w\na,b\n", want: "a text|b text\nx|y\nz|w"},
		{name: "day first, given", body: "due\n04/09/2025\n", opts: Options{DateFormat: "dmy"}, want: "due date\n2025-09-04"},
		{name: "late leading zero", body: "code\n" + strings.Repeat("5\n", 30000) + "0071\n2.6\n", want: "code text\n" + strings.Repeat("5\n", 30000) + "0071\n2.6"},

		{name: "day or month", body: "due\n04/09/2025\n", fails: "--date-format"},
		{name: "mark or thousands", body: "a;b\nx;1.234\n", fails: "--decimal-mark"},
		{name: "thousands beside decimal commas", body: "a\tb\n12,5\t4.500\n", fails: "--decimal-mark"},
		{name: "two delimiters", body: "a,b;c\nx,y;z\n", fails: "--delimiter"},
		{name: "one column of decimal commas", body: "amount\n12,5\n13,5\n", fails: "line 2: the row has 2 fields"},
		{name: "title or one column", body: "name\nSmith, John\nDoe, Jane\n", fails: "--delimiter none"},
		{name: "two headers", body: "Who,,Values\nid,name,n\n1,x,2\n", fails: "--header-rows 2"},
		{name: "header missing", body: "1,x\n2,y\n", fails: "--no-header"},
		{name: "short row", body: "a,b\n1,\"x\ny\"\n2\n", fails: "line 4: the row has 1 field but"},
		{name: "long row", body: "a,b\r\n1,2\r\n3,4,5\r\n", fails: "line 3: the row has 3 fields"},
		{name: "stray quote", body: "a,b\n1,\"x\"y\n", fails: "line 2: a quoted field goes on"},
		{name: "open quote", body: "a,b\n1,2\n3,\"x\n4,y\n", fails: "line 3: a quote is never closed"},
		{name: "totals", body: cleanCSV + "Total,,1212.50,\n", fails: "--until"},
		{name: "totals under the second column", body: cleanCSV + ",Total,1212.50,\n", fails: `--until '^,Total\b'`},
		{name: "totals under names", body: "region;n\nN;1.000,5\nS;2\nTotal;1.002,5\n", fails: "line 4: the row holds totals"},
		{name: "totals under many names", body: "region,n\n" + strings.Repeat("N,1\n", 3000) + "Total,3000\n", fails: "the row holds totals"},
		{name: "an error page", body: "<!DOCTYPE html>\n<p>Denied</p>\n", fails: "it is HTML"},
		{name: "invalid UTF-8", body: "a\n" + strings.Repeat("ü\n", 200000) + "\xfc\n", fails: "line 200002: the text is not valid UTF-8"},
		{name: "invalid UTF-16", body: "\xff\xfea\x00\n\x00\x00\xd8b\x00", fails: "line 2: the text is not valid"},
		{name: "UTF-16 without a mark", body: utf16Text("a,b\n1,2\n", unicode.LittleEndian, unicode.IgnoreBOM), fails: "--encoding utf-16le"},
		{name: "unknown format", file: "notes.txt", body: "Dear all,\nthis is prose.\n", fails: "--format"},
		{name: "trailer missing", body: cleanCSV, opts: trailer, fails: "is not a trailer"},
		{name: "trailer of an empty file", body: "", opts: trailer, fails: "is not a trailer"},
	})
}

func TestTotalsAtTheEdgeOfABatch(t *testing.T) {
	for rows := column.MaxRows - 2; rows <= column.MaxRows+1; rows++ {
		body := "firm,n\n" + strings.Repeat("BP,1\n", rows)
		for _, blanks := range []string{"", "\n", strings.Repeat(",\n", window)} {
			if _, err := table("a.csv", []byte(body+fmt.Sprintf("Total,%d\n", rows)+blanks), nil); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d: the row holds totals", rows+2)) {
				t.Errorf("%d rows and %d blank bytes: got %v", rows, len(blanks), err)
			}
			got, err := table("a.csv", []byte(body+"Total,9\n"+blanks+"Eni,2\n"), nil)
			if err != nil || !strings.HasSuffix(got, "BP|1\nTotal|9\nEni|2") || strings.Count(got, "\n") != rows+2 {
				t.Errorf("%d rows, %d blank bytes and one more row: got %v and %d rows", rows, len(blanks), err, strings.Count(got, "\n"))
			}
		}
	}
}

func TestBadRowsKeepTheirText(t *testing.T) {
	batches, _, err := readAll("a.csv", []byte("a,b\n1,x\n\"2\nstill 2\"\n3,\"y\"\"\"\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	b := batches[0]
	if len(b.Bad) != 1 || b.Bad[0].Line != 3 || b.Bad[0].Raw != "\"2\nstill 2\"" {
		t.Errorf("bad rows: %+v", b.Bad)
	}
	misfit := b.Misfit(1, 1, column.Target{Type: column.Type{Kind: column.Integer}})
	if misfit.Line != 5 || misfit.Column != "b" || misfit.Raw != `3,"y"""` {
		t.Errorf("misfit: %+v", misfit)
	}
}

// The files are several windows long, so that every kind of text meets an edge.
func TestDelimitedAgreesWithEncodingCSV(t *testing.T) {
	pieces := []string{"a", "bc", "ü", "語", "1", `"`, ",", ";", "\n", "x y", "0123456789"}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.UseCRLF = seed%2 == 0
		var want [][]string
		for file.Len() < 3*window {
			row := []string{fmt.Sprint(len(want)), "", ""}
			for range random.IntN(12) {
				row[1+random.IntN(2)] += pieces[random.IntN(len(pieces))]
			}
			if len(want) == 1000 {
				row[1] = strings.Repeat("long,", window/4)
			}
			_ = w.Write(row)
			want = append(want, row)
		}
		w.Flush()
		fmt.Fprintf(&file, "END %d", len(want))
		batches, _, err := readAll("a.csv", file.Bytes(), &Options{NoHeader: true, Delimiter: ",", Trailer: `^END (?P<rows>\d+)`})
		if err != nil {
			t.Fatal(err)
		}
		var lines []int64
		for _, b := range batches {
			lines = append(lines, b.Lines...)
		}
		plain := csv.NewReader(&file)
		for i, got := range cells(batches) {
			row, _ := plain.Read()
			line, _ := plain.FieldPos(0)
			for n := range got {
				got[n] = strings.ReplaceAll(got[n], "\r\n", "\n") // as encoding/csv does
			}
			if !slices.Equal(got, row) || lines[i] != int64(line) {
				t.Fatalf("seed %d: got %.80q on line %d, want %.80q on line %d", seed, got, lines[i], row, line)
			}
		}
		if len(lines) != len(want) {
			t.Fatalf("seed %d: got %d rows, want %d", seed, len(lines), len(want))
		}
	}
}

func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{cleanCSV, "sep=;\nT\n\na;b\n1,5;\"x\"\"\"\r", "a,\"b\n\",\n,,\nTotal,1\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		// What is inferred from a file must hold all of it.
		if _, err := table("a.csv", body, nil); err != nil {
			if bad, ok := err.(*column.BadRow); ok && bad.Column != "" { //nolint:errorlint // table does not wrap
				t.Fatal(err)
			}
		}
		// The two differ on purpose over spaces, carriage returns and byte order marks.
		want, err := csv.NewReader(bytes.NewReader(body)).ReadAll()
		if err != nil || bytes.ContainsFunc(body, func(r rune) bool { return r != '\n' && (r <= ' ' || r > '~') }) {
			return
		}
		want = slices.DeleteFunc(want, func(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" })
		batches, _, err := readAll("a.csv", body, &Options{NoHeader: true, Delimiter: ",", AllRows: true})
		if len(want) == 0 || bytes.Contains(bytes.ToLower(body), []byte("sep=")) || len(want[0]) == 1 && err != nil {
			return
		}
		if got := cells(batches); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

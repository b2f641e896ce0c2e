package format

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// These only look like totals, comments, titles or second tables.
func TestOrdinaryDataLoads(t *testing.T) {
	many := strings.Repeat("Shell,1,x\n", column.MaxRows+50)
	for name, body := range map[string]string{
		"firms":                          "firm,n\nShell,4\nTotal,2\nTotal Wine,9\nSumitomo,6\nBP,3\n",
		"a firm last":                    "firm,n\nShell,4\nBP,2\nTotal Wine,9\n",
		"measures":                       "measure,n\nTotal users,15\nTotal orders,7\nSum insured,9\n",
		"measures with colons":           "measure,n\nTotal: users,15\nTotal: orders,7\n",
		"a category":                     "year,sex,n\n2020,F,1\n2020,M,2\n2020,Total,3\n",
		"a word":                         "word\napple\nTotal\n",
		"a firm far down":                "firm,n,note\n" + many + "Total,1,y\nTotal Wine,2,\nShell,1,z\n",
		"colours and tags":               "tag,n\nred,1\n#FF0000,2\n#1 fan,3\n# of users,4\n",
		"errors of a spreadsheet":        "a,b\n1,2\n#N/A,#DIV/0!\n3,4\n",
		"missing values":                 "id,a,b\nx,1,2\ny,3,4\nz,NA,n/a\nw,withheld,withheld\n",
		"missing values first":           "id,a,b\nx,NA,unknown\ny,3,4\n",
		"a word first":                   "name,age\nann,forty\nbob,3\n",
		"a word after a gap":             "name,age\nann,3\n\nbob,n/a\ncy,4\n",
		"codes among numbers":            "id,name\n1,a\n2,b\nX12,\n",
		"gaps in text":                   "name,city\nann,Oslo\n\nbob,Rome\n,\ncy,Bern\n",
		"double spacing":                 "name,n\n\nann,1\n\nbob,2\n\ncy,3\n\ndee,lots\n",
		"a number after a gap, far down": "name,code\n" + strings.Repeat("ann,AB\n", 50) + "cy,7\n\nbob,CD\ndee,12\n",
		"a lone value after a gap":       "name,phone\nann,1\n\nMary Ann Lee,\n",
		"lone values":                    "title,year\nGone with the wind,\nEmma,1815\n\nThe end of the affair,\n",
		"lone values far down":           "firm,n,note\n" + many + "BP,,\n\nThe Very Big Oil Company,,\n",
		"sparse rows":                    "who,when,what\nann,2026-01-01,tea\n,,cake\n,,more cake than that\n",
		"a name as a value":              "type,name\nkind,x\ntype,y\n",
		"a header with a number":         "name,NA,EU\nann,1,2\n",
		"a year above decimals":          "id,2025\nA1,2.25\n",
		"a column called #":              "#,name\n1,ann\n",
		"times in one column":            "time (hh:mm)\n10:30\n",
		"scopes in one column":           "symbol\nstd::map\nstd::set\n",
		"signs beside a delimiter":       "price$,n\n5$,1\n",
		"an index without a name":        ",a,b\nx,,y\nz,v,w\n",
		"backslashes that are text":      "path,n\nC:\\dir\\,1\n",
	} {
		t.Run(name, func(t *testing.T) {
			want := slices.DeleteFunc(splitRows(body)[1:], func(row []string) bool { return strings.Join(row, "") == "" })
			if got, err := textOf("a.csv", body, Options{}); err != nil || !reflect.DeepEqual(got[1:], want) {
				t.Errorf("got %.200q and %v", fmt.Sprint(got), err)
			}
		})
	}
}

func TestOptionsOfShape(t *testing.T) {
	const want = "Date text|n integer\nMon|1"
	header := Options{HeaderLine: "^Date,"}
	layout := []Field{{Name: "id", Width: 2}, {Name: "n", Width: 4, Scale: 2}}
	check(t, "a.csv", []example{
		{name: "four lines above", body: "a,b\n1,2\n\"open\n\nDate,n\nMon,1\n", opts: header, want: want},
		{name: "many lines above", body: strings.Repeat("1,2,3\n", window) + "Date,n\nMon,1\n", opts: header, want: want},
		{name: "no such line", body: "a,b\n1,2\n", opts: header, fails: "no line is a header like ^Date,"},
		{name: "no such row", file: "a.xlsx", body: sheetOf(t, splitRows("a,b\n1,2\n")), opts: header, fails: "no line is a header like"},
		{name: "no line at all", body: "\n", opts: header, want: ""},
		{name: "a header like a comment", body: "# x\n#id,n\n# y\n1,2\n", opts: Options{HeaderLine: "^#id", Comment: "#"}, want: "#id integer|n integer\n1|2"},
		{name: "until a blank line", body: "Sales\n\nDate,n\n\nMon,1\n\nw,x,y,z\n\"open", opts: Options{Until: "^$"}, want: want},
		{name: "until what the title has too", body: "Total sales\nDate,n\nMon,1\nTotal,1\n", opts: Options{Until: "^Total"}, want: want},
		{name: "until, with no rows", body: "a,b\n\nw,x,y,z\n1,2,3,4\n", opts: Options{Until: "^w"}, want: "a unknown|b unknown"},
		{name: "until and a trailer", body: "Date,n\nMon,1\nTotal,1\nx\nEND 1\n", opts: Options{Until: "^Total", Trailer: `^END (?P<rows>\d)`}, want: want},
		{name: "patterns inside quotes", body: "a,b\n\"x\nTotal\n# y\",1\n", opts: Options{Until: "^Total", Comment: "#"}, want: "a text|b integer\nx\nTotal\n# y|1"},
		{name: "damage after the table", file: "a.csv.gz", body: gzipOf("Date,n\nMon,1\nEND\n" + strings.Repeat("x\n", window))[:200], opts: Options{Until: "^END"}, fails: "cut short"},
		{name: "a header of two rows, repeated", body: "a,b,\n,x,y\nk,1,2\na,b,\n,x,y\nl,3,4\n", opts: Options{HeaderRows: 2}, want: "a text|b x integer|b y integer\nk|1|2\nl|3|4"},
		{name: "an empty file joined to another", body: "id\nid\n1\n2\n", want: "id integer\n1\n2"},
		{name: "NaN in every row", body: strings.Repeat("2/28/2008,1:00:00,NaN\n", 50) + "2/29/2008,1:00:00,87\n", fails: "looks like data"},
		{name: "a header longer than the file", body: "a,b\n", opts: Options{HeaderRows: 2}, fails: "ends inside its header"},
		{name: "details without colons", body: "Report,Sales\nPeriod,March\n\nsku,qty,a,b\nA1,3,x,y\n", want: "sku text|qty integer|a text|b text\nA1|3|x|y"},
		{name: "Hive", body: "1\x01ann\n2\x01bob\n", opts: Options{NoHeader: true}, want: "column1 integer|column2 text\n1|ann\n2|bob"},
		{name: "an octal escape", body: "Date\x01n\nMon\x011\n", opts: Options{Delimiter: `\001`}, want: want},
		{name: "a backslash between fields", body: "Date\\n\nMon\\1\n", opts: Options{Delimiter: `\`}, want: want},
		{name: "one column, whatever the delimiter", body: "a\nx\n", opts: Options{Delimiter: ";"}, want: "a text\nx"},
		{name: "filling hides no stray comma", body: "a,b\n1\n1,2\n2,x,\n", opts: Options{FillShortRows: true}, fails: "line 4: the row has 3 fields"},
		{name: "filling hides no footer", body: "a,b\n1,2\nEnd of report\n", opts: Options{FillShortRows: true}, fails: "--until"},
		{name: "a field lost before an empty one", body: "a,b\n" + strings.Repeat("1,2,\n", 50) + "3,\n", fails: "line 52: the row has 2 fields but the others have 3"},
		{name: "lines", file: "a.log", body: "junk\nSTART\nx\n# no\ny\nEND\nz\n", opts: Options{HeaderLine: "START", Comment: "#", Until: "^END"}, want: "line text\nx\ny"},
		{name: "a scaled field cut short", body: "AA0125\nBB01\n", opts: Options{Layout: layout, FillShortRows: true}, fails: "line 2: the line ends inside"},
	})
}

// textOf returns a file's names and then its rows as text, or its first fault.
func textOf(name, body string, opts Options) ([][]string, error) {
	batches, _, err := readAll(name, []byte(body), &opts)
	if err != nil || len(batches) == 0 {
		return nil, err
	}
	var names []string
	for _, c := range batches[0].Columns {
		names = append(names, c.Name)
	}
	for _, b := range batches {
		if len(b.Bad) > 0 {
			return nil, b.Bad[0]
		}
	}
	return append([][]string{names}, cells(batches)...), nil
}

// A generator draws tables, and what reports put around them.
type generator struct{ *rand.Rand }

func (g generator) oneOf(values ...string) string { return values[g.IntN(len(values))] }

// table returns a header and rows. One column at least holds numbers, since nothing
// tells a row of words from a header.
func (g generator) table(names []string, rows int) [][]string {
	width := 2 + g.IntN(len(names)-1)
	kinds := make([]int, width)
	for i := range kinds {
		kinds[i] = g.IntN(4)
	}
	kinds[1+g.IntN(width-1)] = 0
	table := [][]string{names[:width]}
	for range rows {
		row := make([]string, width)
		for i, kind := range kinds {
			row[i] = [...]string{
				strconv.Itoa(3000 + g.IntN(90000)),
				fmt.Sprintf("2026-%02d-%02d", 1+g.IntN(12), 1+g.IntN(28)),
				g.oneOf("ann", "Bo Lee", "Lee, Bo", "Total Wine", "Sumitomo", "#1 fan", `5" pipe`, "two\nlines", "Zürich", "a;b|c"),
				g.oneOf("1.5", "-20.25", "0.5"),
			}[kind]
			if i > 0 && kind > 0 && len(table) > 1 && g.IntN(8) == 0 {
				row[i] = g.oneOf("", "", "n/a")
			}
		}
		table = append(table, row)
	}
	return table
}

// A wrapping is a table as a file has it.
type wrapping struct {
	rows, want [][]string
	// opts are what a user who knows the file would pass.
	opts Options
	// plain says that it must load without them.
	plain bool
}

func (g generator) wrap(table [][]string) wrapping {
	width := len(table[0])
	w := wrapping{want: slices.Clone(table), plain: true, opts: Options{HeaderLine: "^\"?id"}}
	other := func() [][]string {
		return g.table([]string{"who", "where", "how", "why", "when", "what", "which"}, 1+g.IntN(50))
	}
	add := func(rows ...[]string) { w.rows = append(w.rows, rows...) }
	switch g.IntN(8) {
	case 0:
		add([]string{"Sales report"}, nil)
	case 1:
		add([]string{"Exported:", "2026-01-01"}, []string{"By:", "Finance"}, nil)
		w.plain = width > 2
	case 2:
		add([]string{"# Source: ledger"})
	case 3:
		add(append(other(), nil)...)
		w.plain = false
	case 4:
		add([]string{"Report B", "3/13/2026"})
		w.plain = false
	}
	add(table[0])
	if g.IntN(6) == 0 {
		units := make([]string, width)
		w.want[0] = slices.Clone(table[0])
		for i := 1; i < width; i++ {
			units[i] = g.oneOf("kg", "EUR", "days")
			w.want[0][i] += " " + units[i]
		}
		add(units)
		w.plain, w.opts.HeaderRows = false, 2
	}
	gaps, comments := g.IntN(4) == 0, g.IntN(6) == 0
	for _, row := range table[1:] {
		if gaps && g.IntN(5) == 0 {
			add(nil)
		}
		if comments && g.IntN(5) == 0 {
			add([]string{"# checked by hand"})
			w.plain, w.opts.Comment = false, "#"
		}
		add(row)
	}
	if w.opts.Comment != "" && slices.ContainsFunc(table, func(row []string) bool { return row[0][0] == '#' }) {
		w.opts.Comment = "# "
	}
	switch g.IntN(8) {
	case 0, 1:
		totals := make([]string, width)
		for i := range totals {
			sum := 0
			for _, row := range table[1:] {
				n, _ := strconv.Atoi(row[i])
				sum += n
			}
			if sum > 0 {
				totals[i] = strconv.Itoa(sum)
			}
		}
		totals[0] = g.oneOf("Total", "TOTAL", "Grand Total", "Total: all")
		add(totals)
	case 2:
		add(nil, []string{g.oneOf("All figures are in pounds", "Page 1 of 1", "Source: ledger")})
	case 3:
		add([]string{g.oneOf("End of report", "(12 rows)")})
	case 4:
		add(nil)
		if g.IntN(2) == 0 {
			add([]string{"Other things"})
		}
		add(other()...)
	default:
		return w
	}
	w.plain, w.opts.Until = false, `^"?(Total("|[,;|\t]|:)|TOTAL|Grand|All fig|Page|Source|End of|\(12|Other|who)`
	return w
}

// text writes rows as one of several programs would.
func (g generator) text(rows [][]string) string {
	delimiter, lineEnd, quoteAll, padded := g.oneOf(",", ";", "\t", "|"), g.oneOf("\n", "\r\n"), g.IntN(4) == 0, g.IntN(2) == 0
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	var text strings.Builder
	for _, row := range rows {
		cells := slices.Clone(row)
		for i, c := range cells {
			if quoteAll && !strings.HasPrefix(c, "# ") || strings.ContainsAny(c, delimiter+"\"\n") {
				cells[i] = `"` + strings.ReplaceAll(c, `"`, `""`) + `"`
			}
		}
		if padded {
			cells = append(cells, make([]string, width-len(cells))...)
		}
		text.WriteString(strings.Join(cells, delimiter) + lineEnd)
	}
	return text.String()
}

func TestAWrappedTableLoadsExactlyOrIsRefused(t *testing.T) {
	loaded, refused, failures := 0, 0, 0
	for seed := range uint64(4000) {
		g := generator{rand.New(rand.NewPCG(seed, 12))}
		rows := 1 + g.IntN(cmp.Or(g.IntN(2)*70, 6))
		if seed%100 == 1 {
			rows = column.MaxRows - 3 + g.IntN(6)
		}
		w := g.wrap(g.table([]string{"id", "name", "size", "weight", "colour", "owner"}, rows))
		text := g.text(w.rows)
		name, body := "a.csv", text
		if seed%40 == 0 {
			name, body = "a.xlsx", sheetOf(t, w.rows)
		}
		fail := func(problem string, got [][]string, err error) {
			t.Helper()
			t.Errorf("seed %d: %s: %v\n%s:\n%.300q … %q\ngot %d rows for %d: %.200q", seed, problem, err, name, text, text[max(len(text)-150, 0):], len(got), len(w.want), fmt.Sprint(got))
			if failures++; failures > 7 {
				t.FailNow()
			}
		}
		switch got, err := textOf(name, body, Options{}); {
		case err == nil && !reflect.DeepEqual(got, w.want):
			fail("loaded wrongly", got, err)
		case err == nil:
			loaded++
		case w.plain:
			fail("a plain file was refused", got, err)
		case len(remedy.Of(err).Remedies) == 0:
			fail("refused without a remedy", got, err)
		default:
			refused++
		}
		if got, err := textOf(name, body, w.opts); err != nil || !reflect.DeepEqual(got, w.want) {
			fail("wrong with its options", got, err)
		}
	}
	if loaded < 500 || refused < 500 {
		t.Errorf("%d loaded and %d were refused, so the files are too much alike", loaded, refused)
	}
}

// Any text under any options gives rows or advice that is valid, and no line is lost unnoticed.
func FuzzShape(f *testing.F) {
	f.Add("T\n\na,b,\n,x,y\n1,2,3\n# c\nTotal,2,3\n\nq,r\n", uint8(0))
	f.Add("a|b\n1|\"x\\\"\"\n2\\\n|\\N\nEND\n", uint8(0xff))
	f.Fuzz(func(t *testing.T, body string, flags uint8) {
		on := func(bit int, value string) string { return value[:len(value)*int(flags>>bit&1)] }
		opts := Options{Escape: on(0, "backslash"), Comment: on(1, "#"), Until: on(2, "^END"), HeaderLine: on(3, "^a"),
			HeaderRows: int(flags >> 4 & 3), FillShortRows: flags&64 != 0, AllRows: flags&128 != 0}
		_, err := textOf("a.csv", body, opts)
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
		for _, choice := range choices(remedy.Of(err)) {
			if followed := follow(opts, Options{}, choice); choice[0].Option != "noHeader" && followed.Validate() != nil {
				t.Fatalf("%v, but then: %v", err, followed.Validate())
			}
		}
		// Below enough rows for the fast path, each line is a row or a bad row.
		if strings.ContainsAny(body, "\"\r\x1a") {
			return
		}
		body = strings.Repeat("1,x\n", sampleRows) + body
		batches, notes, err := readAll("a.csv", []byte("id,name\n"+body), &Options{Delimiter: ","})
		if err != nil || len(notes) > 0 {
			return
		}
		seen := 0
		for _, b := range batches {
			seen += b.Rows() + len(b.Bad)
		}
		if want := len(slices.DeleteFunc(splitRows(body), func(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" })); seen != want {
			t.Fatalf("%d of %d lines are accounted for", seen, want)
		}
	})
}

// What MySQL would write for any values is read back.
func FuzzEscapes(f *testing.F) {
	f.Add("a\tb\\", "\"x\"\n\x00", true)
	f.Add(`\N`, " y\r", false)
	f.Fuzz(func(t *testing.T, first, second string, quoted bool) {
		want := []string{"k", strings.ToValidUTF8(first, ""), strings.ToValidUTF8(second, "")}
		escape := strings.NewReplacer(`\`, `\\`, "\t", "\\\t", "\n", "\\\n", "\r", `\r`, `"`, `\"`, "\x00", `\0`, "\x1a", `\Z`, " ", `\ `)
		line := "k"
		for _, value := range want[1:] {
			if value = escape.Replace(value); quoted {
				value = `"` + value + `"`
			}
			line += "\t" + value
		}
		got, err := textOf("a.tsv", line+"\n"+line, Options{Escape: "backslash", Delimiter: "tab", NoHeader: true, AllRows: true})
		if err != nil || !reflect.DeepEqual(got[1:], [][]string{want, want}) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

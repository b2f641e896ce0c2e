package format

import (
	"errors"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"example.com/sluice/internal/option"
	"example.com/sluice/internal/remedy"
)

// choices divides the remedies of a message into those that are to be tried
// together, which it joins by the word with.
func choices(m remedy.Message) (all [][]remedy.Remedy) {
	for i, r := range m.Remedies {
		if i > 0 && strings.Contains(m.Text, m.Remedies[i-1].String()+" with "+r.String()) {
			all[len(all)-1] = append(all[len(all)-1], r)
		} else {
			all = append(all, []remedy.Remedy{r})
		}
	}
	return all
}

// follow sets the options that remedies name. Where one has no value, the user's own is taken.
func follow(opts, own Options, remedies []remedy.Remedy) Options {
	for _, r := range remedies {
		switch o := option.Named(&opts, r.Option); {
		case o.Value.Kind() == reflect.Bool:
			o.Value.SetBool(true)
		case r.Value == "":
			o.Value.Set(option.Named(&own, r.Option).Value)
		case o.Value.Kind() == reflect.Int:
			n, _ := strconv.ParseInt(r.Value, 10, 64)
			o.Value.SetInt(n)
		case o.ListsColumns():
			o.Value.Set(reflect.ValueOf(strings.Split(r.Value, ",")))
		default:
			o.Value.SetString(r.Value)
		}
	}
	return opts
}

// withoutTypes leaves only the names in a table's first line.
func withoutTypes(table string) string {
	names, rows, _ := strings.Cut(table, "\n")
	names = regexp.MustCompile(` [a-z]+(\(\d+,\d+\))?(\||$)`).ReplaceAllString(names, "$2")
	return strings.TrimSpace(names + "\n" + rows)
}

// sheetOf returns a workbook with these rows of cells.
func sheetOf(t testing.TB, rows [][]string, merged ...string) string {
	book := excelize.NewFile()
	defer book.Close()
	var err error
	for i, row := range rows {
		err = errors.Join(err, book.SetSheetRow("Sheet1", "A"+strconv.Itoa(i+1), &row))
	}
	for _, span := range merged {
		from, to, _ := strings.Cut(span, ":")
		err = errors.Join(err, book.MergeCell("Sheet1", from, to))
	}
	out, failure := book.WriteToBuffer()
	if err = errors.Join(err, failure); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func splitRows(text string) (rows [][]string) {
	for line := range strings.Lines(text) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), ","))
	}
	return rows
}

// Each file is refused, or has a note. Every choice that the message offers is
// tried, and must give its table. If it leads to another refusal, the first choice of that is taken.
func TestAdviceWorks(t *testing.T) {
	const (
		twoTables = "sku,qty\nA1,3\n\ncustomer,city\nann,Oslo\n"
		merged    = "Item,North,,South,\n,Units,Sales,Units,Sales\nnut,1,2,3,4\n"
	)
	fixed := Options{Layout: []Field{{Name: "id", Width: 4}, {Name: "name", Width: 6}}}
	for _, c := range []struct {
		name, file, body string
		opts, own        Options
		says             string
		tables           []string
	}{
		{name: "a header that lost a delimiter", body: "DATE,TIMEQty,ID,Note\n1/22/2018,00:00,2,MG,\n1/23/2018,00:15,3,RI,\n", says: `"00:00" is under "TIMEQty"`,
			own: Options{Columns: []string{"date", "time", "qty", "id", "note"}}, tables: []string{
				"date|time|qty|id|note\n2018-01-22|00:00|2|MG|∅\n2018-01-23|00:15|3|RI|∅", "DATE|TIMEQty|ID|Note\n2018-01-22|00:00|2|MG\n2018-01-23|00:15|3|RI"}},
		{name: "no header", body: "2/28/2008,1:00:00,NaN\n2/28/2008,2:00:00,87\n", says: "looks like data", own: Options{Columns: []string{"d", "t", "n"}}, tables: []string{
			"column1|column2|column3\n2008-02-28|1:00:00|NaN\n2008-02-28|2:00:00|87", "d|t|n\n2008-02-28|1:00:00|NaN\n2008-02-28|2:00:00|87", "2/28/2008|1:00:00|NaN\n2008-02-28|2:00:00|87"}},
		{name: "names given for a file that has them", body: "a,b\n1,2\n", opts: Options{Columns: []string{"x", "y"}}, says: "looks like names", tables: []string{"x|y\n1|2", "x|y\na|b\n1|2"}},
		{name: "two tables", body: twoTables, says: "line 4: the row looks like the header of a second table",
			tables: []string{"sku|qty\nA1|3", "customer|city\nann|Oslo", "sku|qty\nA1|3\ncustomer|city\nann|Oslo"}},
		{name: "two tables on a sheet", file: "a.xlsx", body: sheetOf(t, splitRows(twoTables)), says: "line 4: the row looks like the header of a second table",
			tables: []string{"sku|qty\nA1|3", "customer|city\nann|Oslo", "sku|qty\nA1|3\ncustomer|city\nann|Oslo"}},
		{name: "two tables, the first of text", body: "customer,city\nann,Oslo\n\nsku,qty\nA1,3\n", says: "line 4: the row looks like the header of a second table",
			tables: []string{"customer|city\nann|Oslo", "sku|qty\nA1|3", "customer|city\nann|Oslo\nsku|qty\nA1|3"}},
		{name: "two tables of two widths", body: "a,b,c\n1,2,3\nx,y\n4,5\n", says: "second table", tables: []string{"a|b|c\n1|2|3", "x|y\n4|5"}},
		{name: "a narrow table above a wide one", body: "Meetings\n\nwho,where,,\nann,Oslo,,\n,Bergen,,\n\nTravel\nwho,to,by,cost\nbob,Rome,air,5\n", says: "a table on line 3 and another on line 8",
			tables: []string{"who|where\nann|Oslo\n∅|Bergen", "who|to|by|cost\nbob|Rome|air|5"}},
		{name: "joined files in another order", body: "a,b\nx,y\nb,a\nw,z\n", says: "second table", tables: []string{"a|b\nx|y", "b|a\nw|z", "a|b\nx|y\nb|a\nw|z"}},
		{name: "two rows of names", body: "Item,North,\n,Units,Sales\nnut,1,2\n", says: "lines 1 to 2 all look like names", tables: []string{
			"Item|North Units|North Sales\nnut|1|2", "column1|Units|Sales\nnut|1|2", "Item|North|column3\n∅|Units|Sales\nnut|1|2"}},
		{name: "merged cells", file: "a.xlsx", body: sheetOf(t, splitRows(merged), "A1:A2", "B1:C1", "D1:E1"), says: "lines 1 to 2", tables: []string{
			"Item|North Units|North Sales|South Units|South Sales\nnut|1|2|3|4", "column1|Units|Sales|Units_2|Sales_2\nnut|1|2|3|4",
			"Item|North|column3|South|column5\n∅|Units|Sales|Units|Sales\nnut|1|2|3|4"}},
		{name: "groups as sparse as a title", body: "Sales\n\n,North,,South,\nItem,n,sum,n,sum\nnut,1,2,3,4\n", says: "lines 3 to 4", tables: []string{
			"Item|North n|North sum|South n|South sum\nnut|1|2|3|4", "Item|n|sum|n_2|sum_2\nnut|1|2|3|4"}},
		{name: "a full row of groups", body: "Details,Values\nsku,qty\nA1,3\nB2,4\n", says: "lines 1 to 2", tables: []string{
			"Details sku|Values qty\nA1|3\nB2|4", "sku|qty\nA1|3\nB2|4", "Details|Values\nsku|qty\nA1|3\nB2|4"}},
		{name: "no units", body: "item,n\n,-\nnut,1\n", says: "lines 1 to 2", tables: []string{"item|n -\nnut|1", "item|n\n∅|-\nnut|1"}},
		{name: "units", body: "item,weight\n,kg\nnut,1\n", says: "lines 1 to 2", tables: []string{"item|weight kg\nnut|1", "item|weight\n∅|kg\nnut|1"}},
		{name: "a title wider than the table", body: "Sample,by Ann, Monday\ncm,A\n4000,1\n3999,2\n", says: "line 1 or line 2", tables: []string{"cm|A\n4000|1\n3999|2", "Sample|by Ann|Monday\ncm|A|∅\n4000|1|∅\n3999|2|∅"}},
		{name: "title or one column", body: "name\nSmith, John\nDoe, Jane\n", says: "may be line 2", tables: []string{"Smith|John\nDoe|Jane", "name\nSmith, John\nDoe, Jane"}},
		{name: "a title passed over", body: "Sales,,\nsku,qty,note\nA1,3,x\n", says: "skipped title lines", own: Options{HeaderLine: "^sku"}, tables: []string{
			"Sales|column2|column3\nsku|qty|note\nA1|3|x", "sku|qty|note\nA1|3|x"}},
		{name: "totals", body: "Campaign,Clicks\nSpring,10\nAutumn,5\nTotal: Campaigns,15\nTotal: Account,15\n", says: `--until '^Total\b'`, tables: []string{
			"Campaign|Clicks\nSpring|10\nAutumn|5", "Campaign|Clicks\nSpring|10\nAutumn|5\nTotal: Campaigns|15\nTotal: Account|15"}},
		{name: "totals below a firm", body: "firm\tn\nTotal Wine\t4\nShell\t1\n\"Total\"\t5\n", says: "line 4: the row holds totals", tables: []string{
			"firm|n\nTotal Wine|4\nShell|1", "firm|n\nTotal Wine|4\nShell|1\nTotal|5"}},
		{name: "subtotals", body: "town,n\nOslo,1\nBergen,2\nNorway Total,3\nRome,5\n", says: "line 4: the row holds totals; correct", tables: []string{"town|n\nOslo|1\nBergen|2\nNorway Total|3\nRome|5"}},
		{name: "a firm called Total", body: "firm,n\nShell,1\nTotal,2\n", says: "holds totals", tables: []string{"firm|n\nShell|1", "firm|n\nShell|1\nTotal|2"}},
		{name: "a report", body: "Report B,3/13/2026,\nperson,group,lang\n6543,x,en\n4535,y,ar\n\"Grand Total: 2\",,\nPage 1 of 1,,\n", says: "lines 1 to 2", tables: []string{
			"Report B person|3/13/2026 group|3/13/2026 lang\n6543|x|en\n4535|y|ar", "person|group|lang\n6543|x|en\n4535|y|ar",
			"Report B|3/13/2026|column3\nperson|group|lang\n6543|x|en\n4535|y|ar"}},
		{name: "a footnote", body: "name,n\nann,1\n,\nAll figures are in pounds,\n", says: "line 4: the row is a heading or a footnote", tables: []string{
			"name|n\nann|1", "name|n\nann|1\nAll figures are in pounds|∅"}},
		{name: "a short footnote", body: "id,n\n1,1\n(1 row)\n", says: "line 3", tables: []string{"id|n\n1|1", "id|n\n1|1\n(1 row)|∅"}},
		{name: "comments", body: "id,n\n# first, of all\n1,2\n# then\n3,4\n", says: "line 2: the row is a comment", tables: []string{
			"id|n\n1|2\n3|4", "id|n\n# first|of all\n1|2\n# then|∅\n3|4"}},
		{name: "short rows", body: "id,name,note\n1,ann\n2,bob,hi\n", says: "line 2: the row has 2 fields", tables: []string{"id|name|note\n1|ann|∅\n2|bob|hi"}},
		{name: "a stray comma", body: "id,name,city,note\n1,Ann,Leeds,x\n2,Lee, Bo,York,\n", says: "line 3: the row has 5 fields but the file has 4 columns"},
		{name: "row names", body: "\"x\";\"y\"\n\"r1\";1;2\n", says: "as R writes it", tables: []string{"row|x|y\nr1|1|2"}},
		{name: "row names and many columns", body: strings.Repeat("a long name;", 30) + "z\nr" + strings.Repeat(";1", 31), says: "as R writes it", tables: []string{numberedNames(32) + "\nr" + strings.Repeat("|1", 31)}},
		{name: "two colons", body: "id::name\n1::ann\n", says: `each has "::"`, tables: []string{"id|name\n1|ann", "id::name\n1::ann"}},
		{name: "a pipe between tildes", body: "id~|~name\n1~|~ann\n", says: "may be separated by", tables: []string{"id|name\n1|ann", "id~|~name\n1~|~ann"}},
		{name: "unit separators", body: "id\x1fname\n1\x1fann\n", says: `--delimiter '\x1f'`, tables: []string{"id|name\n1|ann", "id\x1fname\n1\x1fann"}},
		{name: "a delimiter that never occurs", body: "id,name\n1,ann\n", opts: Options{Delimiter: ";"}, says: "no line has", tables: []string{"id|name\n1|ann", "id,name\n1,ann"}},
		{name: "two delimiters", body: "a,b;c\nx,y;z\n", says: "may be separated by", tables: []string{"a|b;c\nx|y;z", "a,b|c\nx,y|z"}},
		{name: "escaped quotes", body: "id|note\n1|\"a \\\"big\\\" box\"\n", says: "line 2", tables: []string{"id|note\n1|a \"big\" box"}},
		{name: "an escaped quote at the end", body: "id|note\n1|\"5\\\"\"\n", says: "never closed", tables: []string{"id|note\n1|5\""}},
		{name: "an escaped tab", body: "id\tnote\n1\ta\\\tb\n2\t\\N\n", says: "line 2", tables: []string{"id|note\n1|a\tb\n2|∅"}},
		{name: "an escaped line break", body: "id|note\n1|a\\\nb\n2|c\\\\\n", says: "line 3", tables: []string{"id|note\n1|a\nb\n2|c\\"}},
		{name: "quotes as text", body: "a\tb\n\"x\" y\t1\n", says: "after its closing quote", tables: []string{"a|b\n\"x\" y|1"}},
		{name: "Windows text", body: "a\nZ\xfcrich\n", says: "not valid UTF-8", tables: []string{"a\nZürich"}},
		{name: "day or month", body: "due\n04/09/2025\n", says: "day or the month", tables: []string{"due\n2025-09-04", "due\n2025-04-09"}},
		{name: "mark or thousands", body: "a;b\nx;1.234\n", says: "decimal mark", tables: []string{"a|b\nx|1.234", "a|b\nx|1234"}},
		{name: "trimmed lines", body: "1001ann   \n1002bob\n1003\n1004cy    \n", opts: fixed, says: "line 2: the line is short", tables: []string{"id|name\n1001|ann\n1002|bob\n1003|∅\n1004|cy"}},
		{name: "a heading", body: "CLAIMS OF MAY\n1001ann   \n", opts: fixed, says: "line 1: the line is long", tables: []string{"id|name\n1001|ann"}},
		{name: "widths in bytes", body: "1001ann   \n1002Öl   \n1003bob   \n", opts: fixed, says: "line 2", tables: []string{"id|name\n1001|ann\n1002|Öl\n1003|bob", "id|name\n1001|ann\n1002|Öl\n1003|bob"}},
		{name: "a trailer", body: "1001ann   \nTRL0001\n", opts: fixed, says: "looks like a trailer", tables: []string{"id|name\n1001|ann"}},
		{name: "a padded trailer", body: "1001ann   \nTRL0001   \n", opts: fixed, says: "looks like a trailer", tables: []string{"id|name\n1001|ann", "id|name\n1001|ann\nTRL0|001"}},
		{name: "a trailer among trimmed lines", body: "1001ann\nZ01\n", opts: Options{Layout: fixed.Layout, FillShortRows: true}, says: "looks like a trailer",
			tables: []string{"id|name\n1001|ann", "id|name\n1001|ann\nZ01|∅"}},
		{name: "a trailer of nines", body: "1001ann   \n9999001\n", opts: fixed, says: "if it is a trailer", tables: []string{"id|name\n1001|ann\n9999|001", "id|name\n1001|ann"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.file == "" {
				c.file = "a.csv"
			}
			_, err := table(c.file, []byte(c.body), &c.opts)
			message := remedy.Of(err)
			if _, notes, _ := readAll(c.file, []byte(c.body), &c.opts); err == nil && len(notes) > 0 {
				message = notes[0]
			}
			offered := choices(message)
			if !strings.Contains(message.Text, c.says) || len(offered) != len(c.tables) {
				t.Fatalf("got %d choices in: %s", len(offered), message.Text)
			}
			for i, choice := range offered {
				opts := follow(c.opts, c.own, choice)
				got, err := table(c.file, []byte(c.body), &opts)
				for step := 0; err != nil && step < 2 && len(remedy.Of(err).Remedies) > 0; step++ {
					opts = follow(opts, c.own, choices(remedy.Of(err))[0])
					got, err = table(c.file, []byte(c.body), &opts)
				}
				if got = withoutTypes(got); got != c.tables[i] {
					t.Errorf("%s\nAfter %v, got the error %v and\n%s\nwant\n%s", message.Text, choice, err, got, c.tables[i])
				}
			}
		})
	}
}

func numberedNames(n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = numberedName(i)
	}
	return strings.Join(names, "|")
}

// A suggested pattern is valid, can be typed, and matches the line that it is for.
func FuzzPatterns(f *testing.F) {
	f.Add("Page 1 of 12,,\t", "Page")
	f.Add("\"Total\x01 (£)\",5\nx", strings.Repeat("é", 40))
	f.Fuzz(func(t *testing.T, line, other string) {
		text, earlier := []byte(strings.ToValidUTF8(line, "")), []byte(strings.ToValidUTF8(other, ""))
		for _, pattern := range []string{linePattern(text), remarkPattern(text), exactPattern(text, earlier), startPattern(text, []textRow{{text: earlier}})} {
			if matched, err := regexp.Match(pattern, firstLine(text)); !matched || escapeControls(pattern) != pattern {
				t.Fatalf("%q for %q: %v", pattern, text, err)
			}
		}
	})
}

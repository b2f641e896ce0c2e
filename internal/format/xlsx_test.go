package format

import (
	"archive/zip"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

// workbookOf returns a workbook with cleanCSV's table, after edit.
func workbookOf(t *testing.T, edit func(*excelize.File)) string {
	t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	for cell, row := range map[string][]any{
		"A1": {"id", "city", "amount", "due"},
		"A2": {1, "Zürich", 12.5, time.Date(2025, 9, 4, 0, 0, 0, 0, time.UTC)},
		"A3": {2, "Austin, TX", 1200.25, time.Date(2025, 9, 25, 0, 0, 0, 0, time.UTC)},
	} {
		if err := book.SetSheetRow("Sheet1", cell, &row); err != nil {
			t.Fatal(err)
		}
	}
	if edit != nil {
		edit(book)
	}
	out, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// withParts rewrites each part of a workbook, and leaves out those that get no name.
func withParts(workbook string, edit func(name, content string) (string, string)) string {
	z, _ := zip.NewReader(strings.NewReader(workbook), int64(len(workbook)))
	var members []string
	for _, f := range z.File {
		part, _ := f.Open()
		content, _ := io.ReadAll(part)
		if name, content := edit(f.Name, string(content)); name != "" {
			members = append(members, name, content)
		}
	}
	return zipOf(members...)
}

// withCutSheet cuts a sheet short inside an archive that is itself whole.
func withCutSheet(workbook string) string {
	return withParts(workbook, func(name, content string) (string, string) {
		kept, _, _ := strings.Cut(content, `<row r="3"`)
		return name, kept
	})
}

func TestWorkbooksWithPartsMissing(t *testing.T) {
	whole := workbookOf(t, nil)
	renamed := func(from, to string) string {
		return withParts(whole, func(name, content string) (string, string) {
			if name == from {
				name = to
			}
			return name, content
		})
	}
	withoutElement := func(element string) string {
		return withParts(whole, func(name, content string) (string, string) {
			return name, regexp.MustCompile(`(?s)<`+element+`[ >].*</`+element+`>`).ReplaceAllString(content, "")
		})
	}
	want := strings.Replace(cleanTable, "1200.00", "1200.25", 1)
	serials := strings.NewReplacer("due date", "due integer", "2025-09-04", "45904", "2025-09-25", "45925").Replace(want)
	examples := []example{
		{name: "styles", body: renamed("xl/styles.xml", ""), want: serials},
		{name: "cell styles", body: withoutElement("cellXfs"), want: serials},
		{name: "styles by another name", body: renamed("xl/styles.xml", "xl/styles2.xml"), want: want},
		{name: "strings that cells refer to", body: renamed("xl/sharedStrings.xml", ""), fails: "damaged"},
		{name: "the sheet", body: renamed("xl/worksheets/sheet1.xml", ""), fails: "damaged"},
		{name: "the list of parts", body: renamed("xl/_rels/workbook.xml.rels", ""), fails: "damaged"},
		{name: "every sheet", body: withoutElement("sheets"), fails: "sheet"},
	}
	for _, part := range []string{"xl/theme/theme1.xml", "docProps/app.xml", "docProps/core.xml", "[Content_Types].xml"} {
		examples = append(examples, example{name: part, body: renamed(part, ""), want: want})
	}
	for _, element := range []string{"fonts", "fills", "borders", "cellStyleXfs", "cellStyles", "bookViews", "workbookPr", "sheetViews"} {
		examples = append(examples, example{name: element, body: withoutElement(element), want: want})
	}
	check(t, "a.xlsx", examples)
}

func TestWorkbooks(t *testing.T) {
	const sheet = "Sheet1"
	want := strings.Replace(cleanTable, "1200.00", "1200.25", 1)
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(want) }
	styled := func(from, to, code string) func(*excelize.File) {
		return func(book *excelize.File) {
			style, _ := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			_ = book.SetCellStyle(sheet, from, to, style)
		}
	}
	second := func(row ...any) func(*excelize.File) {
		return func(book *excelize.File) {
			_, _ = book.NewSheet("More")
			_ = book.SetSheetRow("More", "A1", &row)
		}
	}
	set := func(cell string, value any) func(*excelize.File) {
		return func(book *excelize.File) { _ = book.SetCellValue(sheet, cell, value) }
	}
	check(t, "a.XLSX", []example{
		{name: "clean", body: workbookOf(t, nil), want: want},
		{name: "in a zip", file: "a.zip", body: zipOf("a.xlsx", workbookOf(t, nil)), want: want},
		{name: "formats do not round", body: workbookOf(t, styled("C2", "C3", `#,##0 "days"`)), want: want},
		{name: "formats do not cut dates", body: workbookOf(t, styled("D2", "D3", `mmm yy`)), want: want},
		{name: "numbers ignore the mark", body: workbookOf(t, nil), opts: Options{DecimalMark: "comma"}, want: want},
		{name: "zeros shown are kept", body: workbookOf(t, styled("A2", "A3", `00000`)), want: changed("id integer", "id text", "\n1|", "\n00001|", "\n2|", "\n00002|")},
		{name: "time of day", body: workbookOf(t, set("D2", time.Date(2025, 9, 4, 23, 59, 59, 0, time.UTC))),
			want: changed("due date", "due timestamp", "09-04", "09-04 23:59:59", "09-25", "09-25 00:00:00")},
		{name: "long integer", body: workbookOf(t, set("A3", 9007199254740993)), want: changed("\n2|", "\n9007199254740993|")},
		{name: "empty last cell", body: workbookOf(t, set("D2", nil)), want: changed("2025-09-04", "∅")},
		{name: "1904", want: changed("2025-09-04", "2029-09-05", "2025-09-25", "2029-09-26"), body: workbookOf(t, func(book *excelize.File) {
			_ = book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
		})},
		{name: "title and margin", want: want, body: workbookOf(t, func(book *excelize.File) {
			_ = book.InsertRows(sheet, 1, 2)
			_ = book.InsertCols(sheet, "A", 1)
			_ = book.SetCellValue(sheet, "B1", "Sales")
		})},
		{name: "notes sheet", body: workbookOf(t, second("Exported today")), want: want},
		{name: "sheet chosen", body: workbookOf(t, second("a", "b")), opts: Options{Sheet: "more"}, want: "a unknown|b unknown"},
		{name: "trailer", body: workbookOf(t, set("A4", "END 2")), opts: Options{Trailer: `^END (?P<rows>\d+)`}, want: want},

		{name: "thousands as text", body: workbookOf(t, set("C3", "1.201")), fails: "--decimal-mark"},
		{name: "two tables", body: workbookOf(t, second("a", "b")), fails: "--sheet"},
		{name: "no such sheet", body: workbookOf(t, nil), opts: Options{Sheet: "x"}, fails: `["Sheet1"]`},
		{name: "trailer missing", body: workbookOf(t, nil), opts: Options{Trailer: `^END`}, fails: "is not a trailer"},
		{name: "sheet cut short", body: withCutSheet(workbookOf(t, nil)), fails: "cut short"},
		{name: "CSV by another name", body: cleanCSV, fails: "not an xlsx workbook"},
	})
}

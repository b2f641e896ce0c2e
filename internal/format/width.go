package format

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// measure looks for cells that the rows all have, but the header does not. One
// row's empty cell at the end is no such thing: a stray delimiter has pushed it there.
func (g *grid) measure(top, body []textRow) error {
	width, n, blank := maxColumns+1, 0, true
	for _, row := range body {
		if len(row.cells) >= len(g.names) && !row.malformed && !bytes.Equal(row.text, g.headerText) {
			width, n = min(width, len(row.cells)), n+1
		}
	}
	if n == 0 || width == len(g.names) {
		return nil
	}
	for _, row := range body {
		blank = blank && (len(row.cells) != width || textRow{cells: row.cells[len(g.names):]}.filled() == 0)
	}
	if len(g.Columns) > 0 || g.NoHeader {
		if blank {
			g.surplus = width - len(g.names)
		}
		return nil
	}
	if !blank {
		g.tooWide = remedy.Sprintf("if the header lacks the first name, as R writes it, pass %v", g.tryNames(top, width-len(g.names)))
		if len(g.names) == 1 {
			g.tooWide = remedy.Sprintf("pass %v if it has only one column, or %v", remedy.Set("delimiter", "none"), g.tooWide)
		}
		return nil
	}
	g.surplus = width - len(g.names)
	if err := g.contradicted(g.names, body); err != nil && !g.Header && g.HeaderRows == 0 {
		return atLine(top[len(top)-1].line, remedy.Errorf("the header has %s but each row has %s, and %w; correct the header, pass %v with %v to name the columns, or %v if the header is right",
			count(len(g.names), "name"), count(width, "field"), err, tryAsHeader(top, len(top)-1), remedy.Option("columns"), remedy.Set("headerRows", "1")))
	}
	return nil
}

// tryNames returns the options that put names before those of the header.
func (g *grid) tryNames(top []textRow, missing int) remedy.Message {
	var names nameSet
	for _, name := range g.names {
		names.add(name)
	}
	var all []string
	for range missing {
		all = append(all, names.add("row"))
	}
	list := strings.Join(append(all, g.names...), ",")
	if strings.Count(list, ",") >= len(g.names)+missing || strings.Contains(list, `"`) {
		list = "" // it cannot be given as one value
	}
	if (list == "" || len(list) > 4*maxPattern) && !g.Header && g.headerLine == nil && g.HeaderRows == 0 {
		return remedy.Sprintf("%v with %v", remedy.Option("noHeader"), remedy.Set("skip", strconv.FormatInt(top[len(top)-1].line, 10)))
	}
	return remedy.Sprintf("%v with %v", tryAsHeader(top, len(top)-max(g.HeaderRows, 1)), remedy.Set("columns", list))
}

// fits reports whether a row has a cell for each column, or may go without.
func (g *grid) fits(row textRow) bool {
	switch n := len(row.cells); {
	case n > len(g.names):
		return n <= len(g.names)+g.surplus && textRow{cells: row.cells[len(g.names):]}.filled() == 0
	case g.FillShortRows:
		return true
	case g.surplus > 0 && n == len(g.names) && n == g.minCells:
		return len(row.cells[n-1]) > 0 // or else it has the surplus, and lacks another
	default:
		return n >= g.minCells
	}
}

func (g *grid) wrongWidth(fields int) string {
	if g.surplus > 0 {
		return fmt.Sprintf("the row has %s but the others have %d", count(fields, "field"), len(g.names)+g.surplus)
	}
	return fmt.Sprintf("the row has %s but the file has %s", count(fields, "field"), count(len(g.names), "column"))
}

func (g *grid) widthAdvice(fields int, text []byte) remedy.Message {
	switch {
	case g.mayEscape(text):
		return remedy.Sprintf("pass %v if a backslash escapes what follows it", tryEscape)
	case fields <= len(g.names):
		return remedy.Sprintf("correct it, or pass %v if the fields that it lacks are the last", tryFilling)
	}
	return g.tooWide
}

// around returns a record with the line ends on either side of it, which a backslash may escape.
func around(b *column.Batch, record column.Cell) []byte {
	return b.Data[max(int(record.Start)-len("\\\r\n"), 0):min(int(record.End)+1, len(b.Data))]
}

// contradicted returns the first name that promises numbers or dates to a
// column of other values, with such a value.
func (s *settings) contradicted(names []string, rows []textRow) error {
	for i, name := range names {
		want := promisedKind(name)
		if want == column.Unknown {
			continue
		}
		var example []byte
		for _, row := range rows {
			value := row.cell(i)
			if _, isAmount := column.Amount(value, ""); want == column.Decimal && isAmount || want == column.Date && bytes.ContainsAny(value, "0123456789") {
				example = nil
				break
			}
			if example == nil && !s.isPlaceholder(value) {
				example = value
			}
		}
		if example != nil {
			return fmt.Errorf("%.60q is under %.60q", example, name)
		}
	}
	return nil
}

// promisedKind goes by the last word of a name such as unit_price or OrderDate.
func promisedKind(name string) column.Kind {
	for word, kind := range map[string]column.Kind{
		"qty": column.Decimal, "quantity": column.Decimal, "price": column.Decimal, "amount": column.Decimal,
		"cost": column.Decimal, "count": column.Decimal, "age": column.Decimal, "date": column.Date,
	} {
		at := len(name) - len(word)
		if at >= 0 && strings.EqualFold(name[at:], word) &&
			(at == 0 || !unicode.IsLetter(rune(name[at-1])) || unicode.IsUpper(rune(name[at])) && unicode.IsLower(rune(name[at+1]))) {
			return kind
		}
	}
	return column.Unknown
}

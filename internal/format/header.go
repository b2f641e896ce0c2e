package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// findHeader returns the rows that name the columns, as rows[start:end].
func (g *grid) findHeader(rows []textRow) (start, end int, err error) {
	stated := g.Header || g.headerLine != nil || g.HeaderRows > 0
	if !stated && isMarkup(rows[0].cells[0]) {
		return 0, 0, errors.New("it is HTML or XML, not a table, and may be the error page of a failed download; send it again, or leave it out")
	}
	if !g.placesHeader() {
		if start, err = g.passTitles(rows); err != nil {
			return 0, 0, err
		}
	}
	header := rows[start]
	switch end = start + max(g.HeaderRows, 1); {
	case end > len(rows):
		return 0, 0, remedy.Errorf("the file ends inside its header; check %v", remedy.Option("headerRows"))
	case header.malformed && g.mayEscape(header.text):
		return 0, 0, atLine(header.line, remedy.Errorf("a quoted name has a backslash before a quote; pass %v", tryEscape))
	case header.malformed:
		return 0, 0, atLine(header.line, remedy.Errorf("a quoted name goes on after its closing quote; pass %v if quotes are plain text, or the right %v",
			remedy.Set("quote", "none"), remedy.Option("delimiter")))
	case !stated && g.looksLikeData(rows[start:]):
		return 0, 0, atLine(header.line, remedy.Errorf("it looks like data, not like names of columns; pass %v or %v, or %v if it is the header",
			remedy.Option("noHeader"), remedy.Option("columns"), tryAsHeader(rows, start)))
	case !g.Header && g.HeaderRows == 0:
		if err := g.checkOneRow(rows, start); err != nil {
			return 0, 0, err
		}
	}
	if start > 0 {
		g.note("passed over title lines above the header on line %d (%v or %v overrides)", header.line, remedy.Option("header"), remedy.Option("headerLine"))
	}
	return start, end, nil
}

func isMarkup(start []byte) bool {
	return hasPrefixFold(start, "<!doctype") || hasPrefixFold(start, "<html") || hasPrefixFold(start, "<?xml")
}

// tryAsHeader returns the remedy that makes rows[at] the header.
func tryAsHeader(rows []textRow, at int) remedy.Remedy {
	if at == 0 {
		return remedy.Option("header")
	}
	return remedy.Set("headerLine", startPattern(rows[at].text, rows[:at]))
}

// passTitles returns the index of the header's first row. It passes over titles
// only on good evidence, since a wrong guess would lose a row.
func (g *grid) passTitles(rows []textRow) (int, error) {
	width, _ := commonWidth(rows)
	maxFilled := 1 // in a row of the table
	for _, row := range rows {
		if len(row.cells) == width {
			maxFilled = max(maxFilled, row.filled())
		}
	}
	at := slices.IndexFunc(rows, func(row textRow) bool { return !isTitle(row, width, maxFilled) })
	if at < 0 {
		return 0, nil
	}
	if next := g.pastDetails(rows, at); next > at {
		return 0, unclearHeader(rows, at, next)
	}
	if at == 0 {
		return 0, nil
	}
	header, start := rows[at], at
	// The upper rows of a header are often as empty as titles.
	above := g.HeaderRows - 1 - g.namesBelow(rows[at:])
	if g.HeaderRows > 1 && !header.isWordy() {
		above = g.HeaderRows
	}
	for ; above > 0 && start > 0 && !rows[start].afterGap; above-- {
		start--
	}
	padded := len(rows[0].cells) >= len(header.cells)
	switch table := findTable(rows[:start]); {
	case !slices.ContainsFunc(rows[:start], func(row textRow) bool { return !row.isComment() }):
		return start, nil
	case !header.isWordy() && !padded && start == at:
		return 0, nil // the rows are ragged, and will be reported so
	case table >= 0 && header.isWordy():
		end := endOfBlock(rows[:start], table)
		return 0, remedy.Errorf("it has a table on line %d and another on line %d; pass %v for the first, or %v for the second",
			rows[table].line, header.line, remedy.Set("until", linePattern(rows[end].text)), tryAsHeader(rows, start))
	case table >= 0:
	case (header.isWordy() || start < at) && (rows[start].afterGap || g.headsValues(rows[at:]) || padded && rows[0].filled() == 1 && maxFilled > 2):
		return start, nil
	}
	err := unclearHeader(rows, 0, start)
	if len(rows[0].cells) == 1 {
		err = remedy.Errorf("the header may be line %d; pass %v if it is, or %v if the file has only one column",
			header.line, tryAsHeader(rows, start), remedy.Set("delimiter", "none"))
	}
	return 0, err
}

// pastDetails returns the index of a likelier header, if rows[at] and those after it
// are details such as "Period:,March" that are as wide as the table. Otherwise it returns at.
func (g *grid) pastDetails(rows []textRow, at int) int {
	n := slices.IndexFunc(rows[at:], func(row textRow) bool { return !row.isLabelled() })
	if n <= 0 || bytes.HasSuffix(rows[at].cell(1), []byte(":")) {
		return at
	}
	if next := rows[at+n]; next.isWordy() && (next.afterGap || g.headsValues(rows[at+n:]) && (n > 1 || !rows[at].isWordy())) {
		return at + n
	}
	return at
}

func unclearHeader(rows []textRow, first, second int) error {
	return remedy.Errorf("the header may be line %d or line %d; pass %v for the latter, or %v for the former",
		rows[first].line, rows[second].line, tryAsHeader(rows, second), tryAsHeader(rows, first))
}

func isTitle(row textRow, width, maxFilled int) bool {
	n := row.filled()
	switch first, _ := row.first(); {
	case row.isComment() && (n < maxFilled || bytes.HasPrefix(first, []byte("# ")) && bytes.Contains(first, []byte(":"))):
		return true
	case row.isComment() && width > 0 && len(row.cells) != width:
		return true
	case n == maxFilled-1 && len(row.cells) == maxFilled && len(row.cells[0]) == 0:
		return false // a header that leaves an index column unnamed
	}
	return 2*n <= maxFilled || n < maxFilled && row.isLabelled()
}

// findTable returns the index of the first row that heads a table, or -1 if the
// rows are only titles and details such as "Period,March".
func findTable(rows []textRow) int {
	for start := 0; start < len(rows); {
		end := endOfBlock(rows, start)
		first, wide, figures, details := -1, 0, 0, false
		for i, row := range rows[start:end] {
			label, _ := row.first()
			switch n := row.filled(); {
			case row.isComment() && (first < 0 || startsRemark(label)) || row.isLabelled() || n > 1 && bytes.Contains(label, []byte(": ")):
			case n > 1:
				if wide++; first < 0 {
					first = start + i
				}
				// The first row does not count, since a table's header may well begin with Date.
				details = details || wide > 1 && namesDetail(label)
			case i > 0 && isFigure(label):
				figures++
			}
		}
		switch {
		case wide > 1 && !details:
			return first
		case figures > 1:
			return start
		}
		start = end
	}
	return -1
}

// endOfBlock returns the index of the next row that follows a gap and is not plainly data.
func endOfBlock(rows []textRow, start int) int {
	end := start + 1
	for end < len(rows) && (!rows[end].afterGap || rows[end-1].filled() > 1 && rows[end].filled() > 1 && rows[end].hasFigure()) {
		end++
	}
	return end
}

// namesDetail reports whether a label is one of those that exports put above their table.
func namesDetail(label []byte) bool {
	return slices.ContainsFunc(bytes.FieldsFunc(label, func(r rune) bool { return !unicode.IsLetter(r) }), func(word []byte) bool {
		return isOneOf(word, "account", "author", "balance", "by", "created", "currency", "date", "export", "exported", "from", "generated",
			"period", "printed", "range", "report", "source", "time", "title", "to", "updated", "user", "version")
	})
}

// headsValues reports whether the first row has a word above a column of
// figures, which is the surest sign of a header.
func (s *settings) headsValues(rows []textRow) bool {
	for i, name := range rows[0].cells {
		if len(name) == 0 || isFigure(name) || s.isNull(name) {
			continue
		}
		balance := 0
		for _, row := range rows[1:] {
			if value := row.cell(i); isFigure(value) {
				balance++
			} else if len(value) > 0 && !s.isNull(value) {
				balance--
			}
		}
		if balance > 0 {
			return true
		}
	}
	return false
}

// looksLikeData reports whether the first row is of a piece with those below.
func (s *settings) looksLikeData(rows []textRow) bool {
	if len(rows) == 1 {
		return !rows[0].isWordy()
	}
	for i, value := range rows[0].cells {
		null := s.isNull(value)
		if !null && !isFigure(value) {
			continue
		}
		at := slices.IndexFunc(rows[1:], func(row textRow) bool { return !s.isPlaceholder(row.cell(i)) })
		if at < 0 {
			continue
		}
		below := rows[1+at].cell(i)
		if isFigure(below) && (null || column.Guess(value) == column.Guess(below) && (!isYear(value) || isYear(below))) {
			return !s.headsValues(rows)
		}
	}
	return false
}

// checkOneRow objects if the rows around rows[at] may name the columns too.
func (g *grid) checkOneRow(rows []textRow, at int) error {
	header, start, end := rows[at], at, at+1+g.namesBelow(rows[at:])
	if at > 0 && !header.afterGap && groupsNames(rows[at-1], header) {
		start--
	}
	if end-start == 1 {
		return nil
	}
	last := rows[end-1]
	if end > at+1 && len(last.cells) != len(header.cells) && len(last.cells) == len(rows[min(end, len(rows)-1)].cells) {
		return unclearHeader(rows, at, end-1)
	}
	advice := remedy.Sprintf("%v to join their names", remedy.Set("headerRows", strconv.Itoa(end-start)))
	if end > at+1 && last.filled() >= header.filled() {
		advice = remedy.Sprintf("%v, %v if line %d alone is the header", advice, tryAsHeader(rows, end-1), last.line)
	}
	return remedy.Errorf("lines %d to %d all look like names of columns; pass %v, or %v if line %d alone is the header",
		rows[start].line, last.line, advice, remedy.Set("headerRows", "1"), header.line)
}

// groupsNames reports whether the names of a header need the row above to tell them apart.
func groupsNames(upper, header textRow) bool {
	if _, at := upper.first(); upper.isComment() || upper.isLabelled() || at == 0 && upper.filled() == 1 || len(upper.cells) < len(header.cells)-1 {
		return false
	}
	seen := map[string]bool{}
	for i, name := range header.cells {
		if len(name) == 0 && len(upper.cell(i)) > 0 || len(name) > 0 && seen[string(name)] {
			return true
		}
		seen[string(name)] = true
	}
	return false
}

// maxNamesBelow is the most rows after the first that are suspected of being header.
const maxNamesBelow = 3

// namesBelow counts the rows after the first that have names where the rest have values.
func (g *grid) namesBelow(rows []textRow) (n int) {
	header, rest := rows[0], rows[1:]
	if len(rest) == 0 || rest[0].hasFigure() && !fillsGaps(header, rest[0]) {
		return 0
	}
	below := g.evidenceBelow(header, rest)
	for n < min(len(rest), maxNamesBelow) && g.continuesHeader(header, rest[n:], below) {
		n++
	}
	return n
}

// continuesHeader weighs the signs that the first of the rows is not data. It takes two.
func (g *grid) continuesHeader(header textRow, rows []textRow, below *evidence) bool {
	row := rows[0]
	if row.isComment() || slices.EqualFunc(header.cells, row.cells, bytes.Equal) || !row.isWordy() {
		return false
	}
	if fillsGaps(header, row) && below.columns[0].blanks == 0 {
		return true
	}
	unlabelled := g.isPlaceholder(row.cell(0)) && below.columns[0].blanks == 0
	if value, at := row.first(); unlabelled && at > 0 && row.filled() == 1 && string(value) == "-" && below.holdsFigures(at) {
		return true // a row of units, for numbers that have none
	}
	words := g.wordsAmongFigures(row, below)
	if _, at := row.first(); words == 0 || row.hasFigure() || at == 0 && row.filled() == 1 {
		return false
	}
	namesMore := row.filled() > header.filled()
	narrower := len(row.cells) < len(header.cells) && len(header.cells[len(header.cells)-1]) > 0 && !g.FillShortRows
	return words > 1 || namesMore || unlabelled || narrower || !header.isWordy() || standsApart(rows)
}

// standsApart reports whether the first row alone has no digit, above so many rows
// or in so many columns that this is hardly chance.
func standsApart(rows []textRow) bool {
	const manyRows = 8
	hasDigit := func(text []byte) bool { return bytes.ContainsAny(text, "0123456789") }
	if slices.ContainsFunc(rows[0].cells, hasDigit) {
		return false
	}
	columns := 0
	for i, name := range rows[0].cells {
		if len(name) > 0 && !slices.ContainsFunc(rows[1:min(len(rows), manyRows+1)], func(row textRow) bool { return !hasDigit(row.cell(i)) }) {
			columns++
		}
	}
	return columns > 0 && len(rows) > manyRows || columns > 1 && len(rows) > 2
}

// fillsGaps reports whether a row has no first value, but has one where the header
// has none, as the lower of two rows with merged cells does.
func fillsGaps(header, row textRow) bool {
	if len(row.cell(0)) > 0 || len(header.cell(0)) == 0 {
		return false
	}
	for i, name := range header.cells {
		if len(name) == 0 && len(row.cell(i)) > 0 {
			return true
		}
	}
	return false
}

// joinNames makes one name of each column's cells in the rows of a header. An
// upper cell also stands for the empty ones after it, as a merged cell does.
func joinNames(rows []textRow) []string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row.cells))
	}
	names := make([]string, width)
	for _, row := range slices.Backward(rows) {
		var group []byte
		for i, lower := range names {
			part := row.cell(i)
			switch {
			case lower == "":
				group = nil
			case len(part) > 0:
				group = part
			default:
				part = group
			}
			names[i] = strings.Join(strings.Fields(string(part)+" "+lower), " ")
		}
	}
	return names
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

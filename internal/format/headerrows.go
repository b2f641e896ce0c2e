package format

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/remedy"
)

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

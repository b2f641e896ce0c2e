package format

import (
	"bytes"
	"errors"
	"slices"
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
		g.note("skipped title lines above the header on line %d (%v or %v overrides)", header.line, remedy.Option("header"), remedy.Option("headerLine"))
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

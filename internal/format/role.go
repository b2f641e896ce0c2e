package format

import (
	"bytes"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
)

// A role is what a row below the header is taken for.
type role uint8

const (
	dataRow role = iota
	// These are loaded for now, until the rows after them say what they are.
	headingRow     // the title of a second table, if names follow
	totalsIfLast   // totals, unless data follows
	footnoteIfLast // a footnote, unless data follows
	// These are not data.
	totalsRow
	footnoteRow
	shortRow // with too few fields to tell
	commentRow
	namesRow // the header of a second table
)

func (r role) isLoaded() bool { return r < totalsRow }

// isUsual spares nearly every row the trouble of [grid.judge]. It takes a full row with
// a figure in the watched column, unless its first value could be a label or a comment.
func (g *grid) isUsual(b *column.Batch, cells []column.Cell) bool {
	if g.watched < 0 || len(cells) != len(g.names) || g.afterGap {
		return false
	}
	figure, first := b.Bytes(cells[g.watched]), b.Bytes(cells[0])
	if len(figure) == 0 || !isDigit(figure[0]) || !isDigit(figure[len(figure)-1]) {
		return false
	}
	return g.watched == 0 || len(first) > 0 && first[0] > '#' && first[len(first)-1] > ' ' && first[len(first)-1] != ':' && totalsLabel(first) == noLabel
}

// watch chooses the column for [grid.isUsual], once nothing is in doubt.
func (g *grid) watch() {
	if g.watched = -1; g.above.rows < minSample || g.surplus > 0 || len(g.titles) > 0 || g.doubted > 0 || g.opener != nil {
		return
	}
	// A name that starts with a digit would let a repeat of the header through.
	if at := slices.IndexFunc(g.above.columns, columnStats.isFigures); at >= 0 && !slices.ContainsFunc(g.header, func(names []string) bool {
		return at < len(names) && names[at] != "" && isDigit(names[at][0])
	}) {
		g.watched = at
	}
}

// isPlainData does the same for other rows, and for tables without such a column.
func (g *grid) isPlainData(b *column.Batch, cells []column.Cell) bool {
	e := g.above
	if g.afterGap || g.opener != nil || g.doubted > 0 || e.rows < minSample || len(cells) < g.minCells {
		return false
	}
	at := 0
	for cells[at].Start == cells[at].End {
		at++ // the row is not blank
	}
	first := b.Bytes(cells[at])
	if isDigit(first[0]) && e.holdsFigures(at) && isFigure(first) {
		return true
	}
	if first[0] <= ' ' || first[len(first)-1] <= ' ' || first[0] == '#' || totalsLabel(first) != noLabel {
		return false
	}
	filled, hasFigure, unlike := 0, false, false
	for i, c := range cells[:min(len(cells), len(e.columns))] {
		value := b.Bytes(c)
		if len(value) == 0 {
			continue
		}
		if filled++; e.columns[i].isFigures() {
			hasFigure = hasFigure || isFigure(value)
			unlike = !hasFigure
		}
		if hasFigure && !e.isSparse(filled) {
			return true
		}
	}
	return !unlike && !e.isSparse(filled) && !isOneOf(first, g.spellings...)
}

// judge returns the role of a row, going by the rows above it. b holds the latest of those.
func (g *grid) judge(b *column.Batch, row textRow) role {
	first, at := row.first()
	e, filled := g.above, row.filled()
	if e.rows == 0 {
		if first[0] != '#' && (isFigure(first) || filled > min(2, g.minCells-1)) {
			return dataRow
		}
		e = g.below()
	}
	sparse, word := e.isSparse(filled), g.isWord(first)
	misplaced := word && e.holdsFigures(at)
	switch {
	case first[0] == '#' && at == 0 && !g.isPlaceholder(first) && g.isComment(row, e):
		return commentRow
	case g.above.rows > 0 && g.namesColumns(row):
		return namesRow
	}
	if label := totalsLabel(first); label != noLabel && g.above.rows > 0 {
		if role := g.judgeTotals(b, row, label); role != dataRow {
			return role
		}
	}
	heading := g.afterGap && filled == 1 && at == 0 && !e.hasHeadings && g.minCells > 1 && g.doubted < sampleRows
	if !word || e.rows == 0 || !sparse && !heading {
		return dataRow
	}
	// A code such as X12 is likelier a value than a remark.
	isCode := bytes.ContainsAny(first, "0123456789") && !bytes.Contains(first, []byte(" "))
	switch {
	case misplaced && (!isCode || g.afterGap) && (at == 0 || g.afterGap) && 2*filled <= max(g.minCells, 2), slices.Contains(g.titles, string(first)):
		return footnoteRow
	case g.above.rows == 0 || g.doubted >= sampleRows:
		return dataRow
	case misplaced && at == 0 && !isCode && e.rows > 1, row.isLabelled() && !e.hasLabels, filled == 1 && (isFootnote(first) || g.afterGap && len(bytes.Fields(first)) > 3):
		return footnoteIfLast
	case heading:
		return headingRow
	}
	return dataRow
}

// isComment tells a comment from a value such as #1 or #FF0000.
func (g *grid) isComment(row textRow, e *evidence) bool {
	if !e.hasHashes && (e.holdsFigures(0) || len(row.cells) < g.minCells) {
		return true
	}
	return startsRemark(row.cell(0)) && !e.hasRemarks && (e.rows > 0 || e.isSparse(row.filled())) && (!row.hasFigure() || len(row.cells) > len(g.names))
}

func startsRemark(value []byte) bool {
	return bytes.HasPrefix(value, []byte("# ")) || bytes.HasPrefix(value, []byte("##"))
}

// isFootnote knows how reports usually end.
func isFootnote(text []byte) bool {
	words := bytes.Fields(bytes.Trim(text, "()[]-=* "))
	switch {
	case len(words) < 2:
		return false
	case isDigit(words[0][0]):
		return isOneOf(words[1], "row", "rows", "row(s", "row(s)", "record", "records")
	case isOneOf(words[0], "page"):
		return isDigit(words[1][0])
	}
	return isOneOf(words[0], "source:", "note:", "notes:", "copyright", "©", "generated", "generated:", "exported", "exported:", "printed:") ||
		isOneOf(words[0], "end") && isOneOf(words[1], "of") && isOneOf(words[len(words)-1], "report", "file", "data", "export")
}

// namesColumns weighs the signs that a row is the header of another table. It
// takes two, since ordinary rows have each of them.
func (g *grid) namesColumns(row textRow) bool {
	if row.filled() < 2 || row.hasFigure() || !g.afterGap && slices.ContainsFunc(row.cells, isYear) {
		return false
	}
	signs, shared, unnamed := g.wordsAmongFigures(row, g.above), 0, false
	if signs > 1 && g.above.rows == 1 && !g.above.holdsFigures(0) {
		signs = 1 // one row is too few to go by
	}
	for i, value := range row.cells {
		if len(value) == 0 {
			continue
		}
		if (i == 0 || shared > 0 || g.afterGap) && g.isName(value) {
			shared++
		}
		unnamed = unnamed || g.minCells <= i && i < len(g.names) && g.above.columns[i].blanks == g.above.rows
	}
	for _, sign := range []bool{
		g.afterGap,
		g.afterGap && unnamed,
		g.afterGap && g.doubted > 0 && (g.minCells > 2 || strings.Contains(g.until, " ")),
		shared > 0,
		shared > 1 && 2*shared >= row.filled(),
		!g.fits(row),
	} {
		if sign {
			signs++
		}
	}
	return signs > 1
}

// isName reports whether a value is in the header.
func (g *grid) isName(value []byte) bool {
	if g.lowerNames == nil {
		g.lowerNames = make(map[string]bool, len(g.spellings))
		for _, name := range g.spellings {
			g.lowerNames[strings.ToLower(name)] = true
		}
	}
	return g.lowerNames[string(bytes.ToLower(value))]
}

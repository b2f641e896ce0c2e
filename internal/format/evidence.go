package format

import (
	"bytes"
	"slices"

	"example.com/sluice/internal/column"
)

// evidence sums up rows that are data. Any other row is judged against it.
type evidence struct {
	columns []columnStats
	rows    int
	// minFilled is the fewest values in a row.
	minFilled int
	// Some row's first value begins with #, begins as a remark does, or ends in a colon.
	hasHashes, hasRemarks, hasLabels bool
	// hasHeadings says that some row has a value in the first column only.
	hasHeadings bool
}

// A columnStats counts the values of a column.
type columnStats struct {
	figures, words, blanks int
	styles                 style
}

func (t columnStats) isFigures() bool { return t.figures > 0 && t.words == 0 }

func newEvidence(columns int) *evidence {
	return &evidence{columns: make([]columnStats, columns), minFilled: columns}
}

// holdsFigures reports whether column i has figures and no words.
func (e *evidence) holdsFigures(i int) bool { return i < len(e.columns) && e.columns[i].isFigures() }

// isSparse reports whether a row with this many values has too few to be like the rest.
func (e *evidence) isSparse(filled int) bool { return filled <= 2 && filled < e.minFilled }

func (s *settings) learn(e *evidence, row textRow) {
	filled := 0
	for i := range e.columns {
		t, value := &e.columns[i], row.cell(i)
		switch {
		case len(value) == 0:
			t.blanks++
			continue
		case t.words > 0 && !isDigit(value[0]):
		case isFigure(value):
			t.figures++
		case !s.isPlaceholder(value):
			t.words++
		}
		if filled++; t.words == 0 && t.figures > 0 {
			t.styles |= coded
		} else if !s.isPlaceholder(value) {
			t.styles |= styleOf(value)
		}
	}
	e.rows, e.minFilled = e.rows+1, min(e.minFilled, filled)
	e.hasHashes, e.hasLabels = e.hasHashes || row.isComment(), e.hasLabels || row.isLabelled()
	e.hasRemarks = e.hasRemarks || startsRemark(row.cell(0))
	e.hasHeadings = e.hasHeadings || filled == 1 && len(row.cell(0)) > 0
}

// evidenceBelow sums up the first rows of a table, for judging those at its very top.
// It leaves out any that may turn out not to be data.
func (s *settings) evidenceBelow(header textRow, rows []textRow) *evidence {
	width := len(header.cells)
	if len(rows) > 0 {
		width = max(width, len(rows[0].cells))
	}
	e := newEvidence(width)
	top := slices.IndexFunc(rows, func(row textRow) bool { return row.hasFigure() && !startsRemark(row.cell(0)) })
	if top < 0 || top > maxNamesBelow || top > len(rows)-top && len(rows[top-1].cell(0)) > 0 {
		top = min(1, len(rows))
	}
	for _, row := range rows[top:] {
		if row.afterGap && e.rows > 0 && !row.hasFigure() {
			break
		}
		first, _ := row.first()
		sparse := row.filled() <= min(2, width-1) && s.isWord(row.cell(0)) && (e.holdsFigures(0) || !row.hasFigure())
		if !sparse && !startsRemark(first) && (row.hasFigure() || !row.isComment()) && (e.rows == 0 || totalsLabel(first) == noLabel) && !slices.EqualFunc(header.cells, row.cells, bytes.Equal) {
			s.learn(e, row)
		}
	}
	return e
}

// wordsAmongFigures counts the different words, up to two, that a row has in columns
// of figures. Names differ, while a word for a missing value repeats.
func (s *settings) wordsAmongFigures(row textRow, e *evidence) int {
	var first []byte
	for i, value := range row.cells {
		switch {
		case !e.holdsFigures(i) || !s.isWord(value):
		case first == nil:
			first = value
		case !bytes.EqualFold(first, value):
			return 2
		}
	}
	return min(len(first), 1)
}

// catchUp learns from those of the first n rows in b that were taken for data
// without a look. It reports whether there were any.
func (g *grid) catchUp(b *column.Batch, n int) bool {
	from, end := g.learnt, b.Rows()
	for _, d := range g.doubts {
		if d.bad == nil {
			end--
		}
	}
	if g.opener != nil {
		end--
	}
	if end = min(end, n); end <= from {
		return false
	}
	row := textRow{cells: make([][]byte, len(b.Columns))}
	for ; g.learnt < end; g.learnt++ {
		for i := range b.Columns {
			row.cells[i] = bytes.TrimSpace(b.Bytes(b.Columns[i].Cells[g.learnt]))
		}
		g.learn(g.above, row)
	}
	return true
}

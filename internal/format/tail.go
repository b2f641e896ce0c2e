package format

import (
	"cmp"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// A tail is the rows since the last that was plainly data. What they are, and
// what to advise, depends on whether more data follows.
type tail struct {
	// doubted counts them, and doubts has those in the current batch.
	doubted int
	doubts  []doubt
	// until is a pattern for the first, which is on this line.
	until     string
	untilLine int64
	// loaded is the first that went out in an earlier batch, but is not data if the table ends.
	loaded *doubt
}

type doubt struct {
	role   role
	line   int64
	fields int
	label  label
	bad    *column.BadRow // nil if the row is in the batch's columns
}

var (
	tryAllRows = remedy.Remedy{Option: "allRows"}
	tryFilling = remedy.Remedy{Option: "fillShortRows"}
)

func (g *grid) doubt(row textRow, role role, bad *column.BadRow) {
	first, _ := row.first()
	if g.doubted++; g.doubted == 1 {
		g.until, g.untilLine = remarkPattern(row.text), row.line
		// The numbers of totals differ from file to file.
		if _, n := cutTotalsLabel(first); n > 0 && g.likeTotals == 0 && !g.hasTotals {
			g.until = wordPattern(row.text, first[:n])
		}
	}
	g.doubts = append(g.doubts, doubt{role, row.line, len(row.cells), totalsLabel(first), bad})
}

// explain words the problem of a row that is not data. Only at the end of the
// table does it advise to stop there, since that would lose any rows below.
func (g *grid) explain(d doubt, atEnd bool) remedy.Message {
	what, keep := "the row is a heading or a footnote", remedy.Sprintf("%v", tryAllRows)
	switch d.role {
	case totalsRow, totalsIfLast:
		what = "the row holds totals"
	case shortRow:
		what, keep = g.wrongWidth(d.fields), remedy.Sprintf("%v", tryFilling)
	}
	if d.role != shortRow && d.fields < g.minCells && !g.FillShortRows {
		keep = remedy.Sprintf("%v with %v", tryAllRows, tryFilling)
	}
	if atEnd {
		return remedy.Sprintf("%s; pass %v to end the table before line %d, or %v if it is data", what, remedy.Set("until", g.until), g.untilLine, keep)
	}
	return remedy.Sprintf("%s; correct the file, or pass %v if it is data", what, keep)
}

func (g *grid) advise(atEnd bool) {
	for _, d := range g.doubts {
		if d.bad != nil {
			problem := g.explain(d, atEnd)
			d.bad.Problem, d.bad.Named = problem.Text, problem.Remedies
		}
	}
	g.doubts = g.doubts[:0]
}

// resume ends a tail that data has followed.
func (g *grid) resume() {
	for _, d := range g.doubts {
		if d.role == totalsIfLast {
			g.countLabel(d.label)
		}
	}
	g.advise(false)
	g.tail = tail{doubts: g.doubts}
}

// pause ends a batch that is not the last.
func (g *grid) pause() {
	if at := slices.IndexFunc(g.doubts, func(d doubt) bool { return d.role == totalsIfLast || d.role == footnoteIfLast }); at >= 0 && g.loaded == nil {
		g.loaded = new(g.doubts[at])
	}
	g.advise(false)
}

// finish ends the table, and takes the rows of its tail back out of b.
func (g *grid) finish(b *column.Batch) {
	if !slices.ContainsFunc(g.doubts, func(d doubt) bool { return d.role > headingRow }) {
		return
	}
	for i, d := range slices.Backward(g.doubts) {
		if d.bad == nil {
			row := b.Rows() - 1
			addBadRow(b, d.line, b.Records[row], "")
			g.doubts[i].bad = b.Bad[len(b.Bad)-1]
			g.doubts[i].bad.Known = map[string]string{g.names[0]: string(b.Bytes(b.Columns[0].Cells[row]))}
			dropLastRow(b)
		}
	}
	slices.SortStableFunc(b.Bad, func(a, b *column.BadRow) int { return cmp.Compare(a.Line, b.Line) })
	g.advise(true)
}

// checkEnd fails a file whose last rows were not data, but have been handed on.
func (g *grid) checkEnd() error {
	switch {
	case g == nil:
	case g.loaded != nil:
		return atLine(g.loaded.line, g.explain(*g.loaded, true).Err())
	case g.opener != nil && g.opener.score > g.opener.enough: // no row below can speak for it, so it takes more
		return g.secondTableAtOpener()
	}
	return nil
}

func dropLastRow(b *column.Batch) {
	row := b.Rows() - 1
	b.Lines, b.Records = b.Lines[:row], b.Records[:row]
	for i := range b.Columns {
		b.Columns[i].Cells = b.Columns[i].Cells[:row]
	}
}

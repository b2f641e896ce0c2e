package format

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// A grid sorts the rows of a delimited file or a worksheet into columns.
//
// It holds them to one rule: a file is titles, one header, and rows that are like
// each other. Titles are lines that form no table (header.go). A row that is unlike
// the rest in a way that data is not (role.go) is never loaded or passed over, but
// refused with the options that say what it is.
type grid struct {
	*Reader
	names []string
	// spellings are the names before they were made distinct.
	spellings  []string
	lowerNames map[string]bool // made when it is first needed
	// unnamed columns exist only where they have a value, since most are what a
	// delimiter at the end of each line leaves.
	unnamed []int
	// minCells is the number of cells up to the last column with a name.
	minCells int
	// surplus is the number of empty cells that every row has beyond the columns.
	surplus int
	// header has those of its rows of which a copy can only be the header again.
	header     [][]string
	headerText []byte
	titles     []string
	// likely is the decimal mark that files of this shape usually have.
	likely column.Mark
	// tooWide is the advice for a row with too many cells.
	tooWide remedy.Message

	// above sums up the first rows, and any others that a verdict had to rest on.
	// It has those of the batch up to learnt.
	above  *evidence
	learnt int
	// watched is the first column of figures, or -1.
	watched int
	// below sums up the first rows, before any has been added.
	below func() *evidence
	// afterGap says that there has been a blank row since the last row of data.
	// gaps counts the rows of data that followed one.
	afterGap bool
	gaps     int
	// section is the first row of the batch after the last gap or totals.
	section int
	// added counts the rows of earlier batches.
	added int
	// opener is the last row, if it may have been a header.
	opener *opener
	// likeTotals counts the rows of data that were labelled like totals, and byLabel those of each kind.
	likeTotals int
	byLabel    [sureLabel + 1]int
	// sumChecks counts the rows of the batch that were compared with its sums.
	sumChecks int
	hasTotals bool
	tail
	scratch [][]byte
}

// newGrid names the columns. It returns how many of the rows come before the data.
func (r *Reader) newGrid(rows []textRow) (g *grid, skipped int, err error) {
	g = &grid{Reader: r, watched: -1, tooWide: remedy.Sprintf("correct it, or put quotes around a value that holds the delimiter")}
	rows = rows[:r.tableEnd(rows)]
	header := textRow{cells: make([][]byte, len(r.Columns))}
	switch {
	case len(r.Columns) > 0:
		if g.name(r.Columns); r.Header || r.headerLine != nil || r.HeaderRows > 0 {
			skipped = min(max(r.HeaderRows, 1), len(rows))
		}
	case r.NoHeader:
		for i := range rows[0].cells {
			g.names = append(g.names, numberedName(i))
		}
		g.minCells, header.cells = len(g.names), make([][]byte, len(g.names))
	default:
		start, end, err := g.findHeader(rows)
		if err != nil {
			return nil, 0, err
		}
		header, skipped = rows[start], end
		g.name(joinNames(rows[start:end]))
		g.remember(rows, start, end)
	}
	body := rows[skipped:]
	if end := slices.IndexFunc(body, func(row textRow) bool { return row.ends || row.gapEnds }); end > 0 || end == 0 && body[0].ends {
		body = body[:end]
	}
	g.above = newEvidence(len(g.names))
	g.below = sync.OnceValue(func() *evidence { return g.evidenceBelow(header, body) })
	if len(r.Columns) > 0 && skipped == 0 && !r.NoHeader && len(body) > 0 && !body[0].hasFigure() &&
		(g.wordsAmongFigures(body[0], g.below()) > 1 || !slices.ContainsFunc(body[0].cells, func(c []byte) bool { return !g.isName(c) })) {
		return nil, 0, atLine(body[0].line, remedy.Errorf("it looks like names of columns, not like data; pass %v to leave it out, or %v if it is data",
			remedy.Option("header"), remedy.Option("noHeader")))
	}
	return g, skipped, g.measure(rows[:skipped], body)
}

func (g *grid) name(spellings []string) {
	var names nameSet
	for i, name := range spellings {
		if name == "" {
			name, g.unnamed = numberedName(i), append(g.unnamed, i)
		} else {
			g.minCells = i + 1
		}
		g.names, g.spellings = append(g.names, names.add(name)), append(g.spellings, name)
	}
}

// remember keeps the titles and the header, which files that were joined end to end repeat.
func (g *grid) remember(rows []textRow, start, end int) {
	g.headerText = bytes.Clone(rows[start].text)
	for _, row := range rows[:start] {
		first, _ := row.first()
		g.titles = append(g.titles, string(first))
	}
	if g.minCells == 1 && !g.headsValues(rows[start:]) {
		return
	}
	for _, row := range rows[start:end] {
		names := make([]string, len(row.cells))
		for i, name := range row.cells {
			names[i] = string(name)
		}
		g.header = append(g.header, names)
	}
}

func (g *grid) begin(b *column.Batch) {
	for i, name := range g.names {
		c := b.AddColumn(name)
		if c.Likely = g.likely; i < len(g.spellings) {
			c.Spelling = g.spellings[i]
		}
	}
}

// addGap takes note of a blank row. Where each row has one after it, they mean nothing.
func (g *grid) addGap(b *column.Batch) {
	if g.gaps > 1 && g.gaps >= g.added+b.Rows()-1 {
		g.gaps++
		return
	}
	g.afterGap, g.section = g.above.rows > 0, b.Rows()
}

// add adds a row of cells, unless it is blank. Its error is the whole file's.
func (g *grid) add(b *column.Batch, cells []column.Cell, line int64, record column.Cell) error {
	if g.isUsual(b, cells) {
		g.keep(b, cells, line, record)
		return nil
	}
	if isBlank(b, cells) {
		g.addGap(b)
		return nil
	}
	if g.repeatsHeader(b, cells) {
		g.note("skipped a repeat of the header")
		return nil
	}
	if len(cells) == len(g.names)+g.surplus && (g.surplus == 0 || isBlank(b, cells[len(g.names):])) && (g.AllRows && g.doubted == 0 || g.isPlainData(b, cells)) {
		g.keep(b, cells, line, record)
		return nil
	}
	g.scratch = g.scratch[:0]
	for _, c := range cells {
		g.scratch = append(g.scratch, bytes.TrimSpace(b.Bytes(c)))
	}
	err := g.addUnusual(b, cells, textRow{cells: g.scratch, text: b.Bytes(record), line: line}, record)
	g.watch()
	return err
}

func (g *grid) keep(b *column.Batch, cells []column.Cell, line int64, record column.Cell) {
	for i := range b.Columns {
		c := &b.Columns[i]
		c.Cells = append(c.Cells, cells[i])
	}
	addRow(b, line, record)
}

func (g *grid) addUnusual(b *column.Batch, cells []column.Cell, row textRow, record column.Cell) error {
	role, fits := dataRow, g.fits(row)
	if g.afterGap && !g.AllRows && !row.hasFigure() {
		g.catchUp(b, b.Rows())
	}
	if g.opener != nil && fits && (!g.afterGap || g.gaps < g.added+b.Rows()-1) && g.opensTable(row) {
		return g.secondTableAtOpener()
	}
	// A header may have units or a comment below it.
	if g.opener != nil && (row.hasFigure() || len(row.cell(0)) > 0 && !startsRemark(row.cell(0))) {
		g.opener = nil
		g.resume()
	}
	if !g.AllRows {
		if role = g.judge(b, row); role != dataRow && g.catchUp(b, b.Rows()) {
			role = g.judge(b, row)
		}
	}
	switch first, _ := row.first(); {
	case fits:
	case g.mayEscape(around(b, record)):
		role = dataRow
	case role.isLoaded() && len(cells) < g.minCells && (role != dataRow || row.filled() <= 2 && g.isWord(first)):
		role = shortRow
	}
	bad := len(b.Bad)
	switch {
	case role == namesRow && fits:
		return atLine(row.line, g.secondTable(row).Err())
	case role == namesRow:
		// No row of a table that has another width will be taken for one of this.
		addBadRowf(b, row.line, record, "%v", g.secondTable(row))
	case role == commentRow:
		addBadRowf(b, row.line, record, "the row is a comment; pass %v to leave out such lines, or %v if it is data", remedy.Set("comment", commentMark(row.text)), tryAllRows)
	case !role.isLoaded():
		addBadRow(b, row.line, record, "")
		g.doubt(row, role, b.Bad[len(b.Bad)-1])
		g.hasTotals, g.section = g.hasTotals || role == totalsRow, b.Rows()
	case !fits:
		g.resume()
		addBadRowf(b, row.line, record, "%s; %v", g.wrongWidth(len(cells)), g.widthAdvice(len(cells), around(b, record)))
	default:
		for len(cells) < len(g.names) {
			cells = append(cells, column.Cell{})
		}
		g.keep(b, cells, row.line, record)
		if role == dataRow {
			g.accept(b, row)
		} else {
			g.doubt(row, role, nil)
		}
	}
	if len(b.Bad) > bad { // a stray delimiter shifts every field but the first
		b.Bad[bad].Known = map[string]string{g.names[0]: string(row.cell(0))}
	}
	return nil
}

// accept takes note of a row of data, which is the last in b.
func (g *grid) accept(b *column.Batch, row textRow) {
	if first, _ := row.first(); totalsLabel(first) != noLabel {
		g.countLabel(totalsLabel(first))
	}
	if g.afterGap {
		g.gaps++
		if g.afterGap = false; !g.AllRows {
			if o := g.newOpener(b, row); o != nil {
				g.opener = o
				return
			}
		}
	}
	if g.doubted > 0 {
		g.resume()
	}
	if g.above.rows < minSample {
		g.learn(g.above, row)
		g.learnt = b.Rows()
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func isBlank(b *column.Batch, cells []column.Cell) bool {
	for _, c := range cells {
		if text := b.Bytes(c); len(text) > 0 && (text[0]-'!' <= '~'-'!' || len(bytes.TrimSpace(text)) > 0) {
			return false
		}
	}
	return true
}

// repeatsHeader finds the seams of files that were joined end to end.
func (g *grid) repeatsHeader(b *column.Batch, cells []column.Cell) bool {
	for _, names := range g.header {
		if last := len(cells) - 1; last > 0 && last < len(names) && int(cells[last].End-cells[last].Start) != len(names[last]) {
			continue
		}
		if slices.EqualFunc(cells, names, func(c column.Cell, name string) bool {
			text, marked := bytes.CutPrefix(b.Bytes(c), []byte("\ufeff"))
			if marked { // the byte order mark has hidden any quotes from the splitter
				text = bytes.Trim(text, `"`)
			}
			return string(text) == name
		}) {
			return true
		}
	}
	return false
}

// end finishes a batch, which may be the table's last.
func (g *grid) end(b *column.Batch, last bool) {
	if g.opener != nil {
		g.advise(false) // the rows of the tail are no longer the last
		g.loaded = nil
	}
	if last {
		g.finish(b)
	} else {
		g.catchUp(b, g.learnt+sampleRows-g.above.rows)
		g.pause()
	}
	g.added, g.learnt, g.section, g.sumChecks = g.added+b.Rows(), 0, 0, 0
	if g.above.rows == 0 {
		g.below() // while the text of the sample is still there
	}
	for _, i := range slices.Backward(g.unnamed) {
		if isBlank(b, b.Columns[i].Cells) {
			b.RemoveColumn(i)
		}
	}
}

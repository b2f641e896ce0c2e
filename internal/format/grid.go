package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/column"
)

// A grid sorts the rows of a CSV file or a worksheet into columns.
type grid struct {
	*Reader
	names, spellings []string
	// unnamed columns exist only where they have a value, since most are what a
	// delimiter at the end of each line leaves.
	unnamed []int
	// least is the number of cells up to the last column with a name.
	least int
	// header is set if a row just like it can only be the header again.
	header []string
	// likely is the decimal mark that files of this shape usually have.
	likely column.Mark
	totals totals
}

// newGrid names the columns. It returns how many of the rows come before the data.
func (r *Reader) newGrid(rows []sampleRow) (g *grid, skipped int, err error) {
	g = &grid{Reader: r}
	if r.NoHeader || len(r.Columns) > 0 {
		g.names = slices.Clone(r.Columns)
		for i := 0; len(r.Columns) == 0 && i < len(rows[0].cells); i++ {
			g.names = append(g.names, numberedName(i))
		}
		if g.least = len(g.names); r.Header {
			skipped = 1
		}
		return g, skipped, nil
	}
	if !r.Header && isMarkup(rows[0].cells[0]) {
		return nil, 0, errors.New("it is HTML or XML, not a table, and may be the error page of a failed download; send it again, or leave it out")
	}
	if !r.Header && r.Skip == 0 {
		if skipped, err = findHeader(rows); err != nil {
			return nil, 0, err
		}
	}
	header := rows[skipped]
	if header.malformed {
		return nil, 0, atLine(header.line, errors.New("a quoted name goes on after its closing quote; pass the right --delimiter, or --quote none"))
	}
	if !r.Header && looksLikeData(rows[skipped:]) {
		return nil, 0, atLine(header.line, errors.New("it looks like data, not like names of columns; pass --no-header or --columns, or --header if it is the header"))
	}
	if skipped > 0 {
		r.note("passed over title lines above the header on line %d (--header or --skip overrides)", header.line)
	}
	g.name(header.cells)
	if g.least > 1 || headsValues(rows[skipped:]) {
		for _, name := range header.cells {
			g.header = append(g.header, string(name))
		}
	}
	return g, skipped + 1, nil
}

func (g *grid) name(header [][]byte) {
	var names nameSet
	for i, cell := range header {
		name := strings.Join(strings.Fields(string(cell)), " ")
		if name == "" {
			name, g.unnamed = numberedName(i), append(g.unnamed, i)
		} else {
			g.least = i + 1
		}
		g.names, g.spellings = append(g.names, names.add(name)), append(g.spellings, name)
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

// add adds a row of cells, unless it is blank.
func (g *grid) add(b *column.Batch, cells []column.Cell, line int64, record column.Cell) {
	if isBlank(b, cells) {
		return
	}
	if g.repeatsHeader(b, cells) {
		g.note("passed over a repeat of the header")
		return
	}
	if len(cells) != len(g.names) {
		if len(cells) < g.least || len(cells) > len(g.names) && !isBlank(b, cells[len(g.names):]) {
			addBadRow(b, line, record, fmt.Sprintf("the row has %s but the file has %s; correct it, or check --delimiter and --skip",
				count(len(cells), "field"), count(len(g.names), "column")))
			return
		}
		for len(cells) < len(g.names) {
			cells = append(cells, column.Cell{})
		}
	}
	g.totals.release(b)
	for i := range b.Columns {
		c := &b.Columns[i]
		c.Cells = append(c.Cells, cells[i])
	}
	addRow(b, line, record)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func isBlank(b *column.Batch, cells []column.Cell) bool {
	for _, c := range cells {
		if text := b.Bytes(c); len(text) > 0 && (text[0] > ' ' || len(bytes.TrimSpace(text)) > 0) {
			return false
		}
	}
	return true
}

// repeatsHeader finds the seams of files that were joined end to end.
func (g *grid) repeatsHeader(b *column.Batch, cells []column.Cell) bool {
	return slices.EqualFunc(cells, g.header, func(c column.Cell, name string) bool {
		text, marked := bytes.CutPrefix(b.Bytes(c), []byte("\ufeff"))
		if marked { // the byte order mark has hidden any quotes from the splitter
			text = bytes.Trim(text, `"`)
		}
		return string(text) == name
	})
}

// end finishes a batch, which may be the file's last.
func (g *grid) end(b *column.Batch, last bool) {
	if g.trailer == nil {
		g.totals.check(b, last, g.note)
	}
	for _, i := range slices.Backward(g.unnamed) {
		if isBlank(b, b.Columns[i].Cells) {
			b.RemoveColumn(i)
		}
	}
}

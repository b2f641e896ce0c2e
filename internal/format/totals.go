package format

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
)

var totalsLabels = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"}

// totals keeps a last row of totals from doubling every sum.
type totals struct {
	// held has a row that ended a batch and looks like totals, until it is known
	// whether another follows.
	held *column.Batch
	// above has the kinds of value in the last row that was let through.
	above []column.Kind
	// long says that there are rows in earlier batches, which cannot be added up.
	long bool
}

// check looks at the last row of a batch, which may be the file's last. In a short
// file, a row that is like the one above it and adds nothing up stays: Total is also a firm.
func (t *totals) check(b *column.Batch, last bool, note func(string, ...any)) {
	if last {
		t.release(b)
	}
	row := b.Rows() - 1
	if row < 0 {
		return
	}
	kinds := kindsIn(b, row)
	trailer := totalsTrailer(b, row, kinds)
	if trailer == "" {
		t.above, t.long = kinds, t.long || !last
		return
	}
	if row > 0 {
		t.above = kindsIn(b, row-1)
	}
	remedy := fmt.Sprintf(`pass --trailer '%s' to leave it out`, trailer)
	switch {
	case t.above == nil: // it sums nothing up
	case !last:
		t.held, t.long = new(column.Batch), true
		for range b.Columns {
			t.held.AddColumn("")
		}
		moveLastRow(t.held, b)
	case slices.Equal(kinds, t.above) && !t.long && !slices.ContainsFunc(b.Columns, endsInItsSum):
		note("the last row was loaded; if it holds totals, %s", remedy)
	default:
		addBadRow(b, b.Lines[row], b.Records[row], "the last row holds totals, not data; "+remedy)
		dropLastRow(b)
	}
}

// release adds the held row, if any, to b.
func (t *totals) release(b *column.Batch) {
	if t.held != nil {
		moveLastRow(b, t.held)
		t.held = nil
	}
}

func kindsIn(b *column.Batch, row int) []column.Kind {
	kinds := make([]column.Kind, len(b.Columns))
	for i := range b.Columns {
		kinds[i] = column.Guess(b.Bytes(b.Columns[i].Cells[row]))
	}
	return kinds
}

// totalsTrailer returns the --trailer for a row that has a word for totals and
// then only numbers, and "" for any other row.
func totalsTrailer(b *column.Batch, row int, kinds []column.Kind) string {
	at := slices.IndexFunc(kinds, func(k column.Kind) bool { return k != column.Unknown })
	if at < 0 || slices.ContainsFunc(kinds[at+1:], func(k column.Kind) bool { return k != column.Decimal && k != column.Unknown }) {
		return ""
	}
	label := string(bytes.TrimSpace(b.Bytes(b.Columns[at].Cells[row])))
	switch {
	case !slices.Contains(totalsLabels, strings.ToLower(strings.TrimSuffix(label, ":"))):
		return ""
	case at == 0:
		return `^"?` + label
	}
	return `^\W*` + label
}

// endsInItsSum reports whether a column's last value is the sum of the others, to a cent.
func endsInItsSum(c column.Column) bool {
	var numbers column.Vector
	for _, c.Told.Mark = range []column.Mark{column.Point, column.Comma} {
		c.Convert(column.Target{Type: column.Type{Kind: column.Float}, Origin: column.Chosen}, &numbers)
		last, sum := numbers.Len()-1, 0.0
		for row, n := range numbers.Floats[:last] {
			if !numbers.Nulls[row] {
				sum += n
			}
		}
		if !numbers.Nulls[last] && sum != 0 && math.Abs(numbers.Floats[last]-sum) < 0.015 {
			return true
		}
	}
	return false
}

func moveLastRow(to, from *column.Batch) {
	row := from.Rows() - 1
	for i := range from.Columns {
		cell := from.Columns[i].Cells[row]
		if cell.Class != column.Null {
			cell = to.Append(from.Bytes(cell), cell.Class)
		}
		to.Columns[i].Cells = append(to.Columns[i].Cells, cell)
	}
	addRow(to, from.Lines[row], to.Append(from.Bytes(from.Records[row]), column.Plain))
	dropLastRow(from)
}

func dropLastRow(b *column.Batch) {
	row := b.Rows() - 1
	b.Lines, b.Records = b.Lines[:row], b.Records[:row]
	for i := range b.Columns {
		b.Columns[i].Cells = b.Columns[i].Cells[:row]
	}
}

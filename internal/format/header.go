package format

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/sluice/internal/column"
)

const (
	// sampleRows is how many rows decide the delimiter and the header.
	sampleRows = 40
	// leastSample is how many of them are worth reading further for.
	leastSample = 5
)

// A sampleRow is one of the first rows that are not blank.
type sampleRow struct {
	cells     [][]byte
	line      int64
	next      int  // where the text of the following row starts
	afterGap  bool // a blank row comes before it
	malformed bool
}

func (r sampleRow) cell(i int) []byte {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return nil
}

// filled counts the cells that have a value, and returns the first such value.
func (r sampleRow) filled() (n int, first []byte) {
	for _, c := range slices.Backward(r.cells) {
		if len(c) > 0 {
			n, first = n+1, c
		}
	}
	return n, first
}

// isWordy reports whether every value could be a column's name.
func (r sampleRow) isWordy() bool {
	return !slices.ContainsFunc(r.cells, func(c []byte) bool { return isTyped(c) && !isYear(c) })
}

func (r sampleRow) isComment() bool {
	_, first := r.filled()
	return bytes.HasPrefix(first, []byte("#"))
}

func isMarkup(start []byte) bool {
	return slices.ContainsFunc([]string{"<!doctype", "<html", "<?xml"}, func(tag string) bool {
		return len(start) >= len(tag) && bytes.EqualFold(start[:len(tag)], []byte(tag))
	})
}

func isTyped(value []byte) bool {
	kind := column.Guess(value)
	return kind != column.Text && kind != column.Unknown
}

func isYear(value []byte) bool {
	return len(value) == 4 && "1900" <= string(value) && string(value) <= "2100" && isTyped(value)
}

// commonWidth returns the commonest number of cells above one, and how many rows have it.
func commonWidth(rows []sampleRow) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.cells)
		if n == 1 || row.malformed {
			continue
		}
		if counts[n]++; counts[n] > count || counts[n] == count && n > width {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// headsValues reports whether the first row has a word above a column of
// numbers, dates or booleans, which is the surest sign of a header.
func headsValues(rows []sampleRow) bool {
	for i, name := range rows[0].cells {
		if column.Guess(name) != column.Text {
			continue
		}
		balance := 0
		for _, row := range rows[1:] {
			if isTyped(row.cell(i)) {
				balance++
			} else if len(row.cell(i)) > 0 {
				balance--
			}
		}
		if balance > 0 {
			return true
		}
	}
	return false
}

// looksLikeData reports whether the first row is of a piece with the second.
func looksLikeData(rows []sampleRow) bool {
	if len(rows) == 1 {
		return !rows[0].isWordy()
	}
	for i, value := range rows[0].cells {
		below := rows[1].cell(i)
		if isTyped(value) && column.Guess(value) == column.Guess(below) && (!isYear(value) || isYear(below)) {
			return !headsValues(rows)
		}
	}
	return false
}

// findHeader returns the index of the row that names the columns. It passes over
// titles only on good evidence, since a wrong guess would lose a row.
func findHeader(rows []sampleRow) (int, error) {
	width, _ := commonWidth(rows)
	most := 1 // values in a row of the table
	for _, row := range rows {
		if n, _ := row.filled(); len(row.cells) == width {
			most = max(most, n)
		}
	}
	at := slices.IndexFunc(rows, func(row sampleRow) bool { return !isTitle(row, width, most) })
	if at <= 0 {
		return 0, checkUpperHeader(rows, most)
	}
	above, header := rows[:at], rows[at]
	padded := len(rows[0].cells) >= len(header.cells)
	titleValues, _ := rows[0].filled()
	switch {
	case !slices.ContainsFunc(above, func(row sampleRow) bool { return !row.isComment() }):
		return at, nil
	case !header.isWordy() && !padded:
		return 0, nil // the rows are ragged, and will be reported so
	case header.isWordy() && (header.afterGap || headsValues(rows[at:]) || padded && titleValues == 1 && most > 2):
		return at, nil
	}
	return 0, unclearHeader(rows[0], header)
}

func isTitle(row sampleRow, width, most int) bool {
	n, first := row.filled()
	switch {
	case row.isComment() && (n < most || bytes.HasPrefix(first, []byte("# ")) && bytes.Contains(first, []byte(":"))):
		return true
	case row.isComment() && width > 0 && len(row.cells) != width:
		return true
	case n == most-1 && len(row.cells) == most && len(row.cells[0]) == 0:
		return false // a header that leaves an index column unnamed
	}
	return 2*n <= most || n < most && bytes.HasSuffix(first, []byte(":"))
}

// checkUpperHeader objects to a first row that only groups the names below it.
func checkUpperHeader(rows []sampleRow, most int) error {
	if len(rows) < 3 {
		return nil
	}
	upper, _ := rows[0].filled()
	lower, _ := rows[1].filled()
	if upper < lower && lower == most && rows[1].isWordy() && headsValues(rows[1:]) {
		return unclearHeader(rows[0], rows[1])
	}
	return nil
}

func unclearHeader(first, other sampleRow) error {
	return fmt.Errorf("the header may be line %d or line %d; pass --header for the first or --skip %d for the second, and --delimiter if the file has only one column",
		first.line, other.line, other.line-1)
}

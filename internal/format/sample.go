package format

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

const (
	// sampleRows is how many rows decide the delimiter and the header.
	sampleRows = 40
	// minSample is how many of them are worth reading further for.
	minSample = 5
)

// A textRow is a row that is not blank, with its cells trimmed.
type textRow struct {
	cells [][]byte
	text  []byte // as patterns see it
	line  int64
	next  int // where the text of the following row starts
	// afterGap says that a blank row comes before it.
	afterGap bool
	// The until pattern matches the row, or a blank one before it.
	ends, gapEnds bool
	malformed     bool
}

func (r textRow) cell(i int) []byte {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return nil
}

// filled counts the cells that have a value.
func (r textRow) filled() (n int) {
	for _, c := range r.cells {
		if len(c) > 0 {
			n++
		}
	}
	return n
}

// first returns the first value and its column.
func (r textRow) first() (value []byte, at int) {
	at = max(slices.IndexFunc(r.cells, func(c []byte) bool { return len(c) > 0 }), 0)
	return r.cell(at), at
}

// isWordy reports whether every value could be a column's name.
func (r textRow) isWordy() bool {
	return !slices.ContainsFunc(r.cells, func(c []byte) bool { return isTyped(c) && !isYear(c) })
}

func (r textRow) hasFigure() bool {
	return slices.ContainsFunc(r.cells, func(c []byte) bool { return isFigure(c) && !isYear(c) })
}

func (r textRow) isComment() bool {
	first, _ := r.first()
	return bytes.HasPrefix(first, []byte("#"))
}

// isLabelled reports whether the row is like "Period:,March".
func (r textRow) isLabelled() bool {
	first, _ := r.first()
	return bytes.HasSuffix(first, []byte(":"))
}

// commonWidth returns the commonest number of cells above one, and how many rows have it.
func commonWidth(rows []textRow) (width, count int) {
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

func isTyped(value []byte) bool {
	kind := column.Guess(value)
	return kind != column.Text && kind != column.Unknown
}

func isYear(value []byte) bool {
	return len(value) == 4 && "1900" <= string(value) && string(value) <= "2100" && len(bytes.Trim(value, "0123456789")) == 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// isFigure reports whether a value has a type, or has digits and no letter, as
// amounts and times of day do.
func isFigure(value []byte) bool {
	digits := 0
	for i, c := range value {
		switch {
		case isDigit(c):
			digits++
		case c == 'T' && digits == len("20060102"):
			return true
		case c|0x20-'a' <= 'z'-'a':
			return isTyped(value)
		case c >= utf8.RuneSelf:
			if r, _ := utf8.DecodeRune(value[i:]); unicode.IsLetter(r) {
				return false
			}
		}
	}
	return digits > 0
}

func isOneOf(value []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(value) && strings.EqualFold(word, string(value)) })
}

func hasPrefixFold(value []byte, prefix string) bool {
	return len(value) >= len(prefix) && strings.EqualFold(string(value[:len(prefix)]), prefix)
}

// isNull reports whether a value can only stand for a missing one.
func (s *settings) isNull(value []byte) bool {
	return isOneOf(value, "nan", "n/a", "#n/a", `\N`) || string(value) == "NULL" || slices.Contains(s.Null, string(value))
}

// isPlaceholder reports whether a value is empty or may well stand for a missing
// one, so that it says nothing of its column.
func (s *settings) isPlaceholder(value []byte) bool {
	return len(bytes.Trim(value, "-.?*_–—")) == 0 || s.isNull(value) ||
		isOneOf(value, "na", "n.a.", "nd", "n/d", "null", "nil", "none", "unknown", "missing", "tbc", "tbd", "inf", "-inf", "infinity", "-infinity") ||
		value[0] == '#' && bytes.ContainsAny(value[len(value)-1:], "!?") // a spreadsheet's error
}

// isWord reports whether a value is text that says something.
func (s *settings) isWord(value []byte) bool { return !isFigure(value) && !s.isPlaceholder(value) }

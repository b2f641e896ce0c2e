package format

import (
	"bytes"
	"errors"

	"example.com/sluice/internal/column"
)

// A splitter cuts delimited text into records, and records into cells.
type splitter struct {
	delimiter string
	quote     byte // zero for none
	backslash bool // escapes the next character
	cells     []column.Cell
}

// A record is the extent of what a splitter has just read.
type record struct {
	end, next int   // of its text, and the start of the next record
	lines     int64 // that it takes up
	// strayQuote says that a quoted field went on after its closing quote.
	strayQuote bool
}

var (
	// errShort asks for more text.
	errShort    = errors.New("unexpected end of the text")
	errUnclosed = errors.New("a quote is never closed")
)

// split reads the record at data[at] into s.cells. Values that have to be
// rewritten are added to b, whose text data is.
func (s *splitter) split(b *column.Batch, data []byte, at int, final bool) (record, error) {
	if s.backslash {
		return s.splitEscaped(b, data, at, final)
	}
	r, delimiter := record{lines: 1}, s.delimiter[0]
	cells := s.cells[:0]
	for {
		start := at
		for start < len(data) && data[start] == ' ' && delimiter != ' ' {
			start++
		}
		var value column.Cell
		if start < len(data) && data[start] == s.quote && s.quote != 0 {
			var err error
			if value, at, err = s.quoted(b, data, start+1, final, &r); err != nil {
				return r, err
			}
		} else {
			if at = indexEither(data, start, delimiter, '\n', '\r'); len(s.delimiter) > 1 {
				at = s.endOfField(data, at)
			}
			value = trimmedCell(data, start, at)
		}
		cells = append(cells, value)
		if at == len(data) || data[at] != delimiter {
			break
		}
		if at += len(s.delimiter); len(cells) > maxColumns {
			return r, errTooManyColumns
		}
	}
	s.cells = cells
	next, ok := pastLineEnd(data, at, final)
	if r.end, r.next = at, next; !ok {
		return r, errShort
	}
	return r, nil
}

// endOfField returns the index of the next delimiter or line end, or len(data).
func (s *splitter) endOfField(data []byte, at int) int {
	for {
		at = indexEither(data, at, s.delimiter[0], '\n', '\r')
		if at == len(data) || data[at] != s.delimiter[0] || bytes.HasPrefix(data[at:], []byte(s.delimiter)) {
			return at
		}
		at++
	}
}

// quoted reads a field from just after its opening quote, up to the delimiter.
func (s *splitter) quoted(b *column.Batch, data []byte, start int, final bool, r *record) (value column.Cell, next int, err error) {
	end, doubled := start, false
	for ; ; end++ {
		end = indexEither(data, end, s.quote, '\n', '\r')
		if end == len(data) {
			if final {
				return value, 0, errUnclosed
			}
			return value, 0, errShort
		}
		if data[end] != s.quote {
			if data[end] == '\r' || data[end-1] != '\r' {
				r.lines++
			}
			continue
		}
		if end+1 == len(data) || data[end+1] != s.quote {
			break
		}
		doubled = true
		end++
	}
	next = s.endOfField(data, end+1)
	if next > end+1 && len(bytes.TrimLeft(data[end+1:next], " ")) > 0 {
		r.strayQuote = true
	}
	if !doubled {
		return cell(start, end), next, nil
	}
	first := len(b.Data)
	for i := start; i < end; i++ {
		if b.Data = append(b.Data, data[i]); data[i] == s.quote {
			i++
		}
	}
	return cell(first, len(b.Data)), next, nil
}

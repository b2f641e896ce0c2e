package format

import (
	"bytes"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

var tryEscape = remedy.Remedy{Option: "escape", Value: "backslash"}

// mayEscape reports whether text that could not be split has a backslash where an escape would be.
func (s *settings) mayEscape(text []byte) bool {
	for !s.backslash {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			break
		}
		if text = text[at+1:]; text[0] == s.quote || strings.IndexByte(",;|\t\r\n\x01"+s.delimiter, text[0]) >= 0 {
			return true
		}
	}
	return false
}

// splitEscaped is split for text in which a backslash escapes the next character.
func (s *splitter) splitEscaped(b *column.Batch, data []byte, at int, final bool) (record, error) {
	var r record
	first := at
	for s.cells = s.cells[:0]; ; at += len(s.delimiter) {
		for at < len(data) && data[at] == ' ' && s.delimiter[0] != ' ' {
			at++
		}
		quoted := at < len(data) && data[at] == s.quote && s.quote != 0
		if quoted {
			at++
		}
		end, escapedTo := s.endOfEscaped(data, at, quoted)
		switch {
		case quoted && end == len(data) && final:
			return r, errUnclosed
		case quoted && end == len(data):
			return r, errShort
		case quoted:
			s.cells = append(s.cells, s.unescape(b, data, at, end, escapedTo > 0, true))
			at = s.endOfField(data, end+1)
			r.strayQuote = r.strayQuote || len(bytes.TrimLeft(data[end+1:at], " ")) > 0
		default:
			kept := max(at+len(bytes.TrimRight(data[at:end], " ")), escapedTo)
			s.cells, at = append(s.cells, s.unescape(b, data, at, kept, escapedTo > 0, false)), end
		}
		if at == len(data) || data[at] != s.delimiter[0] {
			break
		}
		if len(s.cells) > maxColumns {
			return r, errTooManyColumns
		}
	}
	next, ok := pastLineEnd(data, at, final)
	if r.end, r.next, r.lines = at, next, 1+countLines(data[first:at]); !ok {
		return r, errShort
	}
	return r, nil
}

// endOfEscaped returns the end of a field's text, and that of its last escape or zero.
func (s *splitter) endOfEscaped(data []byte, at int, quoted bool) (end, escapedTo int) {
	for ; at < len(data); at++ {
		switch c := data[at]; {
		case at+1 < len(data) && (c == '\\' || quoted && c == s.quote && data[at+1] == c):
			at++
			escapedTo = at + 1
		case quoted && c == s.quote:
			return at, escapedTo
		case !quoted && (c == '\n' || c == '\r' || c == s.delimiter[0] && bytes.HasPrefix(data[at:], []byte(s.delimiter))):
			return at, escapedTo
		}
	}
	return at, escapedTo
}

// unescape knows the letters that MySQL and PostgreSQL write for control characters.
func (s *splitter) unescape(b *column.Batch, data []byte, start, end int, escaped, quoted bool) column.Cell {
	if !escaped {
		return cell(start, end)
	}
	if !quoted && string(data[start:end]) == `\N` {
		return column.Cell{}
	}
	first := len(b.Data)
	for i := start; i < end; i++ {
		c := data[i]
		if i+1 < end && (c == '\\' || quoted && c == s.quote) {
			i++
			c = data[i]
			if letter := strings.IndexByte("0bfnrtvZ", c); letter >= 0 {
				c = "\x00\b\f\n\r\t\v\x1a"[letter]
			}
		}
		b.Data = append(b.Data, c)
	}
	return cell(first, len(b.Data))
}

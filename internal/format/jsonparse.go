package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// A jsonParser reads the members of JSON objects without copying them. Each
// method starts at data[at] and returns the index after what it has read, or
// else the index of the error. errShort means that data ran out.
type jsonParser struct {
	batch   *column.Batch
	data    []byte // the batch's text
	members []member
	// spaced says that there was space in the last nested value, and broken that
	// there was a line end in the record.
	spaced, broken bool
}

type member struct{ name, value column.Cell }

// record reads an object into p.members.
func (p *jsonParser) record(at int) (int, error) {
	p.members, p.broken = p.members[:0], false
	if p.data[at] != '{' {
		return at, remedy.Errorf("a row must be a JSON object, but this begins with %q; correct it, or pass %v or the right %v",
			firstRune(p.data[at:]), remedy.Option("skip"), remedy.Option("format"))
	}
	return p.object(at, 1)
}

func firstRune(text []byte) rune {
	r, _ := utf8.DecodeRune(text)
	return r
}

func (p *jsonParser) unexpected(at int, want string) (int, error) {
	if at >= len(p.data) {
		return len(p.data), errShort
	}
	return at, fmt.Errorf("the JSON has %q where it needs %s; correct the file", firstRune(p.data[at:]), want)
}

// next skips space, and returns the byte after it, or zero at the end.
func (p *jsonParser) next(at int) (int, byte) {
	for ; at < len(p.data); at++ {
		switch c := p.data[at]; {
		case c > ' ':
			return at, c
		case c == '\n' || c == '\r':
			p.broken = true
		case c != ' ' && c != '\t':
			return at, c
		}
		p.spaced = true
	}
	return at, 0
}

// object keeps the members of an object at depth 1, and only checks deeper ones.
func (p *jsonParser) object(at, depth int) (int, error) {
	at, c := p.next(at + 1)
	if c == '}' {
		return at + 1, nil
	}
	for {
		var m member
		var err error
		if c != '"' {
			return p.unexpected(at, "a name in quotes")
		}
		if m.name, at, err = p.string(at, depth); err != nil {
			return at, err
		}
		if at, c = p.next(at); c != ':' {
			return p.unexpected(at, "a colon")
		}
		if m.value, at, err = p.value(at+1, depth); err != nil {
			return at, err
		}
		if depth == 1 {
			if p.members = append(p.members, m); len(p.members) > maxColumns {
				return at, errTooManyColumns
			}
		}
		if at, c = p.next(at); c == '}' {
			return at + 1, nil
		} else if c != ',' {
			return p.unexpected(at, "a comma or }")
		}
		at, c = p.next(at + 1)
	}
}

func (p *jsonParser) array(at, depth int) (int, error) {
	at, c := p.next(at + 1)
	if c == ']' {
		return at + 1, nil
	}
	for {
		var err error
		if _, at, err = p.value(at, depth); err != nil {
			return at, err
		}
		if at, c = p.next(at); c == ']' {
			return at + 1, nil
		} else if c != ',' {
			return p.unexpected(at, "a comma or ]")
		}
		at++
	}
}

func (p *jsonParser) value(at, depth int) (value column.Cell, end int, err error) {
	at, c := p.next(at)
	switch c {
	case '"':
		return p.string(at, depth)
	case '{', '[':
		return p.nested(at, depth)
	case 'n':
		end, err = p.word(at, "null")
		return column.Cell{}, end, err
	case 't':
		end, err = p.word(at, "true")
	case 'f':
		end, err = p.word(at, "false")
	default:
		if word := nonFinite(p.data[at:]); word != "" && depth == 1 {
			end, err = p.word(at, word)
		} else {
			end, err = p.number(at)
		}
	}
	return column.Cell{Start: uint32(at), End: uint32(end), Class: column.Literal}, end, err
}

// nonFinite returns the word that text begins like, of those that Python writes
// for floats although JSON has none.
func nonFinite(text []byte) string {
	switch {
	case len(text) < 2:
	case text[0] == 'N':
		return "NaN"
	case text[0] == 'I':
		return "Infinity"
	case text[0] == '-' && text[1] == 'I':
		return "-Infinity"
	}
	return ""
}

func (p *jsonParser) nested(at, depth int) (value column.Cell, end int, err error) {
	if depth == maxDepth {
		return value, at, errTooDeep
	}
	if depth == 1 {
		p.spaced = false
	}
	if p.data[at] == '{' {
		end, err = p.object(at, depth+1)
	} else {
		end, err = p.array(at, depth+1)
	}
	value = column.Cell{Start: uint32(at), End: uint32(end), Class: column.Nested}
	if err == nil && depth == 1 && p.spaced {
		// Indented and compact files give the same table.
		compact := bytes.NewBuffer(p.batch.Data)
		err = json.Compact(compact, p.data[at:end])
		value.Start, value.End = uint32(len(p.batch.Data)), uint32(compact.Len())
		p.batch.Data = compact.Bytes()
	}
	return value, end, err
}

func (p *jsonParser) word(at int, word string) (int, error) {
	for i := range len(word) {
		if at+i == len(p.data) || p.data[at+i] != word[i] {
			return p.unexpected(at+i, "the rest of "+word)
		}
	}
	return at + len(word), nil
}

func (p *jsonParser) number(at int) (int, error) {
	data, first := p.data, at
	if at < len(data) && data[at] == '-' {
		first++
	}
	end := skipDigits(data, first)
	if end == first {
		return p.unexpected(end, "a value")
	}
	if data[first] == '0' {
		end = first + 1
	}
	if end < len(data) && data[end] == '.' {
		if first, end = end+1, skipDigits(data, end+1); end == first {
			return p.unexpected(end, "a digit")
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if first = end + 1; first < len(data) && (data[first] == '+' || data[first] == '-') {
			first++
		}
		if end = skipDigits(data, first); end == first {
			return p.unexpected(end, "a digit")
		}
	}
	return end, nil
}

func skipDigits(data []byte, at int) int {
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}

// endOfPlain returns the index of the next quote, backslash or control character.
func endOfPlain(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		if found := zeroBytes(word^'"'*lowBits) | zeroBytes(word^'\\'*lowBits) | (word-' '*lowBits)&^word&highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != '"' && data[at] != '\\' && data[at] >= ' ' {
		at++
	}
	return at
}

func (p *jsonParser) string(at, depth int) (value column.Cell, end int, err error) {
	data, b := p.data, p.batch
	at++
	if end = endOfPlain(data, at); end < len(data) && data[end] == '"' {
		return column.Cell{Start: uint32(at), End: uint32(end), Class: column.Quoted}, end + 1, nil
	}
	first := len(b.Data)
	for ; end < len(data) && data[end] == '\\'; end = endOfPlain(data, at) {
		var r rune
		b.Data = append(b.Data, data[at:end]...)
		if r, at, err = p.escape(end); err != nil {
			return value, at, err
		}
		b.Data = utf8.AppendRune(b.Data, r)
	}
	if end == len(data) || data[end] != '"' {
		end, err = p.unexpected(end, "a closing quote")
		return value, end, err
	}
	if b.Data = append(b.Data, data[at:end]...); depth > 1 {
		b.Data = b.Data[:first] // a nested string is kept as it was written
	}
	return column.Cell{Start: uint32(first), End: uint32(len(b.Data)), Class: column.Quoted}, end + 1, nil
}

var errHalfCharacter = errors.New(`the JSON has a \u escape for half of a character; correct the file`)

func (p *jsonParser) escape(at int) (r rune, end int, err error) {
	if at+1 < len(p.data) {
		if i := bytes.IndexByte([]byte(`"\/bfnrt`), p.data[at+1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), at + 2, nil
		}
	}
	if r, end, err = p.codeUnit(at); err != nil || !utf16.IsSurrogate(r) {
		return r, end, err
	}
	low, end, err := p.codeUnit(end)
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError && !errors.Is(err, errShort) {
		return 0, at, errHalfCharacter
	}
	return r, end, err
}

// codeUnit reads an escape such as \u00e9.
func (p *jsonParser) codeUnit(at int) (r rune, end int, err error) {
	if end, err = p.word(at, `\u`); err != nil {
		end, err = p.unexpected(end, "an escape")
		return 0, end, err
	}
	if end+4 > len(p.data) {
		return 0, len(p.data), errShort
	}
	unit, err := strconv.ParseUint(string(p.data[end:end+4]), 16, 16)
	if err != nil {
		end, err = p.unexpected(end, "four hexadecimal digits")
		return 0, end, err
	}
	return rune(unit), end + 4, nil
}

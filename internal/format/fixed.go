package format

import (
	"bytes"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// fixed reads lines whose fields are at the positions of a layout.
type fixed struct {
	*text
	width int // of the whole layout
	// offsets has the index in the line of each position, or -1 if that is inside
	// a character. It is empty for a line in which the two are the same.
	offsets []int
	cells   []column.Cell
	// previous is the start of the line before the last that was read.
	previous []byte
}

func (f *fixed) fill(b *column.Batch) error {
	begin := func() {
		for _, s := range f.layout {
			if f.width = max(f.width, s.end); !s.skipped {
				b.AddColumn(s.Name).Declared = s.declared
			}
		}
	}
	var last column.Cell
	var lastLine int64
	err := f.scanLines(b, begin, func(record column.Cell) {
		if lastLine > 0 {
			f.previous = append(f.previous[:0], b.Bytes(last)[:min(last.End-last.Start, 3)]...)
		}
		last, lastLine = record, f.line
		if problem := f.cut(b, record); problem.Text != "" {
			addBadRowf(b, f.line, record, "%v", problem)
			f.keepKnown(b, record)
			return
		}
		for i, c := range f.cells {
			b.Columns[i].Cells = append(b.Columns[i].Cells, c)
		}
		addRow(b, f.line, record)
	})
	if lastLine > 0 && f.ended && f.next >= f.ready && f.trailer == nil && !f.pastTable && len(f.previous) > 0 {
		f.checkLastLine(b, last, lastLine)
	} else if lastLine > 0 {
		f.previous = append(f.previous[:0], b.Bytes(last)[:min(last.End-last.Start, 3)]...)
	}
	return err
}

// checkLastLine refuses a line that starts unlike the one before it, and is
// either of another length or named like a trailer.
func (f *fixed) checkLastLine(b *column.Batch, record column.Cell, number int64) {
	line := b.Bytes(record)
	word := line[:len(line)-len(bytes.TrimLeftFunc(line, unicode.IsLetter))]
	bad := len(b.Bad) > 0 && b.Bad[len(b.Bad)-1].Line == number
	named := isOneOf(word, "trl", "tlr", "trailer", "eof", "end", "footer", "total", "totals")
	// Where lines start with words, another word is no sign.
	unlike := len(word) > 0 && isDigit(f.previous[0]) || len(word) == 1 && word[0] == 'T' && f.previous[0] == 'D'
	short := f.measure(line) < f.width
	problem := remedy.Sprintf("the last line looks like a trailer; pass %v to leave it out", remedy.Set("trailer", "^"+string(word)))
	switch {
	case bad && (named || unlike):
		b.Bad[len(b.Bad)-1].Problem, b.Bad[len(b.Bad)-1].Named = problem.Text, problem.Remedies
	case bad:
		own := b.Bad[len(b.Bad)-1]
		_, size := utf8.DecodeRune(line)
		problem = remedy.Sprintf("%v, or pass %v if it is a trailer", remedy.Message{Text: own.Problem, Remedies: own.Named}, remedy.Set("trailer", "^"+quoteText(line[:size])))
		own.Problem, own.Named = problem.Text, problem.Remedies
	case !f.AllRows && (named && !bytes.HasPrefix(line, f.previous) && (unlike || short || !isOneOf(word, "end", "total", "totals")) || unlike && short):
		dropLastRow(b)
		addBadRowf(b, number, record, "%v, or %v if it is data", problem, tryAllRows)
		f.keepKnown(b, record)
	}
}

// keepKnown gives the latest bad row the field that starts its line, which no stray
// character can have shifted. It may show that the line is a record of another type.
func (f *fixed) keepKnown(b *column.Batch, record column.Cell) {
	at := slices.IndexFunc(f.layout, func(s slot) bool { return s.start == 0 && !s.skipped })
	if at < 0 {
		return
	}
	if s := &f.layout[at]; s.end <= f.measure(b.Bytes(record)) && f.offset(s.end) >= 0 {
		value := s.value(b, int(record.Start), int(record.Start)+f.offset(s.end))
		b.Bad[len(b.Bad)-1].Known = map[string]string{s.Name: string(b.Bytes(value))}
	}
}

// cut divides a line into f.cells, or says why it cannot.
func (f *fixed) cut(b *column.Batch, record column.Cell) (problem remedy.Message) {
	line := b.Bytes(record)
	length := f.measure(line)
	if length < f.width && !f.FillShortRows {
		return remedy.Sprintf("the line is short: it has %s but the layout needs %d; %v", count(length, f.unit()), f.width, f.lengthAdvice(b, true))
	}
	if end := f.offset(min(f.width, length)); end < 0 || len(bytes.TrimSpace(line[end:])) > 0 {
		return remedy.Sprintf("the line is long: it has %s but the layout ends at %d; %v", count(length, f.unit()), f.width, f.lengthAdvice(b, false))
	}
	f.cells = f.cells[:0]
	for i := range f.layout {
		s := &f.layout[i]
		start, end := f.offset(min(s.start, length)), f.offset(min(s.end, length))
		switch {
		case s.skipped:
		case start < 0 || end < 0:
			return remedy.Sprintf("the field %q begins or ends inside a character; check the layout, or pass %v", s.Name, remedy.Set("layoutUnit", "characters"))
		case s.Scale > 0 && length < s.end && len(bytes.TrimSpace(line[start:end])) > 0:
			return remedy.Sprintf("the line ends inside the field %q, whose last digits are its decimal places; send the file again", s.Name)
		default:
			f.cells = append(f.cells, s.value(b, int(record.Start)+start, int(record.Start)+end))
		}
	}
	return remedy.Message{}
}

func (f *fixed) unit() string {
	if f.inBytes {
		return "byte"
	}
	return "character"
}

// lengthAdvice names the options that could account for a line's length.
func (f *fixed) lengthAdvice(b *column.Batch, short bool) remedy.Message {
	advice := remedy.Sprintf("add a field (of type skip, to leave it out)")
	if short {
		advice = remedy.Sprintf("correct it, or pass %v if its last spaces were trimmed", tryFilling)
	}
	if f.rows == 0 && b.Rows()+len(b.Bad) == 0 {
		advice = remedy.Sprintf("%v, or pass %v if it is a heading", advice, remedy.Set("skip", strconv.FormatInt(f.line, 10)))
	}
	// Bytes are never fewer than characters.
	if len(f.offsets) > 0 && short != f.inBytes {
		other := "characters"
		if short {
			other = "bytes"
		}
		advice = remedy.Sprintf("%v, or pass %v if the widths count those", advice, remedy.Set("layoutUnit", other))
	}
	return advice
}

// measure fills f.offsets, and returns the line's length in the layout's unit.
func (f *fixed) measure(line []byte) (length int) {
	f.offsets = f.offsets[:0]
	if !slices.ContainsFunc(line, func(c byte) bool { return c >= utf8.RuneSelf }) {
		return len(line)
	}
	for at := 0; at < len(line); {
		_, size := utf8.DecodeRune(line[at:])
		f.offsets = append(f.offsets, at)
		if f.inBytes {
			for range f.storedSize(line[at:at+size]) - 1 {
				f.offsets = append(f.offsets, -1)
			}
		}
		at += size
	}
	f.offsets = append(f.offsets, len(line))
	return len(f.offsets) - 1
}

// storedSize returns how many bytes a character has in the file's own encoding.
func (f *fixed) storedSize(character []byte) int {
	if f.encoding == nil || len(character) == 1 {
		return len(character)
	}
	stored, _ := f.encoding.NewEncoder().Bytes(character) // it was decoded from this encoding
	return len(stored)
}

func (f *fixed) offset(position int) int {
	if len(f.offsets) == 0 {
		return position
	}
	return f.offsets[position]
}

// value returns the cell for b.Data[start:end], without padding and with any
// implied decimal point written out.
func (s *slot) value(b *column.Batch, start, end int) column.Cell {
	c := trimmedCell(b.Data, start, end)
	text := b.Bytes(c)
	if s.Pad != "" && len(text) > 0 {
		rest := bytes.TrimLeft(text, s.Pad)
		if s.Pad == "0" && (len(rest) == 0 || rest[0] == '.' || rest[0] == ',') && len(rest) < len(text) {
			rest = text[len(text)-len(rest)-1:] // this zero is the value's own
		}
		c, text = cell(int(c.End)-len(rest), int(c.End)), rest
	}
	if s.Scale == 0 {
		return c
	}
	digits := bytes.Trim(text, "+- ")
	signs := bytes.Count(text, []byte("-")) + bytes.Count(text, []byte("+"))
	if len(digits) == 0 || signs > 1 || slices.ContainsFunc(digits, func(c byte) bool { return c-'0' > 9 }) {
		return c // it has a point of its own, or it is no number
	}
	first := len(b.Data)
	if bytes.IndexByte(text, '-') >= 0 {
		b.Data = append(b.Data, '-')
	}
	digits = bytes.TrimLeft(digits, "0")
	for range s.Scale + 1 - len(digits) {
		b.Data = append(b.Data, '0')
	}
	b.Data = append(b.Data, digits...)
	b.Data = slices.Insert(b.Data, len(b.Data)-s.Scale, '.')
	return column.Cell{Start: uint32(first), End: uint32(len(b.Data)), Class: column.Literal}
}

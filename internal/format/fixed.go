package format

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// fixed reads lines whose fields are at the positions of a layout.
type fixed struct {
	*text
	width int // of the whole layout
	// offsets has the index in the line of each position, or -1 if that is inside
	// a character. It is empty for a line in which the two are the same.
	offsets []int
	cells   []column.Cell
}

func (f *fixed) fill(b *column.Batch) error {
	begin := func() {
		for _, s := range f.layout {
			if f.width = max(f.width, s.end); !s.skipped {
				b.AddColumn(s.Name).Declared = s.declared
			}
		}
	}
	return f.scanLines(b, begin, func(record column.Cell) {
		if problem := f.cut(b, record); problem != "" {
			addBadRow(b, f.line, record, problem)
			return
		}
		for i, c := range f.cells {
			b.Columns[i].Cells = append(b.Columns[i].Cells, c)
		}
		addRow(b, f.line, record)
	})
}

// cut divides a line into f.cells, or says why it cannot.
func (f *fixed) cut(b *column.Batch, record column.Cell) (problem string) {
	line := b.Bytes(record)
	length := f.measure(line)
	unit, other := "character", "bytes"
	if f.inBytes {
		unit, other = "byte", "characters"
	}
	if length < f.width {
		return fmt.Sprintf("the line is short: it has %s but the layout needs %d; correct it, pass --skip for a heading, or --layout-unit %s if the widths count those",
			count(length, unit), f.width, other)
	}
	if end := f.offset(f.width); end < 0 || len(bytes.TrimSpace(line[end:])) > 0 {
		return fmt.Sprintf("the line is long: it has %s but the layout ends at %d; add a field (of type skip, to leave it out), or pass --layout-unit %s if the widths count those",
			count(length, unit), f.width, other)
	}
	f.cells = f.cells[:0]
	for i := range f.layout {
		s := &f.layout[i]
		start, end := f.offset(s.start), f.offset(s.end)
		switch {
		case s.skipped:
		case start < 0 || end < 0:
			return fmt.Sprintf("the field %q begins or ends inside a character; check the layout, or pass --layout-unit characters", s.Name)
		default:
			f.cells = append(f.cells, s.value(b, int(record.Start)+start, int(record.Start)+end))
		}
	}
	return ""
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

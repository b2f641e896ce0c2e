package column

import (
	"bytes"
	"unicode/utf8"
)

// markTrait returns what text with a point or a comma says of the decimal mark.
func (c *Column) markTrait(text []byte) trait {
	_, withPoint := parseNumber(text, Point)
	_, withComma := parseNumber(text, Comma)
	hasComma := bytes.IndexByte(text, ',') >= 0
	switch {
	case !withPoint && !withComma:
		return isWord
	case !withPoint:
		return needsComma
	case !withComma || !hasComma && c.Likely == Point:
		return needsPoint
	case !hasComma && c.Likely == "":
		return suggestsPoint
	}
	return eitherMark
}

// HasDecimalComma reports whether value is a number that only a decimal comma explains.
func HasDecimalComma(value []byte) bool {
	return bytes.IndexByte(value, ',') >= 0 && new(Column).markTrait(value) == needsComma
}

// ShownMarks returns, for each column, the decimal mark that some of its values
// need and none rules out, or "". A file that shows its mark is read by that,
// whatever other files of the table have.
func (b *Batch) ShownMarks() []Mark {
	marks := make([]Mark, len(b.Columns))
	for i := range b.Columns {
		marks[i] = b.Columns[i].shownMark()
	}
	return marks
}

func (c *Column) shownMark() Mark {
	var point, comma bool
	for _, cell := range c.Cells {
		if cell.Class != Plain {
			continue
		}
		text := c.batch.Bytes(cell)
		// Once a mark is known, only a value with the other one can say more.
		if hasPoint, hasComma := marksIn(text); hasPoint && !point || hasComma && !comma {
			t := c.markTrait(trimSpace(text))
			point, comma = point || t == needsPoint, comma || t == needsComma
		}
	}
	switch {
	case point == comma:
		return ""
	case point:
		return Point
	}
	return Comma
}

// marksIn looks only as far as text could be a number, so words and dates cost little.
func marksIn(text []byte) (point, comma bool) {
	for i, c := range text {
		switch {
		case isDigit(c):
		case c == '.':
			point = true
		case c == ',':
			comma = true
		case '9' < c && c < utf8.RuneSelf, c == '-' && i > 0:
			return point, comma
		}
	}
	return point, comma
}

// markUnder returns the mark to read c by in a column that has this one, or ""
// if the column must first take note of the file's.
func (c *Column) markUnder(columns Mark) Mark {
	switch {
	case columns == ByFile:
		return c.Shown
	case c.Shown != "" && c.Shown != columns:
		return ""
	}
	return columns
}

// mayDoubt reports whether the file gives reason to think that a mark which it
// does not show, but takes from other files, is not its own.
func (c *Column) mayDoubt(mark Mark) bool {
	return mark != "" && c.Shown == "" &&
		(c.Beside != "" && c.Beside != mark || c.Beside == "" && mark == Point && c.Likely == Comma)
}

// doubts reports whether, given [Column.mayDoubt], text could be read a
// thousand times too large or too small.
func (c *Column) doubts(text []byte) bool {
	t := c.markTrait(text)
	return (t == eitherMark || t == suggestsPoint) && (c.Beside != "" || bytes.IndexByte(text, ',') >= 0)
}

// markClash returns a value with each mark, if no file accounts for the difference.
func (p *Profile) markClash() (point, comma string, clash bool) {
	point, comma = p.example(needsPoint, showsPoint), p.example(needsComma, showsComma)
	return point, comma, point != "" && comma != "" && (p.has(needsPoint) || p.has(needsComma))
}

// mark returns the decimal mark that the values settle, if any.
func (p *Profile) mark() Mark {
	switch point, comma, clash := p.markClash(); {
	case clash:
	case point != "" && comma != "":
		return ByFile
	case comma != "":
		return Comma
	case point != "":
		return Point
	case p.has(suggestsPoint) && !p.has(eitherMark):
		return presumedPoint
	}
	return ""
}

// contradicts reports whether a file shows another mark than a column's.
func (p *Profile) contradicts(mark Mark) bool {
	return mark == Comma && p.has(showsPoint) || (mark == Point || mark == presumedPoint) && p.has(showsComma)
}

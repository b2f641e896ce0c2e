package column

import "bytes"

// markTrait returns what text with a point or a comma says of the decimal mark,
// in a file that likely has this one.
func markTrait(text []byte, likely Mark) trait {
	_, withPoint := parseNumber(text, Point)
	_, withComma := parseNumber(text, Comma)
	hasComma := bytes.IndexByte(text, ',') >= 0
	switch {
	case !withPoint && !withComma:
		return isWord
	case !withPoint:
		return needsComma
	case !withComma || !hasComma && likely == Point:
		return needsPoint
	case !hasComma && likely == "":
		return suggestsPoint
	}
	return eitherMark
}

func (c *Column) markTrait(text []byte) trait {
	if c.fileMark() == Comma {
		return markTrait(text, Comma)
	}
	return markTrait(text, c.Likely)
}

// markUnder returns the mark to read c by in a column that has this one, or ""
// if the column must first take note of the file's.
func (c *Column) markUnder(columns Mark) Mark {
	switch shown := c.shownMark(); {
	case columns == ByFile:
		return shown
	case shown != "" && shown != columns:
		return ""
	}
	return columns
}

// mayDoubt reports whether the file gives reason to think that a mark which it
// does not show, but takes from other files, is not its own.
func (c *Column) mayDoubt(mark Mark) bool {
	if mark == "" || c.shownMark() != "" {
		return false
	}
	if beside := c.fileMark(); beside != "" {
		return beside != mark
	}
	return mark == Point && c.Likely == Comma
}

// doubts reports whether, given [Column.mayDoubt], text could be read a
// thousand times too large or too small.
func (c *Column) doubts(text []byte) bool {
	t := c.markTrait(text)
	return (t == eitherMark || t == suggestsPoint) && (c.fileMark() != "" || bytes.IndexByte(text, ',') >= 0)
}

// markClash returns a value with each mark, if no file accounts for the difference.
func (p *Profile) markClash() (point, comma string, clash bool) {
	point, comma = p.example(needsPoint, showsPoint), p.example(needsComma, showsComma)
	return point, comma, point != "" && comma != "" && (p.has(needsPoint) || p.has(needsComma))
}

// mark returns the decimal mark that the values decide, if any.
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

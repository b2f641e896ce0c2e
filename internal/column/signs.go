package column

import "unicode/utf8"

// Signs are what the values of a file give away of its notation. They keep a
// value such as 1,234 or 04/09/2025 from being read as other files would have it.
type Signs uint8

const (
	pointSign Signs = 1 << iota
	commaSign
	// weakPointSign is 1.234 in a file whose shape makes a point likely.
	weakPointSign
	dayFirstSign
	monthFirstSign
)

// Oppose reports whether s has a sign of another notation than n.
func (s Signs) Oppose(n Notation) bool {
	return s&commaSign != 0 && (n.Mark == Point || n.Mark == presumedPoint) ||
		s&(pointSign|weakPointSign) != 0 && n.Mark == Comma ||
		s&dayFirstSign != 0 && n.Dates.order() == MonthFirst ||
		s&monthFirstSign != 0 && n.Dates.order() == DayFirst
}

// A Survey gives every batch of a file the signs in its first rows. To look at
// all rows would slow each load, so later signs are left to [Column.NewSigns].
type Survey struct {
	member string
	byName map[string]Signs
	all    Signs
}

// Apply takes the batches of one file in order. Each member of an archive stands alone.
func (s *Survey) Apply(b *Batch) {
	if s.byName == nil || s.member != b.Member {
		if b.Rows() == 0 {
			return
		}
		*s = Survey{member: b.Member, byName: map[string]Signs{}}
		for i := range b.Columns {
			if signs := b.Columns[i].signs(); signs != 0 {
				s.byName[b.Columns[i].Name], s.all = signs, s.all|signs
			}
		}
	}
	for i := range b.Columns {
		b.Columns[i].own = s.byName[b.Columns[i].Name]
	}
	b.Signs = s.all
}

// NewSigns returns the signs in c that its batch lacks, once it has been converted
// to a target. It looks only where there can be any that matter: among misfits,
// and for a comma, which fits its own column but undoes a presumed point in another.
func (c *Column) NewSigns(to Target, misfits []int) Signs {
	if len(misfits) == 0 && (to.Notation.Mark != Comma || c.fileSigns()&commaSign != 0) {
		return 0
	}
	return c.signs() &^ c.fileSigns()
}

// signs leaves out what the user has told. It parses only values that could say something new.
func (c *Column) signs() (found Signs) {
	if c.Declared.Kind == Text || c.constant {
		return 0
	}
	for _, cell := range c.Cells {
		if cell.Class != Plain && cell.Class != Quoted {
			continue
		}
		text := c.batch.Bytes(cell)
		if len(text) >= len("1/1/2006") && (text[1] < '0' || text[2] < '0') && c.Told.Dates == "" {
			found |= orderSign(text, found)
		}
		if cell.Class != Plain || c.Told.Mark != "" {
			continue
		}
		if point, comma := marksIn(text); point && found&pointSign == 0 || comma && found&commaSign == 0 {
			found |= c.markSign(trimSpace(text), found)
		}
	}
	return found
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
		case '9' < c && c < utf8.RuneSelf, c == '-' && i > 0, c == '/':
			return point, comma
		}
	}
	return point, comma
}

func (c *Column) markSign(text []byte, known Signs) Signs {
	if n := len(text); known&weakPointSign != 0 && len("1.000") <= n && n <= len("100.000") && text[n-4] == '.' && text[0] > '0' {
		return 0 // another of the same
	}
	switch t := markTrait(text, ""); {
	case t == needsPoint:
		return pointSign
	case t == needsComma:
		return commaSign
	case t == suggestsPoint && c.Likely == Point:
		return weakPointSign
	}
	return 0
}

func orderSign(text []byte, known Signs) Signs {
	var first, second int
	if c := (cursor{text}); !c.digits(1, 2, &first) || c.oneOf("-/.") == 0 || !c.digits(1, 2, &second) || c.oneOf("-/.") == 0 {
		return 0
	}
	sign, order := dayFirstSign, DayFirst
	if second > first {
		sign, order = monthFirstSign, MonthFirst
	}
	if max(first, second) <= 12 || known&sign != 0 {
		return 0
	}
	m, ok := parseMoment(trimSpace(text), "")
	if _, exists := m.inOrder(order).days(); !ok || !exists {
		return 0
	}
	return sign
}

func (c *Column) fileSigns() Signs {
	if c.constant {
		return 0
	}
	return c.batch.Signs
}

// shownMark returns the decimal mark that some of the column's first values need
// and none rules out, or "". The file is read by that, whatever other files have.
func (c *Column) shownMark() Mark {
	switch own := c.own & (pointSign | commaSign); {
	case own == commaSign:
		return Comma
	case own == pointSign, own == 0 && c.own&weakPointSign != 0 && c.fileMark() == Point:
		return Point
	}
	return ""
}

// fileMark returns the decimal mark that the file shows in any column. A comma
// counts for more, since versions and codes have points in every region.
func (c *Column) fileMark() Mark {
	switch signs := c.fileSigns(); {
	case signs&commaSign != 0:
		return Comma
	case signs&(pointSign|weakPointSign) != 0:
		return Point
	}
	return ""
}

// doubtsOrder reports whether the file gives reason not to read m, which is a
// date either way round, in its column's order.
func (c *Column) doubtsOrder(m moment, order DateFormat) bool {
	switch {
	case c.Told.Dates.order() != "":
		return false
	case order == DayFirst:
		return c.fileSigns()&monthFirstSign != 0 && c.own&dayFirstSign == 0
	}
	// Hardly anyone who writes points puts the month first.
	return m.dotted || c.fileSigns()&dayFirstSign != 0 && c.own&monthFirstSign == 0
}

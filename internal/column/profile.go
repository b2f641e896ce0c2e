package column

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// A trait is something about a value that bears on its column's type. Profiles
// are stored with their traits by position, so new ones go at the end.
type trait int

const (
	isWord   trait = iota // fits no type but text
	isString              // the file itself says that it is text
	isBoolean
	isNested
	isBinary

	isNumber
	isDecorated
	isFractional // cannot be an Integer
	hasExponent
	defeatsFloat
	isFloat32
	isFloat64
	needsPoint
	needsComma
	suggestsPoint // reads with either mark, as 1.234 does, but a point is usual
	eitherMark

	isMoment
	isNumericMoment // a date by the user's pattern that is also a number: 20260131
	hasClock
	hasZone
	lacksZone
	needsDayFirst
	needsMonthFirst
	eitherOrder

	showsPoint // has the mark that its file shows, so other files have no bearing on it
	showsComma

	traitCount
)

// A Profile sums up the values of a column. It does not depend on their order,
// nor on how often they are added. The zero Profile has seen no value.
type Profile struct {
	// Examples has the least value with each trait, or "".
	Examples [traitCount]string `json:"examples"`
	// WithPoint and WithComma are the sizes of the numbers under each mark.
	WithPoint digits `json:"withPoint,omitzero"`
	WithComma digits `json:"withComma,omitzero"`
	// Room is the most whole digits that a file's own number type has.
	Room int      `json:"room,omitempty"`
	Told Notation `json:"told,omitzero"`
}

// Merge adds the values that other has seen.
func (p *Profile) Merge(other Profile) {
	for t, example := range other.Examples {
		if example != "" && (p.Examples[t] == "" || example < p.Examples[t]) {
			p.Examples[t] = example
		}
	}
	p.WithPoint, p.WithComma = p.WithPoint.atLeast(other.WithPoint), p.WithComma.atLeast(other.WithComma)
	p.Room = max(p.Room, other.Room)
	p.Told = Notation{max(p.Told.Dates, other.Told.Dates), max(p.Told.Mark, other.Told.Mark)}
}

// Add adds the values of c.
func (p *Profile) Add(c *Column) {
	o := observer{column: c}
	o.Told = c.Told
	o.declare(c.Declared)
	kind := c.Declared.Kind
	for _, cell := range c.Cells {
		text := trimSpace(c.batch.Bytes(cell))
		// A value that breaks its declared type is a misfit, not a reason for text.
		switch {
		case len(text) == 0:
		case kind == Unknown:
			o.value(text, cell.Class)
		case kind == Decimal || kind == Float:
			o.number(text, cell.Class)
		case kind.isMoment():
			o.moment(text)
		}
	}
	for t, example := range o.examples {
		o.Examples[t] = string(example)
	}
	p.Merge(o.Profile)
}

func (p *Profile) has(t trait) bool { return p.Examples[t] != "" }

// example returns a value with the first of these traits that was seen, or "".
func (p *Profile) example(traits ...trait) string {
	for _, t := range traits {
		if p.has(t) {
			return p.Examples[t]
		}
	}
	return ""
}

// An observer profiles one column of one batch, without copying its values.
type observer struct {
	Profile
	column   *Column
	examples [traitCount][]byte
}

// maxExample is the most bytes of a value that are kept or shown.
const maxExample = 60

func clip(text []byte) []byte {
	if len(text) <= maxExample {
		return text
	}
	end := maxExample
	for end > 1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func (o *observer) note(t trait, text []byte) {
	if text = clip(text); o.examples[t] == nil || bytes.Compare(text, o.examples[t]) < 0 {
		o.examples[t] = text
	}
}

func (o *observer) noteIf(holds bool, t trait, text []byte) {
	if holds {
		o.note(t, text)
	}
}

func (o *observer) declare(t Type) {
	if t.Kind == Unknown {
		return
	}
	name := []byte("a " + t.Kind.String() + " column")
	o.noteIf(t.Kind == Text, isString, name)
	o.noteIf(t.Kind == Boolean, isBoolean, name)
	o.noteIf(t.Kind == JSON, isNested, name)
	o.noteIf(t.Kind == Binary, isBinary, name)
	o.noteIf(t.Kind.isNumber(), isNumber, name)
	o.noteIf(t.Kind == Decimal, isFractional, name)
	o.noteIf(t.Kind == Float && t.bits() == 32, isFloat32, name)
	o.noteIf(t.Kind == Float && t.bits() == 64, isFloat64, name)
	o.noteIf(t.Kind.isMoment(), isMoment, name)
	o.noteIf(t.Kind.isMoment() && t.Kind != Date, hasClock, name)
	o.noteIf(t.Kind.isMoment() && t.Kind != TimestampTZ, lacksZone, name)
	o.noteIf(t.Kind == TimestampTZ, hasZone, name)
	if t.Kind.isExact() {
		o.Room, o.WithPoint.Scale, o.WithComma.Scale = t.wholeDigits(), t.Scale, t.Scale
	}
}

func (o *observer) value(text []byte, class Class) {
	if class == Nested {
		o.note(isNested, text)
		return
	}
	_, boolean := parseBoolean(text)
	switch {
	case class == Quoted:
		o.noteIf(!o.moment(text), isString, text)
	case boolean:
		o.note(isBoolean, text)
	case o.column.Told.Dates.isPattern() && o.numericMoment(text):
	case o.number(text, class), o.moment(text):
	default:
		o.note(isWord, text)
	}
}

func (o *observer) number(text []byte, class Class) bool {
	mark := o.column.Told.Mark
	if class == Literal {
		mark = Point
	}
	if shown := o.column.shownMark(); mark == "" && shown != "" {
		if n, ok := parseNumber(text, shown); ok && n.marked {
			mark = shown
			o.noteIf(shown == Point, showsPoint, text)
			o.noteIf(shown == Comma, showsComma, text)
		}
	}
	n, ok := parseNumber(text, mark)
	withComma := n
	if mark == "" && (!ok || n.marked) {
		t := o.column.markTrait(text)
		if t == isWord {
			return false
		}
		if o.note(t, text); t != needsPoint {
			withComma, ok = parseNumber(text, Comma)
		}
		if t == needsComma {
			n = withComma
		}
	}
	if !ok {
		return false
	}
	o.note(isNumber, text)
	if o.column.Declared.Kind == Float {
		return true // only its mark was in question
	}
	o.noteIf(n.decorated && class != Literal && o.column.Declared.Kind == Unknown, isDecorated, text)
	o.noteIf(n.exponent, hasExponent, text)
	o.noteIf(!n.survivesFloat(), defeatsFloat, text)
	o.measure(n, withComma, text)
	return true
}

func (o *observer) measure(withPoint, withComma number, text []byte) {
	o.WithPoint, o.WithComma = o.WithPoint.atLeast(withPoint.size()), o.WithComma.atLeast(withComma.size())
	if withPoint.size().Whole > shortPrecision {
		value, ok := withPoint.scaled(MaxPrecision, 0)
		_, short := value.int64()
		o.noteIf(!ok || !short, isFractional, text)
	}
}

// numericMoment notes a value such as 20260131 under the pattern YYYYMMDD. It is
// a date only if the rest of its column are dates too.
func (o *observer) numericMoment(text []byte) bool {
	n, ok := parseNumber(text, Point)
	if !ok || n.decorated || n.marked {
		return false
	}
	m, ok := parseMoment(text, o.column.Told.Dates)
	if _, exists := m.days(); !ok || !exists {
		return false
	}
	o.note(isNumericMoment, text)
	o.note(lacksZone, text)
	o.noteIf(m.clock, hasClock, text)
	o.measure(n, n, text)
	return true
}

func (o *observer) moment(text []byte) bool {
	m, ok := parseMoment(text, o.column.Told.Dates)
	if !ok || m.tooFine {
		return false
	}
	order := o.column.Told.Dates.order()
	_, fits := m.inOrder(order).days()
	if m.unordered && order == "" {
		_, swappedFits := m.inOrder(MonthFirst).days()
		o.noteIf(fits && swappedFits, eitherOrder, text)
		o.noteIf(fits && !swappedFits, needsDayFirst, text)
		o.noteIf(!fits && swappedFits, needsMonthFirst, text)
		fits = fits || swappedFits
	}
	if fits && o.column.Declared.Kind == Unknown {
		o.note(isMoment, text)
		o.noteIf(m.clock, hasClock, text)
		o.noteIf(m.zoned, hasZone, text)
		o.noteIf(!m.zoned, lacksZone, text)
	}
	return fits
}

// Guess returns the kind that one value looks like, whatever its notation:
// Boolean, Decimal for any number, Date for any date or time, or Text.
func Guess(value []byte) Kind {
	text := trimSpace(value)
	_, boolean := parseBoolean(text)
	_, withPoint := parseNumber(text, Point)
	_, withComma := parseNumber(text, Comma)
	_, dated := parseMoment(text, "")
	switch {
	case len(text) == 0:
		return Unknown
	case boolean:
		return Boolean
	case withPoint || withComma:
		return Decimal
	case dated:
		return Date
	}
	return Text
}

func parseBoolean(text []byte) (value, ok bool) {
	switch len(text) {
	case len("true"):
		return true, string(text) == "true" || strings.EqualFold(string(text), "true")
	case len("false"):
		return false, string(text) == "false" || strings.EqualFold(string(text), "false")
	}
	return false, false
}

func trimSpace(text []byte) []byte {
	if n := len(text); n > 0 && text[0]-'!' < '~'-'!' && text[n-1]-'!' < '~'-'!' {
		return text
	}
	return bytes.TrimSpace(text)
}

package column

import (
	"bytes"
	"unicode/utf8"
)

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
	if t.Kind.IsExact() {
		o.Room, o.WithPoint.Scale, o.WithComma.Scale = t.WholeDigits(), t.Scale, t.Scale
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
		if !o.moment(text) {
			o.note(isString, text)
			o.quotedNumber(o.withoutUnit(text))
		}
	case boolean:
		o.note(isBoolean, text)
	case o.column.Told.Dates.isPattern() && o.numericMoment(text):
	case o.number(text, class), o.moment(text):
	default:
		number := o.withoutUnit(text)
		if len(number) < len(text) && o.number(number, class) {
			o.note(hasUnit, text)
		} else {
			o.note(isWord, text)
		}
	}
}

// withoutUnit notes a currency or percent sign, and returns the rest.
func (o *observer) withoutUnit(text []byte) []byte {
	number, unit := cutUnit(text)
	if len(unit) > 0 && string(unit) != o.Unit {
		o.Unit = leastUnit(o.Unit, string(unit))
	}
	return number
}

// quotedNumber notes the decimal mark of a string, which a chosen type may yet make a number.
func (o *observer) quotedNumber(text []byte) {
	if point, comma := marksIn(text); (point || comma) && o.column.Told.Mark == "" {
		t := o.column.markTrait(text)
		o.noteIf(t != isWord, t, text)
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

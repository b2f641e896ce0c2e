package column

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Convert fills out with the column's values as the target's type. It returns
// the rows that do not fit, in order, and leaves them null. [Batch.Misfit] says
// what is wrong with each.
func (c *Column) Convert(to Target, out *Vector) (misfits []int) {
	v := newConverter(c, to, out)
	if c.Typed != nil && v.refusal == fits && v.takesAsItIs(c.Typed) {
		out.copyFrom(c.Typed, to.Type)
		return nil
	}
	out.Reset(to.Type, c.Len())
	if kind := to.Type.Kind; kind == Text || kind == JSON {
		out.Bytes = slices.Grow(out.Bytes, c.TextSize()) // cheaper than growing by steps
	}
	for row := 0; ; row++ {
		if row = v.convertUsual(row); row == c.Len() {
			return misfits
		}
		if v.convert(row) != fits {
			out.SetNull(row)
			misfits = append(misfits, row)
		}
		if len(out.Offsets) > 0 {
			out.Offsets[row+1] = uint32(len(out.Bytes))
		}
	}
}

// TextSize returns how many bytes of text the column's values have.
func (c *Column) TextSize() (size int) {
	if c.Typed != nil {
		return len(c.Typed.Bytes)
	}
	for _, cell := range c.Cells {
		size += int(cell.End - cell.Start)
	}
	return size
}

// A converter holds the rules for converting one column to one target.
type converter struct {
	Target
	column *Column
	out    *Vector
	// refusal applies to every value, if the types alone rule them out.
	refusal cause
	// presuming says that only numbers which suggest a point may have a mark.
	presuming bool
	// doubting says that the mark is other files', and may not be this one's.
	doubting bool
	scratch  []byte
}

func newConverter(c *Column, to Target, out *Vector) *converter {
	v := &converter{Target: to, column: c, out: out}
	v.Notation = c.Told.or(to.Notation)
	if v.Notation.Mark == presumedPoint {
		v.Notation.Mark, v.presuming = Point, to.Origin == Open
	}
	if c.Told.Mark == "" {
		v.Notation.Mark = c.markUnder(v.Notation.Mark)
		v.doubting = c.mayDoubt(v.Notation.Mark)
	}
	if to.Type.Kind == Unknown || to.Origin == Open && !to.Type.covers(c.Declared) {
		v.refusal = wrongKind
	}
	return v
}

// covers reports whether an inferred type t stays as it is when it meets a
// column that declares its own type.
func (t Type) covers(declared Type) bool {
	switch {
	case declared.Kind == Unknown || t.Kind == Text:
		return true
	case t.Kind == Float:
		return declared.Kind == Float && declared.bits() <= t.bits() || declared.Kind.IsExact() && t.bits() == 64
	case t.Kind == Decimal:
		return declared.Kind.IsExact() && declared.Scale <= t.Scale &&
			(t.Precision == MaxPrecision || declared.WholeDigits() <= t.WholeDigits())
	}
	return t.Kind == declared.Kind || t.Kind == Timestamp && declared.Kind == Date
}

// takesAsItIs reports whether typed values need neither checks nor changes.
func (v *converter) takesAsItIs(from *Vector) bool {
	t := v.Type
	if t.Kind != from.Type.Kind || v.Required && from.HasNulls {
		return false
	}
	switch t.Kind {
	case Integer:
		return t.bits() == 64 && !t.Unsigned
	case Decimal:
		return t.Scale == from.Type.Scale && t.Precision >= from.Type.Precision
	case Float:
		return t.bits() == from.Type.bits()
	}
	return true
}

func (v *converter) markFor(class Class) Mark {
	if class == Literal {
		return Point
	}
	return v.Notation.Mark
}

// bounds returns the range of an Integer, within what a Vector holds.
func (t Type) bounds() (low, high int64) {
	if t.Unsigned {
		return 0, int64(uint64(1)<<min(t.bits(), 63) - 1)
	}
	low = -1 << (t.bits() - 1)
	return low, ^low
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// convert is the plain path, which takes any value.
func (v *converter) convert(row int) cause {
	text, class := v.column.at(row, v.scratch[:0])
	if v.column.Typed != nil && class != Null {
		v.scratch = text
	}
	kind := v.Type.Kind
	keepsSpace := kind == Text || kind == Binary || kind == JSON && class == Quoted && v.Origin != Open
	if !keepsSpace {
		text = trimSpace(text)
	}
	switch {
	case class == Null || len(text) == 0 && !keepsSpace:
		v.out.SetNull(row)
		return causeIf(v.Required, missing)
	case v.refusal != fits:
		return v.refusal
	case kind.isMoment():
		return v.toMoment(row, text)
	case kind == Text || kind == JSON || kind == Binary:
		return v.toBytes(row, text, class)
	case class == Quoted && v.Origin == Open:
		return wrongKind
	case kind == Boolean:
		return v.toBoolean(row, text)
	}
	return v.toNumber(row, text, class)
}

func (v *converter) toBytes(row int, text []byte, class Class) cause {
	switch typed := v.column.Typed; {
	case v.Type.Kind == Binary && typed != nil && typed.Type.Kind == Binary:
		text = typed.Text(row)
	case v.Origin == Open && v.column.Declared.Kind != v.Type.Kind && (v.Type.Kind == Binary || v.Type.Kind == JSON && class != Nested):
		return wrongKind
	case v.Type.Kind == Binary:
	case v.NoNUL && (bytes.IndexByte(text, 0) >= 0):
		return holdsNUL
	case v.Type.Kind == JSON && class == Quoted:
		text, _ = json.Marshal(string(text)) // a string always encodes
	case v.Type.Kind == JSON && class != Nested && !json.Valid(text):
		return wrongKind
	case v.Type.Length > 0 && utf8.RuneCount(text) > v.Type.Length:
		return tooLarge
	}
	v.out.Bytes = append(v.out.Bytes, text...)
	return fits
}

func (v *converter) toBoolean(row int, text []byte) cause {
	value, ok := parseBoolean(text)
	if !ok && (v.Origin >= Given || v.column.Declared.Kind == Boolean) && len(text) <= len("yes") {
		switch strings.ToLower(string(text)) {
		case "t", "y", "yes", "on", "1":
			value, ok = true, true
		case "f", "n", "no", "off", "0":
			value, ok = false, true
		}
	}
	v.out.Ints[row] = oneIf(value && ok)
	return causeIf(!ok, wrongKind)
}

func (v *converter) toNumber(row int, text []byte, class Class) cause {
	mark := v.markFor(class)
	n, ok := parseNumber(text, mark)
	if !ok {
		if number, unit := cutUnit(text); len(unit) > 0 {
			return v.toAmount(row, number, unit, class)
		}
	}
	switch {
	case !ok:
		return v.notANumber(row, text, class)
	case n.marked && (mark == "" || v.presuming && class != Literal && v.column.markTrait(text) != suggestsPoint):
		return unknownMark
	case n.marked && v.doubting && class != Literal && v.column.doubts(text):
		return unknownMark
	case n.decorated && class != Literal && !v.isDeclared():
		return decorated
	case v.Type.Kind == Float:
		return v.toFloat(row, n)
	case v.Origin == Open && n.scale > v.Type.Scale:
		return tooPrecise
	}
	precision := v.Type.Precision
	if v.Type.Kind == Integer {
		precision = MaxPrecision
	}
	value, ok := n.scaled(precision, v.Type.Scale)
	if !ok {
		return causeIf(n.size().Whole+v.Type.Scale > precision, tooLarge).or(tooPrecise)
	}
	if v.Type.Kind == Decimal {
		v.out.Decimals[row] = value
		return fits
	}
	low, high := v.Type.bounds()
	integer, ok := value.int64()
	if !ok || integer < low || integer > high {
		return tooLarge
	}
	v.out.Ints[row] = integer
	return fits
}

// isDeclared reports whether the user or the file has said that the column holds numbers.
func (v *converter) isDeclared() bool {
	return v.Origin == Chosen || v.column.Declared.Kind.isNumber()
}

// toAmount converts a number that was written with a currency or percent sign.
func (v *converter) toAmount(row int, number, unit []byte, class Class) cause {
	switch {
	case !v.isDeclared():
		return decorated
	case string(unit) != v.Notation.Unit:
		return otherUnit
	}
	return v.toNumber(row, number, class)
}

func (v *converter) notANumber(row int, text []byte, class Class) cause {
	if v.Type.Kind == Float && (v.Origin != Open || class == Literal) && !bytes.ContainsAny(text, "0123456789") {
		// NaN and the infinities
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			v.out.Floats[row] = f
			return fits
		}
	}
	other := Comma
	if v.Notation.Mark == Comma {
		other = Point
	}
	if _, ok := parseNumber(text, other); ok {
		return causeIf(v.Notation.Mark == "", unknownMark).or(otherMark)
	}
	return wrongKind
}

func (v *converter) toFloat(row int, n number) cause {
	f, ok := n.float(v.Type.bits())
	switch {
	case !ok:
		return tooLarge
	case v.Origin < Given && v.column.Declared.Kind != Float && (v.Type.bits() < 64 && n.length > 0 || !n.survivesFloat()):
		return tooPrecise
	}
	v.out.Floats[row] = f
	return fits
}

func (v *converter) toMoment(row int, text []byte) cause {
	willing := v.Origin >= Given || v.column.Typed == nil && v.column.Declared.Kind.isMoment()
	m, ok := parseMoment(text, v.Notation.Dates)
	if !ok && willing {
		if m, ok = parseMoment(text, "%Y%m%d"); !ok {
			m, ok = parseMoment(text, "%Y%m%d%H%M%S")
		}
	}
	if !ok {
		return wrongKind
	}
	order := v.Notation.Dates.order()
	days, exists := m.inOrder(order).days()
	if m.unordered && (order == "" || !exists) {
		_, asDayFirst := m.days()
		_, asMonthFirst := m.inOrder(MonthFirst).days()
		if asDayFirst || asMonthFirst {
			return causeIf(order == "", unknownOrder).or(otherOrder)
		}
	}
	switch {
	case !exists:
		return wrongKind
	case m.unordered && max(m.day, m.month) <= 12 && v.column.doubtsOrder(m, order):
		return doubtfulOrder
	case m.tooFine && v.Origin != Chosen:
		return tooPrecise
	case v.Type.Kind == Date:
		if m.clock && v.Origin == Open || m.micros != 0 || m.zoned && !willing {
			return tooPrecise
		}
		v.out.Ints[row] = days
	case m.zoned != (v.Type.Kind == TimestampTZ) && !willing:
		return otherZone
	default:
		v.out.Ints[row] = days*microsPerDay + m.micros
	}
	return fits
}

package column

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/shell"
)

// notation returns as much of the notation as the values settle.
func (p *Profile) notation() Notation {
	n := Notation{Mark: p.mark()}
	switch {
	case p.has(needsDayFirst) && p.has(needsMonthFirst):
	case p.has(needsDayFirst):
		n.Dates = DayFirst
	case p.has(needsMonthFirst):
		n.Dates = MonthFirst
	}
	return n.or(p.Told)
}

func (p *Profile) size(mark Mark) digits {
	if mark == Comma {
		return p.WithComma
	}
	return p.WithPoint
}

// infer returns the narrowest type that holds every value. If that is text only
// because of some of them, it also says which and why.
func (p *Profile) infer() (t Type, why string) {
	text := Type{Kind: Text}
	var families []string // an example of each
	for _, family := range [][]trait{{isWord, isString}, {isNested}, {isBinary}, {isBoolean}, {isMoment}, {isNumber}} {
		if example := p.example(family...); example != "" {
			families = append(families, example)
		}
	}
	if p.has(isNumericMoment) && !p.has(isMoment) && !p.has(isNumber) {
		families = append(families, p.Examples[isNumericMoment])
	}
	switch quoted := p.Examples[isString]; {
	case len(families) == 0:
		return Type{}, ""
	case !p.has(isWord) && Guess([]byte(quoted)) == Decimal:
		return text, fmt.Sprintf("the file has %q in quotes", quoted)
	case len(families) > 1 && p.has(isWord):
		return text, fmt.Sprintf("%q is unlike %q; if it stands for no value, pass --null %s", families[0], families[1], shell.Word(families[0]))
	case len(families) > 1:
		return text, fmt.Sprintf("%q is unlike %q", families[0], families[1])
	case p.has(isNumber):
		return p.inferNumber()
	case p.has(isMoment), p.has(isNumericMoment):
		return p.inferMoment()
	case p.has(isBoolean):
		return Type{Kind: Boolean}, ""
	case p.has(isNested):
		return Type{Kind: JSON}, ""
	case p.has(isBinary):
		return Type{Kind: Binary}, ""
	}
	return text, nearMiss(families[0])
}

func (p *Profile) inferNumber() (t Type, why string) {
	text := Type{Kind: Text}
	size := p.size(p.notation().Mark)
	tooLong := size.Whole+size.Scale > MaxPrecision
	point, comma, clash := p.markClash()
	switch declaredFloat := p.has(isFloat32) || p.has(isFloat64); {
	case p.has(isDecorated):
		return text, fmt.Sprintf("%q would lose its spelling as a number", p.Examples[isDecorated])
	case clash:
		return text, fmt.Sprintf("%q has a decimal point but %q a decimal comma", point, comma)
	case p.has(isFloat32) && !p.has(isFloat64) && size == digits{} && p.Room == 0:
		return Type{Kind: Float, Bits: 32}, ""
	case (declaredFloat || tooLong && p.has(hasExponent)) && !p.has(defeatsFloat):
		return Type{Kind: Float}, ""
	case declaredFloat || tooLong:
		return text, fmt.Sprintf("no type of number holds %q and the other values exactly", p.example(defeatsFloat, isNumber))
	case size.Scale == 0 && !p.has(isFractional):
		return Type{Kind: Integer}, ""
	}
	return decimalFor(size.atLeast(digits{Whole: p.Room})), ""
}

func (p *Profile) inferMoment() (t Type, why string) {
	switch {
	case p.has(needsDayFirst) && p.has(needsMonthFirst):
		return Type{Kind: Text}, fmt.Sprintf("%q has the day first but %q the month", p.Examples[needsDayFirst], p.Examples[needsMonthFirst])
	case p.has(hasZone) && p.has(lacksZone):
		return Type{Kind: Text}, fmt.Sprintf("%q has a time zone but %q has none", p.Examples[hasZone], p.Examples[lacksZone])
	case p.has(hasZone):
		return Type{Kind: TimestampTZ}, ""
	case p.has(hasClock):
		return Type{Kind: Timestamp}, ""
	}
	return Type{Kind: Date}, ""
}

// widen returns an exact type that holds both t and p's numbers, or else t.
func (p *Profile) widen(t Type, mark Mark) Type {
	size := p.size(mark)
	switch {
	case t.Kind == Integer && size.Scale == 0 && !p.has(isFractional):
		if t.bits() < 64 || t.Unsigned {
			return Type{Kind: Integer}
		}
		return t
	case t.Kind == Decimal && size.Scale <= t.Scale && max(size.Whole, p.Room) <= t.WholeDigits():
		return t
	}
	size.Scale = max(size.Scale, t.Scale)
	// A decimal that already has every digit trades whole ones for places, but
	// keeps as many as any integer needs.
	if max(size.Whole, min(t.WholeDigits(), integerDigits))+size.Scale > MaxPrecision {
		return t
	}
	size.Whole = max(size.Whole, p.Room, t.WholeDigits())
	return decimalFor(size)
}

// WhyText names the value that kept a column text, for a run's summary. It
// returns no text for a column of another type, or one that is plainly text.
func (p Profile) WhyText(name string) remedy.Message {
	if _, why := p.infer(); why != "" {
		return remedy.Sprintf("column %q is text because %s (%v overrides)", name, why, remedy.Set("type", name+"=TYPE"))
	}
	return remedy.Message{}
}

// nearMiss explains text that a person would take for a date or a number.
func nearMiss(example string) string {
	for _, miss := range [...]struct{ pattern, why string }{
		{`^\d\d?[-/](\d\d?|[A-Za-z]{3})[-/]\d\d( |$)|^\d\d\.\d\d\.\d\d( |$)`, "has a two-digit year; pass a pattern such as --date-format DD/MM/YY"},
		{`^\d{4}-\d\d-\d\d[T ][\d:]+\.\d{7}`, "is finer than a microsecond"},
		{`^-?\p{Sc} ?-?\d[\d.,]*$|^-?\d[\d.,]*( ?[%\p{Sc}]| [A-Za-z]{1,3})$`, "has a unit"},
	} {
		if strings.ContainsAny(example[:min(len(example), 5)], "0123456789") && regexp.MustCompile(miss.pattern).MatchString(example) {
			return fmt.Sprintf("%q %s", example, miss.why)
		}
	}
	return ""
}

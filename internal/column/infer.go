package column

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/sluice/internal/remedy"
)

// notation returns as much of the notation as the values decide.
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
func (p *Profile) infer() (t Type, why reason) {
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
		return Type{}, reason{}
	case !p.has(isWord) && Guess([]byte(quoted)) == Decimal:
		return text, because("the file has %q in quotes", quoted).but(Type{Kind: Decimal, Precision: MaxPrecision, Scale: defaultScale})
	case len(families) > 1 && p.has(isWord):
		return text, reason{cause: fmt.Sprintf("%q is unlike %q", families[0], families[1]), helps: remedy.Set("null", families[0])}
	case len(families) > 1:
		return text, because("%q is unlike %q", families[0], families[1])
	case p.has(isNumber):
		return p.inferNumber()
	case p.has(isMoment), p.has(isNumericMoment):
		return p.inferMoment()
	case p.has(isBoolean):
		return Type{Kind: Boolean}, reason{}
	case p.has(isNested):
		return Type{Kind: JSON}, reason{}
	case p.has(isBinary):
		return Type{Kind: Binary}, reason{}
	}
	return text, nearMiss(families[0])
}

func (p *Profile) inferNumber() (t Type, why reason) {
	text := Type{Kind: Text}
	size := p.size(p.notation().Mark)
	tooLong := size.Whole+size.Scale > MaxPrecision
	var exact Type
	switch {
	case tooLong:
	case size.Scale == 0 && !p.has(isFractional):
		exact = Type{Kind: Integer}
	default:
		exact = decimalFor(size.atLeast(digits{Whole: p.Room}))
	}
	point, comma, clash := p.markClash()
	switch declaredFloat := p.has(isFloat32) || p.has(isFloat64); {
	case clash:
		return text, because("%q has a decimal point but %q a decimal comma", point, comma)
	case p.has(hasUnit):
		return text, because("%q has a unit", p.Examples[hasUnit]).but(exact)
	case p.has(isDecorated):
		return text, because("%q would lose its spelling as a number", p.Examples[isDecorated]).but(exact)
	case p.has(isFloat32) && !p.has(isFloat64) && size == digits{} && p.Room == 0:
		return Type{Kind: Float, Bits: 32}, reason{}
	case (declaredFloat || tooLong && p.has(hasExponent)) && !p.has(defeatsFloat):
		return Type{Kind: Float}, reason{}
	case declaredFloat || tooLong:
		return text, because("no type of number holds %q and the other values exactly", p.example(defeatsFloat, isNumber)).but(Type{Kind: Float})
	}
	return exact, reason{}
}

func (p *Profile) inferMoment() (t Type, why reason) {
	switch {
	case p.has(needsDayFirst) && p.has(needsMonthFirst):
		return Type{Kind: Text}, because("%q has the day first but %q the month", p.Examples[needsDayFirst], p.Examples[needsMonthFirst])
	case p.has(hasZone) && p.has(lacksZone):
		return Type{Kind: Text}, because("%q has a time zone but %q has none", p.Examples[hasZone], p.Examples[lacksZone]).but(Type{Kind: TimestampTZ})
	case p.has(hasZone):
		return Type{Kind: TimestampTZ}, reason{}
	case p.has(hasClock):
		return Type{Kind: Timestamp}, reason{}
	}
	return Type{Kind: Date}, reason{}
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

// A reason says which value keeps a column text, and what would give it a type.
type reason struct {
	cause string
	// fits is a type that takes the values when it is chosen, and helps is another remedy.
	fits  Type
	helps remedy.Remedy
}

func because(format string, args ...any) reason { return reason{cause: fmt.Sprintf(format, args...)} }

func (r reason) but(t Type) reason {
	r.fits = t
	return r
}

// WhyText names the value that kept a column text, for a run's summary. It
// returns no text for a column of another type, or one that is plainly text.
func (p Profile) WhyText(name string) remedy.Message {
	_, why := p.infer()
	if why.cause == "" {
		return remedy.Message{}
	}
	if why.fits.Kind != Unknown {
		why.helps = remedy.Set("type", name+"="+why.fits.String())
	}
	// A column that is text stays so, whatever later runs are told.
	switch text := remedy.Sprintf("column %q is text because %s", name, why.cause); why.helps.Option {
	case "":
		return text
	case "null":
		return remedy.Sprintf("%v; if it stands for no value, load a new table with %v", text, why.helps)
	default:
		return remedy.Sprintf("%v; to convert it, load a new table with %v", text, why.helps)
	}
}

// nearMiss explains text that a person would take for a date or a number.
func nearMiss(example string) reason {
	if !strings.ContainsAny(example[:min(len(example), 5)], "0123456789") {
		return reason{}
	}
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(example) }
	switch {
	case matches(`^\d\d?[-/](\d\d?|[A-Za-z]{3})[-/]\d\d( |$)|^\d\d\.\d\d\.\d\d( |$)`):
		pattern := shortYearPattern(example)
		return reason{cause: fmt.Sprintf("%q has a two-digit year, and may or may not be %s", example, pattern), helps: remedy.Set("dateFormat", pattern)}
	case matches(`^\d{4}-\d\d-\d\d[T ][\d:]+\.\d{7}\d*$`):
		return because("%q is finer than a microsecond", example).but(Type{Kind: Timestamp})
	case matches(`^\d{4}-\d\d-\d\d[T ][\d:]+\.\d{7}`):
		return because("%q is finer than a microsecond", example).but(Type{Kind: TimestampTZ})
	case matches(`^-?\d[\d.,]* [A-Za-z]{1,3}$`):
		return because("%q has a unit", example)
	}
	return reason{}
}

// shortYearPattern returns a pattern that reads a date such as 31/01/26.
func shortYearPattern(date string) string {
	at := strings.IndexAny(date, "-/.")
	between, second := date[at:at+1], date[at+1:at+3]
	parts := []string{"DD", "MM", "YY"}
	switch {
	case !isDigit(second[0]):
		parts[1] = "MON"
	case isDigit(second[1]) && second > "12":
		parts[0], parts[1] = "MM", "DD"
	}
	return strings.Join(parts, between)
}

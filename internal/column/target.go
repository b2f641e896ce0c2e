package column

import (
	"cmp"
	"fmt"

	"example.com/sluice/internal/remedy"
)

// An Origin says where a target's type came from, and so how values may bend to it.
type Origin uint8

// The origins of a type, from the strictest to the most willing.
const (
	// Open is a type that this run is still inferring. It takes only the values
	// that would not change it, so the outcome does not depend on their order.
	Open Origin = iota
	// Final was inferred by an earlier run. It takes what it can hold exactly.
	Final
	// Given is from a table that the user made. It also takes yes and no as
	// booleans, and treats times without a zone as UTC.
	Given
	// Chosen is from --type. It also takes 007 and $7 as numbers.
	Chosen
)

// A Target is what a column is converted to.
type Target struct {
	Type     Type     `json:"type"`
	Notation Notation `json:"notation,omitzero"`
	Origin   Origin   `json:"origin,omitempty"`
	// Required refuses null, and NoNUL refuses text with a zero byte.
	Required bool `json:"required,omitempty"`
	NoNUL    bool `json:"noNUL,omitempty"`
}

// An Ambiguity is a column that can be read in two ways. More values may decide it.
type Ambiguity struct {
	Column, Value string
	// ofOrder says that the doubt is over day and month, not the decimal mark.
	ofOrder bool
}

// The remedies for a notation that is in doubt.
var (
	tryDayFirst   = remedy.Remedy{Option: "dateFormat", Value: string(DayFirst)}
	tryMonthFirst = remedy.Remedy{Option: "dateFormat", Value: string(MonthFirst)}
	tryPoint      = remedy.Remedy{Option: "decimalMark", Value: string(Point)}
	tryComma      = remedy.Remedy{Option: "decimalMark", Value: string(Comma)}
)

// Remedies implements [remedy.Carrier].
func (a *Ambiguity) Remedies() []remedy.Remedy { return a.problem().Remedies }

func (a *Ambiguity) Error() string {
	return fmt.Sprintf("column %q: %s", a.Column, a.problem())
}

func (a *Ambiguity) problem() remedy.Message {
	if a.ofOrder {
		return remedy.Sprintf("%q may have the day or the month first; pass %v or %v", a.Value, tryDayFirst, tryMonthFirst)
	}
	return remedy.Sprintf("%q may have a decimal mark or a thousands separator; pass %v or %v", a.Value, tryPoint, tryComma)
}

// Adapt returns the target for a column with the values of p. An Open target
// takes its type and notation from p alone. A Final number may widen, though
// never to a float. Any target gains the notation that it lacked.
//
// With an [*Ambiguity], the target's notation is still unknown.
func (t Target) Adapt(name string, p Profile) (Target, error) {
	seen := p.notation()
	if t.Origin == Open {
		t.Type, _ = p.infer()
		t.Notation = Notation{Unit: t.Notation.Unit}
	}
	switch kind := t.Type.Kind; {
	case kind.isNumber():
		if p.contradicts(t.Notation.Mark) {
			t.Notation.Mark = ByFile
		}
		t.Notation.Mark = cmp.Or(t.Notation.Mark, seen.Mark)
		// An amount that no type was declared for is refused, so its unit is not the column's.
		if t.Origin == Chosen || !p.has(hasUnit) && !p.has(isString) {
			t.Notation.Unit = cmp.Or(t.Notation.Unit, p.Unit)
		}
		if t.Origin == Final && kind.IsExact() {
			t.Type = p.widen(t.Type, t.Notation.Mark)
		}
		if t.Notation.Mark == "" && p.has(eitherMark) {
			return t, &Ambiguity{Column: name, Value: p.Examples[eitherMark]}
		}
	case kind.isMoment():
		t.Notation.Dates = cmp.Or(t.Notation.Dates, seen.Dates)
		if t.Notation.Dates.order() == "" && p.has(eitherOrder) {
			return t, &Ambiguity{Column: name, Value: p.Examples[eitherOrder], ofOrder: true}
		}
	}
	return t, nil
}

package column

import (
	"cmp"
	"fmt"
)

// An Origin says where a target's type came from, and so how values may bend to it.
type Origin uint8

// The origins of a type, from the strictest to the most willing.
const (
	// Open is a type that this run is still inferring. It takes only the values
	// that would not change it, so the outcome does not depend on their order.
	Open Origin = iota
	// Settled was inferred by an earlier run. It takes what it can hold exactly.
	Settled
	// Given is from a table that the user made. It also takes yes and no as
	// booleans, and treats times without a zone as UTC.
	Given
	// Chosen is from --type. It also takes 007 as a number.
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

// An Ambiguity is a column that can be read in two ways. More values may settle it.
type Ambiguity struct {
	Column, Value string
	// Flag is the option that settles it.
	Flag string
}

const (
	dateFormatFlag  = "--date-format"
	decimalMarkFlag = "--decimal-mark"
)

func (a *Ambiguity) Error() string {
	return fmt.Sprintf("column %q: %s", a.Column, a.problem())
}

func (a *Ambiguity) problem() string {
	if a.Flag == dateFormatFlag {
		return fmt.Sprintf("%q may have the day or the month first; pass --date-format dmy or --date-format mdy", a.Value)
	}
	return fmt.Sprintf("%q may have a decimal mark or a thousands separator; pass --decimal-mark point or --decimal-mark comma", a.Value)
}

// Adapt returns the target for a column with the values of p. An Open target
// takes its type and notation from p alone. A Settled number may widen, though
// never to a float. Any target gains the notation that it lacked.
//
// With an [*Ambiguity], the target's notation is still unsettled.
func (t Target) Adapt(name string, p Profile) (Target, error) {
	seen := p.notation()
	if t.Origin == Open {
		t.Type, _ = p.infer()
		t.Notation = Notation{}
	}
	switch kind := t.Type.Kind; {
	case kind.isNumber():
		if p.contradicts(t.Notation.Mark) {
			t.Notation.Mark = ByFile
		}
		t.Notation.Mark = cmp.Or(t.Notation.Mark, seen.Mark)
		if t.Origin == Settled && kind.IsExact() {
			t.Type = p.widen(t.Type, t.Notation.Mark)
		}
		if t.Notation.Mark == "" && p.has(eitherMark) {
			return t, &Ambiguity{name, p.Examples[eitherMark], decimalMarkFlag}
		}
	case kind.isMoment():
		t.Notation.Dates = cmp.Or(t.Notation.Dates, seen.Dates)
		if t.Notation.Dates.order() == "" && p.has(eitherOrder) {
			return t, &Ambiguity{name, p.Examples[eitherOrder], dateFormatFlag}
		}
	}
	return t, nil
}

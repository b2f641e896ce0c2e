package column

import "example.com/sluice/internal/remedy"

// A cause says why a value does not fit a target.
type cause uint8

const (
	fits cause = iota
	missing
	wrongKind
	decorated
	tooLarge
	tooPrecise
	holdsNUL
	unknownMark
	otherMark
	unknownOrder
	doubtfulOrder
	otherOrder
	otherZone
	otherUnit
)

func causeIf(holds bool, f cause) cause {
	if holds {
		return f
	}
	return fits
}

func (f cause) or(other cause) cause {
	if f == fits {
		return other
	}
	return f
}

// Misfit explains why a row of the column at index i did not fit the target.
func (b *Batch) Misfit(i, row int, to Target) *BadRow {
	c := &b.Columns[i]
	// The value is tried again in a column of its own.
	text, class := c.at(row, nil)
	alone := Batch{Signs: b.Signs}
	single := *c
	single.batch, single.Typed, single.Cells = &alone, nil, []Cell{alone.Append(text, class)}
	var out Vector
	out.Reset(to.Type, 1)
	v := newConverter(&single, to, &out)
	problem := v.explain(v.convert(0).or(wrongKind), string(clip(text)))
	return &BadRow{Member: b.Member, Line: b.Lines[row], Column: c.Name, Problem: problem.Text, Named: problem.Remedies, Raw: b.Raw(row)}
}

func (v *converter) explain(f cause, value string) remedy.Message {
	retype := func(t Type) remedy.Remedy { return remedy.Set("type", v.column.Name+"="+t.String()) }
	// The type of a column in a table that the user made is theirs to change.
	asText := remedy.Sprintf("make the column text with %v", retype(Type{Kind: Text}))
	if v.Origin == Given {
		asText = remedy.Sprintf("make the column text")
	}
	switch f {
	case missing:
		return remedy.Sprintf("it is empty, but the table requires a value; correct the file or allow null in the column")
	case decorated:
		return remedy.Sprintf("%q would lose its spelling as %s; %v, or pass %v to keep only its value", value, v.Type, asText, retype(v.Type))
	case otherUnit:
		return remedy.Sprintf("%q has another unit: the column's other values are in %s; correct the file, or %v", value, v.Notation.Unit, asText)
	case tooLarge:
		return remedy.Sprintf("%q is too large for %s; correct the file or widen the column", value, v.Type)
	case tooPrecise:
		return remedy.Sprintf("%q cannot be kept exactly as %s; correct the file or give the column a finer type", value, v.Type)
	case holdsNUL:
		return remedy.Sprintf("%q has a NUL character, which this database cannot store; remove it from the file", value)
	case unknownMark:
		return remedy.Sprintf("the file's values do not show the decimal mark of %q; load it with %v or %v", value, tryPoint, tryComma)
	case otherMark:
		other := tryComma
		if v.Notation.Mark == Comma {
			other = tryPoint
		}
		return remedy.Sprintf("%q does not fit the column's decimal %s; if this file differs, load it with %v", value, v.Notation.Mark, other)
	case unknownOrder:
		return remedy.Sprintf("%q is in a column whose values do not show the order of day and month; pass %v or %v", value, tryDayFirst, tryMonthFirst)
	case doubtfulOrder:
		return remedy.Sprintf("%q may not be in the column's order, %s, going by how this file writes dates; load it with %v or %v", value, v.Notation.Dates.order(), tryDayFirst, tryMonthFirst)
	case otherOrder:
		other := tryMonthFirst
		if v.Notation.Dates.order() == MonthFirst {
			other = tryDayFirst
		}
		return remedy.Sprintf("%q is no date in the column's order, %s; if this file differs, load it with %v", value, v.Notation.Dates.order(), other)
	case otherZone:
		return remedy.Sprintf("%q and the column differ in having a time zone; pass %v to treat times without one as UTC", value, retype(v.Type))
	}
	advice := remedy.Sprintf("correct the file, or %v", asText)
	if !v.Required {
		advice = remedy.Sprintf("correct the file, %v, or pass %v if it stands for no value", asText, remedy.Set("null", value))
	}
	if v.Type.Kind.isMoment() {
		advice = remedy.Sprintf("give its pattern with %v, %v", remedy.Option("dateFormat"), advice)
	}
	return remedy.Sprintf("%q is not a valid %s; %v", value, v.Type, advice)
}

package column

import (
	"fmt"

	"example.com/sluice/internal/shell"
)

// A fault is the reason why a value does not fit a target.
type fault uint8

const (
	fits fault = iota
	missing
	wrongKind
	decorated
	tooLarge
	tooPrecise
	holdsNUL
	unsettledMark
	otherMark
	unsettledOrder
	doubtfulOrder
	otherOrder
	otherZone
)

func faultIf(holds bool, f fault) fault {
	if holds {
		return f
	}
	return fits
}

func (f fault) or(other fault) fault {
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
	return &BadRow{Member: b.Member, Line: b.Lines[row], Column: c.Name, Problem: problem, Raw: b.Raw(row)}
}

func (v *converter) explain(f fault, value string) string {
	retype := func(t string) string { return "--type " + shell.Word(v.column.Name+"="+t) }
	switch f {
	case missing:
		return "it is empty, but the table requires a value; correct the file or allow null in the column"
	case decorated:
		return fmt.Sprintf("%q would lose its spelling as %s; make the column text, or pass %s to keep only its value", value, v.Type, retype(v.Type.String()))
	case tooLarge:
		return fmt.Sprintf("%q is too large for %s; correct the file or widen the column", value, v.Type)
	case tooPrecise:
		return fmt.Sprintf("%q cannot be kept exactly as %s; correct the file or give the column a finer type", value, v.Type)
	case holdsNUL:
		return fmt.Sprintf("%q has a NUL character, which this database cannot store; remove it from the file", value)
	case unsettledMark:
		return fmt.Sprintf("the file's values do not settle the decimal mark of %q; load it with --decimal-mark point or --decimal-mark comma", value)
	case otherMark:
		return fmt.Sprintf("%q does not fit the column's decimal %s; if this file differs, load it with %s", value, v.Notation.Mark, decimalMarkFlag)
	case unsettledOrder:
		return fmt.Sprintf("%q is in a column whose values do not settle the order of day and month; pass --date-format dmy or --date-format mdy", value)
	case doubtfulOrder:
		return fmt.Sprintf("%q may not be in the column's order, %s, going by how this file writes dates; load it with --date-format dmy or --date-format mdy", value, v.Notation.Dates.order())
	case otherOrder:
		return fmt.Sprintf("%q is no date in the column's order, %s; if this file differs, load it with %s", value, v.Notation.Dates.order(), dateFormatFlag)
	case otherZone:
		return fmt.Sprintf("%q and the column differ in having a time zone; pass %s to treat times without one as UTC", value, retype(v.Type.String()))
	}
	remedy := "correct the file, make the column text, or pass --null " + shell.Word(value) + " if it stands for no value"
	if v.Type.Kind.isMoment() {
		remedy = "give its pattern with --date-format, " + remedy
	}
	return fmt.Sprintf("%q is not a valid %s; %s", value, v.Type, remedy)
}

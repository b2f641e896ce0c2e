package schema

import (
	"fmt"

	"example.com/sluice/internal/column"
)

// A Change is a column that is new, or whose stored values must change.
type Change struct {
	// From is the zero Column if the column is new.
	From, To Column
	// Reload says that only the files can give the right values: those loaded
	// since From.Since must be loaded again. Until then the values are cast.
	Reload bool
	// Clear says that no cast means anything, so the values become null.
	Clear bool
}

// IsNew reports whether the column is being added.
func (c Change) IsNew() bool { return c.From.Name == "" }

// Changes returns the steps from one schema to a later one.
func Changes(from, to Schema) []Change {
	var changes []Change
	for i, next := range to.Columns {
		at := from.find(next.Name, next.Key, i)
		if at < 0 {
			changes = append(changes, Change{To: next})
			continue
		}
		c := Change{From: from.Columns[at], To: next}
		was, now := c.From.Target, next.Target
		switch sameReading := was.Notation.Agrees(now.Notation); {
		case c.From.Stored() == next.Stored() && (sameReading || was.Type.Kind == column.Unknown || was.Origin != column.Open):
			continue
		case was.Type.Kind == column.Unknown:
			c.Clear = true // nothing but blanks so far
		case was.Origin == column.Open:
			// Inference leaves room for every value that it has seen.
			casts := Widens(was.Type, now.Type) ||
				now.Origin == column.Open && was.Type.Kind.IsExact() && now.Type.Kind == column.Decimal && now.Type.Scale >= was.Type.Scale
			c.Reload = !casts || !sameReading
			// Once files differ, the reload only looks for one that did not show its mark.
			kept := casts && (sameReading || now.Notation.Mark == column.ByFile)
			c.Clear = !kept && now.Type != stored(column.Type{}) && (!was.Type.Kind.IsExact() || now.Type.Kind != column.Float)
		}
		changes = append(changes, c)
	}
	return changes
}

// Note tells the user of a change to a column, or returns "" if it is only a
// step on the way to the column's first type.
func (c Change) Note() string {
	switch {
	case c.IsNew():
		return fmt.Sprintf("added the column %q", c.To.Name)
	case c.From.Origin == column.Open:
		return ""
	}
	return fmt.Sprintf("widened the column %q from %s to %s", c.To.Name, c.From.Type, c.To.Type)
}

// Widens reports whether a cast keeps every value of one type exactly in another.
func Widens(from, to column.Type) bool {
	switch {
	case from.Kind == column.Integer && to.Kind == column.Integer:
		return to == column.Type{Kind: column.Integer}
	case from.Kind.IsExact() && to.Kind == column.Decimal:
		return to.Scale >= from.Scale && to.WholeDigits() >= from.WholeDigits()
	}
	return from.Kind == column.Date && to.Kind == column.Timestamp
}

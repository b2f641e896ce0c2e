package format

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
)

// A slot is a checked field of a layout.
type slot struct {
	Field
	start, end int // from zero
	declared   column.Type
	skipped    bool
}

func (s *settings) parseLayout() error {
	switch strings.ToLower(s.LayoutUnit) {
	case "", "characters", "chars":
	case "bytes":
		s.inBytes = true
	default:
		return invalid.Fieldf("layoutUnit", "%q is not a unit; use characters or bytes", s.LayoutUnit)
	}
	switch {
	case len(s.Layout) == 0 && s.kind == fixedKind:
		return invalid.Fieldf("layout", "fixed-width files need a layout: a list of fields, each with a name, start and width")
	case len(s.Layout) == 0:
		return nil
	case s.kind != "" && s.kind != fixedKind:
		return invalid.Fieldf("layout", "only fixed-width files have a layout, but the format is %s", s.kind)
	case len(s.Layout) > maxColumns:
		return invalid.Under("layout", errTooManyColumns)
	}
	s.kind = fixedKind
	var names nameSet
	next := 0
	for i, f := range s.Layout {
		slot, err := newSlot(f, next)
		if err == nil && !slot.skipped {
			if strings.TrimSpace(f.Name) == "" || names.has(f.Name) {
				err = invalid.Fieldf("name", "%q is empty or repeated; give each field a name of its own", f.Name)
			}
			names.add(f.Name)
		}
		if err != nil {
			return invalid.Under(fmt.Sprintf("layout[%d]", i), err)
		}
		s.layout, next = append(s.layout, slot), slot.end
	}
	if len(names) == 0 {
		return invalid.Fieldf("layout", "every field is skipped; keep at least one")
	}
	return nil
}

// newSlot checks a field, which starts at next unless it says otherwise.
func newSlot(f Field, next int) (slot, error) {
	s := slot{Field: f, start: next, skipped: strings.EqualFold(f.Type, "skip")}
	if f.Start != 0 {
		s.start = f.Start - 1
	}
	switch {
	case f.Start < 0 || s.start > maxRecord:
		return s, invalid.Fieldf("start", "must be between 1 and %d", maxRecord)
	case f.Width < 1 || f.Width > maxRecord:
		return s, invalid.Fieldf("width", "must be between 1 and %d", maxRecord)
	case f.Scale < 0 || f.Scale > column.MaxPrecision:
		return s, invalid.Fieldf("scale", "must be between 0 and %d", column.MaxPrecision)
	case utf8.RuneCountInString(f.Pad) > 1:
		return s, invalid.Fieldf("pad", "give one character")
	}
	s.end = s.start + f.Width
	if f.Type != "" && !s.skipped {
		var err error
		if s.declared, err = column.ParseType(f.Type); err != nil {
			return s, invalid.Under("type", err)
		}
	}
	kind := s.declared.Kind
	if f.Scale > 0 && kind != column.Unknown && kind != column.Decimal {
		return s, invalid.Fieldf("scale", "only a decimal has a scale, but the type is %s", kind)
	}
	if (f.Scale > 0 || kind == column.Decimal) && !strings.Contains(f.Type, "(") {
		s.declared = column.Type{Kind: column.Decimal, Precision: min(max(f.Width, f.Scale), column.MaxPrecision), Scale: f.Scale}
	}
	return s, nil
}

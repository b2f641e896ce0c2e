package column

import (
	"bytes"
	"time"
)

// convertUsual is the fast path. From row on, it converts values that are
// spelled in the usual way, and returns the first row that is not.
func (v *converter) convertUsual(row int) int {
	if v.column.Typed != nil || v.refusal != fits || v.presuming {
		return row
	}
	cells, data, out, t := v.column.Cells, v.column.batch.Data, v.out, v.Type
	switch {
	case t.Kind == Text && t.Length == 0:
		for ; row < len(cells) && cells[row].Class != Null; row++ {
			text := data[cells[row].Start:cells[row].End]
			if v.NoNUL && bytes.IndexByte(text, 0) >= 0 {
				break
			}
			out.Bytes = append(out.Bytes, text...)
			out.Offsets[row+1] = uint32(len(out.Bytes))
		}
	case t.Kind == Boolean:
		for ; row < len(cells) && cells[row].Class != Quoted; row++ {
			value, ok := parseBoolean(data[cells[row].Start:cells[row].End])
			if !ok {
				break
			}
			out.Ints[row] = oneIf(value)
		}
	case t.Kind == Integer:
		low, high := t.bounds()
		for ; row < len(cells) && cells[row].Class != Quoted; row++ {
			value, scale, ok := parseShort(data[cells[row].Start:cells[row].End], '.')
			if !ok || scale > 0 || value < low || value > high {
				break
			}
			out.Ints[row] = value
		}
	case t.Kind == Decimal && t.Scale <= shortPrecision:
		return v.convertUsualDecimals(row)
	case t.Kind.isMoment() && !v.Notation.Dates.isPattern():
		for ; row < len(cells); row++ {
			text := data[cells[row].Start:cells[row].End]
			if t.Kind == TimestampTZ {
				if len(text) != len(time.DateTime)+1 || text[len(time.DateTime)] != 'Z' {
					break
				}
				text = text[:len(time.DateTime)]
			}
			days, micros, ok := parseISO(text)
			if !ok || t.Kind == Date && len(text) > len(time.DateOnly) {
				break
			}
			if out.Ints[row] = days; t.Kind != Date {
				out.Ints[row] = days*microsPerDay + micros
			}
		}
	}
	return row
}

func (v *converter) convertUsualDecimals(row int) int {
	cells, data, t := v.column.Cells, v.column.batch.Data, v.Type
	for ; row < len(cells) && cells[row].Class != Quoted; row++ {
		point, mark := byte('.'), v.markFor(cells[row].Class)
		if mark == Comma {
			point = ','
		}
		value, scale, ok := parseShort(data[cells[row].Start:cells[row].End], point)
		if !ok || scale > t.Scale || scale > 0 && mark == "" || scale == digitsInGroup && v.doubting {
			break
		}
		room := min(t.Precision, shortPrecision) - (t.Scale - scale)
		if room < 0 || max(value, -value) >= powersOfTen[room] {
			break
		}
		value *= powersOfTen[t.Scale-scale]
		v.out.Decimals[row] = Int128{uint64(value), value >> 63}
	}
	return row
}

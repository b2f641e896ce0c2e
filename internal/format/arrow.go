package format

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"example.com/sluice/internal/column"
)

// arrowType returns the type that holds every value of an Arrow type.
func arrowType(t arrow.DataType) column.Type {
	kind := column.Text
	switch t := t.(type) {
	case *arrow.NullType:
		kind = column.Unknown
	case *arrow.BooleanType:
		kind = column.Boolean
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type, *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type:
		kind = column.Integer
	case *arrow.Uint64Type:
		return column.Type{Kind: column.Decimal, Precision: 20}
	case *arrow.Float16Type, *arrow.Float32Type:
		return column.Type{Kind: column.Float, Bits: 32}
	case *arrow.Float64Type:
		kind = column.Float
	case arrow.DecimalType:
		if t.GetPrecision() <= column.MaxPrecision && t.GetScale() >= 0 {
			return column.Type{Kind: column.Decimal, Precision: int(t.GetPrecision()), Scale: int(t.GetScale())}
		}
	case *arrow.Date32Type:
		kind = column.Date
	case *arrow.TimestampType:
		if kind = column.Timestamp; t.TimeZone != "" {
			kind = column.TimestampTZ
		}
	case *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		kind = column.Binary
	case arrow.ExtensionType:
		if t.ExtensionName() != "arrow.uuid" {
			return arrowType(t.StorageType())
		}
	case arrow.NestedType:
		kind = column.JSON
	}
	return column.Type{Kind: kind}
}

// fillFromArrow copies values into c: as they are where a vector can hold them,
// and otherwise as text.
func fillFromArrow(b *column.Batch, c *column.Column, values arrow.Array) error {
	if extension, ok := values.(array.ExtensionArray); ok && c.Declared.Kind != column.Text {
		values = extension.Storage()
	}
	if times, ok := values.(*array.Timestamp); ok && !fitsMicroseconds(times) {
		c.Declared.Kind = column.Text
	}
	if c.Declared.Kind != column.Text && c.Declared.Kind != column.JSON {
		v := c.UseVector()
		v.Reset(c.Declared, values.Len())
		if copyValues(v, values) {
			for i := 0; values.NullN() > 0 && i < values.Len(); i++ {
				if values.IsNull(i) {
					v.SetNull(i)
				}
			}
			return nil
		}
		c.Typed = nil
	}
	first, fill := len(b.Data), spellValues
	if _, ok := values.(*array.String); ok && c.Declared.Kind == column.Text {
		fill = copyStrings
	}
	if err := fill(b, c, values); err != nil {
		return err
	}
	if !utf8.Valid(b.Data[first:]) {
		return errors.New("its text is not valid UTF-8; write the file again")
	}
	return nil
}

// copyStrings takes a column's text in one piece.
func copyStrings(b *column.Batch, c *column.Column, values arrow.Array) error {
	texts := values.(*array.String)
	offsets := texts.ValueOffsets()
	shift := uint32(len(b.Data)) - uint32(offsets[0])
	if b.Data = append(b.Data, texts.ValueBytes()...); len(b.Data) > maxParquetBlock {
		return errBlockTooLarge
	}
	for i, end := range offsets[1:] {
		var value column.Cell
		if texts.IsValid(i) {
			value = column.Cell{Start: uint32(offsets[i]) + shift, End: uint32(end) + shift, Class: column.Quoted}
		}
		c.Cells = append(c.Cells, value)
	}
	return nil
}

func spellValues(b *column.Batch, c *column.Column, values arrow.Array) error {
	class := column.Literal
	switch {
	case c.Declared.Kind == column.Text:
		class = column.Quoted
	case arrow.IsNested(values.DataType().ID()):
		class = column.Nested
	}
	for i := range values.Len() {
		var value column.Cell
		if !values.IsNull(i) && c.Declared.Kind != column.Unknown {
			start := len(b.Data)
			if b.Data = appendArrowText(b.Data, values, i); len(b.Data) > maxParquetBlock {
				return errBlockTooLarge
			}
			value = column.Cell{Start: uint32(start), End: uint32(len(b.Data)), Class: class}
		}
		c.Cells = append(c.Cells, value)
	}
	return nil
}

func fitsMicroseconds(times *array.Timestamp) bool {
	if times.DataType().(*arrow.TimestampType).Unit != arrow.Nanosecond {
		return true
	}
	for i, t := range times.Values() {
		if t%1000 != 0 && times.IsValid(i) {
			return false
		}
	}
	return true
}

// copyValues fills v, and reports whether it knows this type of array.
func copyValues(v *column.Vector, values arrow.Array) bool {
	switch a := values.(type) {
	case *array.Int64:
		copy(v.Ints, a.Values())
	case *array.Int32:
		widen(v.Ints, a.Values())
	case *array.Int16:
		widen(v.Ints, a.Values())
	case *array.Int8:
		widen(v.Ints, a.Values())
	case *array.Date32:
		widen(v.Ints, a.Values())
	case *array.Float64:
		copy(v.Floats, a.Values())
	case *array.Float32:
		widen(v.Floats, a.Values())
	case *array.Boolean:
		for i := range v.Ints {
			if a.Value(i) {
				v.Ints[i] = 1
			}
		}
	case *array.Decimal128:
		for i, n := range a.Values() {
			v.Decimals[i] = column.Int128{Lo: n.LowBits(), Hi: n.HighBits()}
		}
	case *array.Timestamp:
		nanos := int64(a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		for i, t := range a.Values() {
			if v.Ints[i] = int64(t) * (nanos / 1000); nanos == 1 {
				v.Ints[i] = int64(t) / 1000
			}
		}
	case interface{ Value(int) []byte }:
		for i := range values.Len() {
			v.Bytes = append(v.Bytes, a.Value(i)...)
			v.Offsets[i+1] = uint32(len(v.Bytes))
		}
	default:
		return false
	}
	return true
}

func widen[To int64 | float64, From ~int8 | ~int16 | ~int32 | ~float32](to []To, from []From) {
	for i, value := range from {
		to[i] = To(value)
	}
}

// appendArrowText appends a value that is not null, and a nested one as JSON.
func appendArrowText(dst []byte, values arrow.Array, i int) []byte {
	switch a := values.(type) {
	case *array.String:
		return append(dst, a.Value(i)...)
	case *array.Binary:
		return append(dst, a.Value(i)...)
	case *array.Decimal128:
		n := a.Value(i)
		return column.Int128{Lo: n.LowBits(), Hi: n.HighBits()}.AppendText(dst, int(a.DataType().(arrow.DecimalType).GetScale()))
	case *array.Decimal256:
		return append(dst, a.Value(i).ToString(a.DataType().(arrow.DecimalType).GetScale())...)
	case *array.Timestamp:
		t, layout := a.DataType().(*arrow.TimestampType), "2006-01-02 15:04:05.999999999"
		if t.TimeZone != "" {
			layout += "-07:00"
		}
		return a.Value(i).ToTime(t.Unit).In(time.UTC).AppendFormat(dst, layout)
	case *array.Struct, array.ListLike:
		return appendArrowJSON(dst, values, i)
	}
	return append(dst, values.ValueStr(i)...)
}

// appendArrowJSON keeps the order of fields and every digit of a decimal, which
// Arrow's own encoder does not.
func appendArrowJSON(dst []byte, values arrow.Array, i int) []byte {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return append(dst, "null"...)
	}
	switch a := values.(type) {
	case *array.Struct:
		dst = append(dst, '{')
		for n, field := range a.DataType().(*arrow.StructType).Fields() {
			dst = append(appendArrowJSON(append(appendQuoted(dst, field.Name), ':'), a.Field(n), i), ',')
		}
		return closeJSON(dst, '}')
	case *array.Map:
		dst = append(dst, '{')
		for n, end := a.ValueOffsets(i); n < end; n++ {
			dst = appendQuoted(dst, string(appendArrowText(nil, a.Keys(), int(n))))
			dst = append(appendArrowJSON(append(dst, ':'), a.Items(), int(n)), ',')
		}
		return closeJSON(dst, '}')
	case array.ListLike:
		dst = append(dst, '[')
		for n, end := a.ValueOffsets(i); n < end; n++ {
			dst = append(appendArrowJSON(dst, a.ListValues(), int(n)), ',')
		}
		return closeJSON(dst, ']')
	}
	kind := arrowType(values.DataType()).Kind
	if kind == column.Binary {
		return appendQuoted(dst, values.ValueStr(i)) // in base64
	}
	text := appendArrowText(nil, values, i)
	if f, _ := strconv.ParseFloat(string(text), 64); kind == column.Float && (math.IsNaN(f) || math.IsInf(f, 0)) ||
		!slices.Contains([]column.Kind{column.Boolean, column.Integer, column.Decimal, column.Float}, kind) {
		return appendQuoted(dst, string(text))
	}
	return append(dst, text...)
}

func appendQuoted(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(dst, quoted...)
}

// closeJSON puts a closing bracket in place of the last comma.
func closeJSON(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

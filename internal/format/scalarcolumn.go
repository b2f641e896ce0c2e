package format

import (
	"cmp"
	"encoding/hex"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// A typedField is a column of a file that declares its types.
type typedField struct {
	name, spelling string
	declared       column.Type
}

func newTypedField(names *nameSet, at int, spelling string, declared column.Type) typedField {
	if spelling == "" {
		spelling = numberedName(at)
	}
	return typedField{names.add(spelling), spelling, declared}
}

// addTo gives a batch the column, with an empty vector if one can hold its values.
func (f typedField) addTo(b *column.Batch) *column.Column {
	c := b.AddColumn(f.name)
	c.Spelling, c.Declared = f.spelling, f.declared
	if kind := f.declared.Kind; kind != column.Unknown && kind != column.Text && kind != column.JSON {
		c.UseVector().Reset(f.declared, 0)
	}
	return c
}

// addNull appends a null to a column of any kind.
func addNull(c *column.Column) {
	v := c.Typed
	if v == nil {
		c.Cells = append(c.Cells, column.Cell{})
		return
	}
	v.Nulls, v.HasNulls = append(v.Nulls, true), true
	switch v.Type.Kind {
	case column.Float:
		v.Floats = append(v.Floats, 0)
	case column.Decimal:
		v.Decimals = append(v.Decimals, column.Int128{})
	case column.Binary:
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	default:
		v.Ints = append(v.Ints, 0)
	}
}

// addScalar appends a value: as it is where the column's vector can hold it, and otherwise as text.
func addScalar(b *column.Batch, c *column.Column, t *scalarType, value scalar) (err error) {
	if v := c.Typed; v != nil {
		if addToVector(v, t, value) {
			if v.Nulls = append(v.Nulls, false); len(v.Bytes) > maxBlock {
				return errBlockTooLarge
			}
			return nil
		}
		spellVector(b, c)
	}
	start, class := len(b.Data), column.Quoted
	switch {
	case t.kind == nullScalar:
		addNull(c)
		return nil
	case t.kind == bytesScalar: // in a union with other types
		b.Data = hex.AppendEncode(append(b.Data, `\x`...), value.bytes)
	case (t.kind == textScalar || t.kind == jsonScalar) && !utf8.Valid(value.bytes):
		return errNotUTF8
	default:
		b.Data, err = t.appendText(b.Data, value)
	}
	if c.Declared.Kind != column.Text && (t.kind <= decimalScalar || t.kind == jsonScalar) {
		class = column.Literal
	}
	return cmp.Or(err, addCell(b, c, start, class))
}

// addCell appends the text that has been added to the batch since start.
func addCell(b *column.Batch, c *column.Column, start int, class column.Class) error {
	if len(b.Data) > maxBlock {
		return errBlockTooLarge
	}
	c.Cells = append(c.Cells, column.Cell{Start: uint32(start), End: uint32(len(b.Data)), Class: class})
	return nil
}

func addToVector(v *column.Vector, t *scalarType, value scalar) (ok bool) {
	switch t.kind {
	case floatScalar:
		v.Floats = append(v.Floats, value.f)
	case unsignedScalar:
		v.Decimals = append(v.Decimals, column.Int128{Lo: uint64(value.n)})
	case decimalScalar:
		n, ok := t.int128(value)
		v.Decimals = append(v.Decimals, n)
		return ok
	case timestampScalar:
		micros, ok := t.micros(value)
		v.Ints = append(v.Ints, micros)
		return ok
	case bytesScalar:
		v.Bytes = append(v.Bytes, value.bytes...)
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	default:
		v.Ints = append(v.Ints, value.n)
	}
	return true
}

// spellVector makes a column text, rather than round a value that its type cannot hold.
func spellVector(b *column.Batch, c *column.Column) {
	v := c.Typed
	c.Typed, c.Declared = nil, column.Type{Kind: column.Text}
	for row, null := range v.Nulls {
		var value column.Cell
		if start := len(b.Data); !null {
			b.Data = v.AppendText(b.Data, row)
			value = column.Cell{Start: uint32(start), End: uint32(len(b.Data)), Class: column.Quoted}
		}
		c.Cells = append(c.Cells, value)
	}
}

// padColumn appends nulls until a column has this many rows.
func padColumn(c *column.Column, rows int) {
	for c.Len() < rows {
		addNull(c)
	}
}

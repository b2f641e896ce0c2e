// Package datafile writes rows as an Iceberg table's Parquet files, and reads them back.
package datafile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/parquetfile"
)

// Rows and Field are those of a Parquet file.
type (
	Rows  = parquetfile.Rows
	Field = parquetfile.Field
)

// A Column is one of a table's.
type Column struct {
	Field
	Doc string `json:"doc,omitempty"`
	// Former has the IDs under which files may still hold its values, in another
	// type. Iceberg lets few types change, so a column takes a new ID instead.
	Former []int `json:"former,omitempty"`
	// WholeBounds keeps its bounds from being shortened, for values that differ only at their ends.
	WholeBounds bool `json:"wholeBounds,omitempty"`
}

// Fields returns the columns as a file has them.
func Fields(columns []Column) []Field {
	fields := make([]Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	return fields
}

// in returns the index of the field that holds the column's values, or -1.
func (c Column) in(fields []Field) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.ID == c.ID || slices.Contains(c.Former, f.ID) })
}

// Stored returns the type in which Iceberg holds the values of t.
func Stored(t column.Type) column.Type {
	switch t.Kind {
	case column.Unknown, column.Text, column.JSON:
		return column.Type{Kind: column.Text}
	case column.Integer:
		if t.Bits != 0 && t.Bits < 32 || t.Bits == 32 && !t.Unsigned {
			return column.Type{Kind: column.Integer, Bits: 32}
		}
		return column.Type{Kind: column.Integer}
	}
	return t
}

// IcebergType returns Iceberg's name for the stored form of t.
func IcebergType(t column.Type) iceberg.Type {
	switch t = Stored(t); {
	case t.Kind == column.Boolean:
		return iceberg.BooleanType{}
	case t.Kind == column.Integer && t.Bits == 32:
		return iceberg.Int32Type{}
	case t.Kind == column.Integer:
		return iceberg.Int64Type{}
	case t.Kind == column.Decimal:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	case t.Kind == column.Float && t.Bits == 32:
		return iceberg.Float32Type{}
	case t.Kind == column.Float:
		return iceberg.Float64Type{}
	case t.Kind == column.Date:
		return iceberg.DateType{}
	case t.Kind == column.Timestamp:
		return iceberg.TimestampType{}
	case t.Kind == column.TimestampTZ:
		return iceberg.TimestampTzType{}
	case t.Kind == column.Binary:
		return iceberg.BinaryType{}
	}
	return iceberg.StringType{}
}

func typeOf(t iceberg.Type) (column.Type, bool) {
	if decimal, ok := t.(iceberg.DecimalType); ok {
		return column.Type{Kind: column.Decimal, Precision: decimal.Precision(), Scale: decimal.Scale()}, true
	}
	for _, ours := range []column.Type{
		{Kind: column.Boolean}, {Kind: column.Integer}, {Kind: column.Integer, Bits: 32}, {Kind: column.Float}, {Kind: column.Float, Bits: 32},
		{Kind: column.Date}, {Kind: column.Timestamp}, {Kind: column.TimestampTZ}, {Kind: column.Text}, {Kind: column.Binary},
	} {
		if IcebergType(ours).Equals(t) {
			return ours, true
		}
	}
	return column.Type{}, false
}

// Promotes reports whether Iceberg lets a column change so, and keep its files.
func Promotes(from, to column.Type) bool {
	if from.Kind == column.Decimal {
		return to.Kind == column.Decimal && to.Scale == from.Scale && to.Precision >= from.Precision
	}
	return from == to || from.Kind == to.Kind && from.Bits == 32
}

// ColumnsOf returns the columns of a schema, unless sluice cannot carry the values of one.
func ColumnsOf(schema *iceberg.Schema) ([]Column, error) {
	var columns []Column
	for _, f := range schema.Fields() {
		t, ok := typeOf(f.Type)
		if !ok {
			return nil, fmt.Errorf("its column %q has the type %s, which sluice would lose when it rewrites a data file; load a table without that column", f.Name, f.Type.Type())
		}
		columns = append(columns, Column{Field: Field{Name: f.Name, Type: t, ID: f.ID, Required: f.Required}, Doc: f.Doc})
	}
	return columns, nil
}

// SchemaOf is the reverse of [ColumnsOf].
func SchemaOf(id int, identifiers []int, columns []Column) *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(columns))
	for i, c := range columns {
		fields[i] = iceberg.NestedField{ID: c.ID, Name: c.Name, Type: IcebergType(c.Type), Required: c.Required, Doc: c.Doc}
	}
	return iceberg.NewSchemaWithIdentifiers(id, identifiers, fields...)
}

// A MisfitError says that a value which a table holds does not fit its column's new type.
type MisfitError struct{ message string }

func (e *MisfitError) Error() string { return e.message }

// Adapt gives rows that have some fields the order and the types of these columns.
func Adapt(rows Rows, from []Field, to []Column) (Rows, error) {
	adapted := Rows{Len: rows.Len, Vectors: make([]*column.Vector, len(to))}
	for i, c := range to {
		at := i
		if i >= len(from) || from[i].ID != c.ID {
			at = c.in(from)
		}
		if at < 0 || rows.Vectors[at] == nil {
			continue
		}
		v := rows.Vectors[at]
		if adapted.Vectors[i] = v; Promotes(Stored(v.Type), c.Type) {
			continue // the same slice holds both
		}
		if v.Type.Kind.IsExact() && c.Type.Kind == column.Float {
			adapted.Vectors[i] = nearestFloats(v, c.Type)
			continue
		}
		batch := column.NewBatch()
		source := batch.AddColumn(c.Name)
		source.Typed, source.Declared, adapted.Vectors[i] = v, v.Type, new(column.Vector)
		misfits := source.Convert(column.Target{Type: c.Type, Origin: column.Chosen}, adapted.Vectors[i])
		if batch.Release(); len(misfits) > 0 {
			return Rows{}, &MisfitError{fmt.Sprintf("column %q holds %s, which does not fit %s", c.Name, v.AppendText(nil, misfits[0]), c.Type)}
		}
	}
	return adapted, nil
}

// nearestFloats rounds, which converting a file's values would not.
func nearestFloats(v *column.Vector, t column.Type) *column.Vector {
	floats := new(column.Vector)
	floats.Reset(t, v.Len())
	floats.HasNulls = v.HasNulls
	copy(floats.Nulls, v.Nulls)
	for i := range floats.Floats {
		floats.Floats[i], _ = strconv.ParseFloat(string(v.AppendText(nil, i)), 64) // it is a number, and in range
	}
	return floats
}

// At returns the vector and the index of a value, or nil for a null.
func At(rows Rows, index, row int) (*column.Vector, int) {
	v := rows.Vectors[index]
	if v == nil || v.Nulls[min(row, v.Len()-1)] {
		return nil, 0
	}
	return v, min(row, v.Len()-1)
}

// AppendKey appends bytes that are equal only for equal values of one type. The vector is nil for a null.
func AppendKey(key []byte, v *column.Vector, i int) []byte {
	switch le := binary.LittleEndian; {
	case v == nil:
		return append(key, 0)
	case len(v.Ints) > 0:
		return le.AppendUint64(append(key, 1), uint64(v.Ints[i]))
	case len(v.Floats) > 0:
		return le.AppendUint64(append(key, 1), math.Float64bits(v.Floats[i]))
	case len(v.Decimals) > 0:
		return le.AppendUint64(le.AppendUint64(append(key, 1), v.Decimals[i].Lo), uint64(v.Decimals[i].Hi))
	default:
		return append(le.AppendUint32(append(key, 1), uint32(len(v.Text(i)))), v.Text(i)...)
	}
}

// AppendText adds a value to a vector of text or bytes.
func AppendText(v *column.Vector, text string) {
	v.Bytes = append(v.Bytes, text...)
	v.Nulls, v.Offsets = append(v.Nulls, false), append(v.Offsets, uint32(len(v.Bytes)))
}

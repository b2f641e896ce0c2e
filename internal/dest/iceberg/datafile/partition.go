package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
)

// A Layout is the columns and the partitioning of the files that are written.
type Layout struct {
	Columns []Column
	Spec    iceberg.PartitionSpec
}

// A partitionField is one field of a spec, bound to its column.
type partitionField struct {
	iceberg.PartitionField
	index int
	t     column.Type
	// step is a length of time whose values all share a partition, or 1.
	step int64
}

func (l Layout) partitionFields() (fields []partitionField, err error) {
	for _, f := range l.Spec.Fields() {
		if _, dropped := f.Transform.(iceberg.VoidTransform); dropped {
			continue
		}
		index := slices.IndexFunc(l.Columns, func(c Column) bool { return c.ID == f.SourceID() })
		if _, unknown := f.Transform.(iceberg.UnknownTransform); unknown || index < 0 || !f.Transform.CanTransform(IcebergType(l.Columns[index].Type)) {
			return nil, fmt.Errorf("sluice cannot work out its partition field %q, which is a %s", f.Name, f.Transform)
		}
		bound := partitionField{PartitionField: f, index: index, t: l.Columns[index].Type, step: 1}
		switch f.Transform.(type) {
		case iceberg.HourTransform:
			bound.step = time.Hour.Microseconds()
		case iceberg.DayTransform, iceberg.MonthTransform, iceberg.YearTransform:
			if bound.t.Kind != column.Date {
				bound.step = 24 * time.Hour.Microseconds()
			}
		}
		fields = append(fields, bound)
	}
	return fields, nil
}

// Check reports whether rows can be put in the layout's partitions.
func (l Layout) Check() error {
	_, err := l.partitionFields()
	return err
}

// floor rounds a value down to the field's step.
func (f partitionField) floor(n int64) int64 {
	if f.step == 1 {
		return n
	}
	return n - (n%f.step+f.step)%f.step
}

// appendKey appends bytes that are equal only for rows of one partition.
func (f partitionField) appendKey(key []byte, rows Rows, row int) []byte {
	v, i := At(rows, f.index, row)
	if v != nil && f.step > 1 {
		return binary.LittleEndian.AppendUint64(append(key, 1), uint64(f.floor(v.Ints[i])))
	}
	return AppendKey(key, v, i)
}

// value returns a row's partition value, or nil.
func (f partitionField) value(rows Rows, row int) any {
	v, i := At(rows, f.index, row)
	if v == nil {
		return nil
	}
	var source iceberg.Literal
	switch t := f.t; {
	case t.Kind == column.Boolean:
		source = iceberg.BoolLiteral(v.Ints[i] != 0)
	case t.Kind == column.Integer && t.Bits == 32:
		source = iceberg.Int32Literal(v.Ints[i])
	case t.Kind == column.Integer:
		source = iceberg.Int64Literal(v.Ints[i])
	case t.Kind == column.Decimal:
		source = iceberg.DecimalLiteral{Val: decimal128.New(v.Decimals[i].Hi, v.Decimals[i].Lo), Scale: t.Scale}
	case t.Kind == column.Float && t.Bits == 32:
		source = iceberg.Float32Literal(v.Floats[i])
	case t.Kind == column.Float:
		source = iceberg.Float64Literal(v.Floats[i])
	case t.Kind == column.Date:
		source = iceberg.DateLiteral(v.Ints[i])
	case t.Kind == column.Timestamp || t.Kind == column.TimestampTZ:
		source = iceberg.TimestampLiteral(f.floor(v.Ints[i]))
	case t.Kind == column.Binary:
		source = iceberg.BinaryLiteral(append([]byte{}, v.Text(i)...))
	default:
		source = iceberg.StringLiteral(v.Text(i))
	}
	return f.Transform.Apply(iceberg.Optional[iceberg.Literal]{Val: source, Valid: true}).Val.Any()
}

// A share is the rows of a batch that belong to one partition.
type share struct {
	name   string
	values map[int]any
	// rows is nil if that is all of them.
	rows []int
}

// split sorts rows into their partitions. It keeps only these rows, or all if they are nil.
func split(fields []partitionField, rows Rows, only []int) (shares []*share) {
	byName, byKey := map[string]*share{}, map[string]*share{}
	shareOf := func(row int) *share {
		values := map[int]any{}
		for _, f := range fields {
			values[f.FieldID] = f.value(rows, row)
		}
		name := PartitionName(values)
		if byName[name] == nil {
			byName[name] = &share{name: name, values: values}
			shares = append(shares, byName[name])
		}
		return byName[name]
	}
	if !slices.ContainsFunc(fields, func(f partitionField) bool { v := rows.Vectors[f.index]; return v != nil && v.Len() > 1 }) {
		shareOf(0).rows = only
		return shares
	}
	var key, previous []byte
	var in *share
	for _, row := range orAll(only, rows.Len) {
		key, previous = previous[:0], key
		for _, f := range fields {
			key = f.appendKey(key, rows, row)
		}
		if !bytes.Equal(key, previous) {
			if in = byKey[string(key)]; in == nil {
				in = shareOf(row)
				byKey[string(key)] = in
			}
		}
		in.rows = append(in.rows, row)
	}
	if len(shares) == 1 {
		shares[0].rows = only
	}
	return shares
}

func orAll(only []int, count int) []int {
	if only == nil {
		only = make([]int, count)
		for i := range only {
			only[i] = i
		}
	}
	return only
}

// PartitionName is equal for equal partition values.
func PartitionName(values map[int]any) string { return fmt.Sprintf("%#v", values) }

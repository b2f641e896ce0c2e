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

// maxKeys bounds the values whose partitions a router remembers.
const maxKeys = 128 << 10

// A route is one partition.
type route struct {
	name   string
	values map[int]any
	// rows has those of the batch being split, and is nil if that is all of them.
	rows []int
	// batch is the number of the last batch that had any.
	batch int
}

// A router sorts rows into their partitions.
type router struct {
	fields        []partitionField
	byName, byKey map[string]*route
	batch         int
}

// use prepares for rows that have a layout.
func (r *router) use(layout Layout) error {
	fields, err := layout.partitionFields()
	same := func(a, b partitionField) bool { return a.Equals(b.PartitionField) && a.t == b.t }
	if r.byKey == nil || len(r.byKey) > maxKeys || !slices.EqualFunc(fields, r.fields, same) {
		r.byName, r.byKey = map[string]*route{}, map[string]*route{}
	}
	r.fields = fields
	return err
}

// split returns the partitions of these rows, or of all if they are nil. They are valid until the next call.
func (r *router) split(rows Rows, only []int) (routes []*route) {
	each := []int{0}
	if slices.ContainsFunc(r.fields, func(f partitionField) bool { v := rows.Vectors[f.index]; return v != nil && v.Len() > 1 }) {
		each = orAll(only, rows.Len)
	}
	r.batch++
	var key, previous []byte
	var to *route
	for _, row := range each {
		key, previous = previous[:0], key
		for _, f := range r.fields {
			key = f.appendKey(key, rows, row)
		}
		if to == nil || !bytes.Equal(key, previous) {
			if to = r.routeOf(key, rows, row); to.batch != r.batch {
				to.batch, to.rows, routes = r.batch, to.rows[:0], append(routes, to)
			}
		}
		to.rows = append(to.rows, row)
	}
	if len(routes) == 1 {
		routes[0].rows = slices.Clone(only)
	}
	return routes
}

func (r *router) routeOf(key []byte, rows Rows, row int) *route {
	if known := r.byKey[string(key)]; known != nil {
		return known
	}
	values := map[int]any{}
	for _, f := range r.fields {
		values[f.FieldID] = f.value(rows, row)
	}
	name := PartitionName(values)
	if r.byName[name] == nil {
		r.byName[name] = &route{name: name, values: values}
	}
	r.byKey[string(key)] = r.byName[name]
	return r.byName[name]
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

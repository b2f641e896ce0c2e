package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
)

const (
	// int64Digits is the precision up to which a decimal is stored as an integer.
	int64Digits  = 18
	decimalBytes = 16
)

// fieldFor returns the Parquet column that holds a type.
func fieldFor(name string, t column.Type) (schema.Node, error) {
	var logical schema.LogicalType = schema.NoLogicalType{}
	physical, length := parquet.Types.ByteArray, -1
	switch t.Kind {
	case column.Boolean:
		physical = parquet.Types.Boolean
	case column.Integer:
		if physical = parquet.Types.Int64; t.Bits != 0 && t.Bits < 64 {
			physical, logical = parquet.Types.Int32, schema.NewIntLogicalType(int8(t.Bits), !t.Unsigned)
		}
	case column.Decimal:
		physical, logical = parquet.Types.Int64, schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale))
		if t.Precision > int64Digits {
			physical, length = parquet.Types.FixedLenByteArray, decimalBytes
		}
	case column.Float:
		if physical = parquet.Types.Double; t.Bits == 32 {
			physical = parquet.Types.Float
		}
	case column.Date:
		physical, logical = parquet.Types.Int32, schema.DateLogicalType{}
	case column.Timestamp, column.TimestampTZ:
		physical, logical = parquet.Types.Int64, schema.NewTimestampLogicalType(t.Kind == column.TimestampTZ, schema.TimeUnitMicros)
	case column.Text:
		logical = schema.StringLogicalType{}
	case column.JSON:
		logical = schema.JSONLogicalType{}
	}
	return schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Optional, logical, physical, length, -1)
}

// An encoder hands vectors to the Parquet writer. It keeps its buffers between batches.
type encoder struct {
	// levels has 1 for each value and 0 for each null, and rows the index of each value.
	levels []int16
	rows   []int

	bools    []bool
	int32s   []int32
	int64s   []int64
	float32s []float32
	float64s []float64
	texts    []parquet.ByteArray
	decimals []parquet.FixedLenByteArray
}

// write adds a vector, or nulls if it is nil, to a column.
func (e *encoder) write(chunk file.ColumnChunkWriter, rows int, v *column.Vector) error {
	e.define(rows, func(row int) bool { return v != nil && !v.Nulls[row] })
	switch w := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.bools, func(row int) bool { return v.Ints[row] != 0 })
	case *file.Int32ColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.int32s, func(row int) int32 { return int32(v.Ints[row]) })
	case *file.Int64ColumnChunkWriter:
		if v != nil && v.Type.Kind == column.Decimal {
			return writeValues(e, w.WriteBatch, &e.int64s, func(row int) int64 { return int64(v.Decimals[row].Lo) })
		}
		return writeValues(e, w.WriteBatch, &e.int64s, func(row int) int64 { return v.Ints[row] })
	case *file.Float32ColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.float32s, func(row int) float32 { return float32(v.Floats[row]) })
	case *file.Float64ColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.float64s, func(row int) float64 { return v.Floats[row] })
	case *file.ByteArrayColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.texts, func(row int) parquet.ByteArray { return v.Text(row) })
	case *file.FixedLenByteArrayColumnChunkWriter:
		all := make([]byte, 0, decimalBytes*len(e.rows))
		return writeValues(e, w.WriteBatch, &e.decimals, func(row int) parquet.FixedLenByteArray {
			all = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(all, uint64(v.Decimals[row].Hi)), v.Decimals[row].Lo)
			return all[len(all)-decimalBytes:]
		})
	}
	return fmt.Errorf("no type is stored as %s", chunk.Type())
}

// writeOrigin fills _file or _loaded_at, whichever chunk is.
func (e *encoder) writeOrigin(chunk file.ColumnChunkWriter, rows int, from origin) error {
	e.define(rows, func(int) bool { return true })
	if w, ok := chunk.(*file.Int64ColumnChunkWriter); ok {
		return writeValues(e, w.WriteBatch, &e.int64s, func(int) int64 { return from.loadedAt })
	}
	return writeValues(e, chunk.(*file.ByteArrayColumnChunkWriter).WriteBatch, &e.texts, func(int) parquet.ByteArray { return from.file })
}

func (e *encoder) define(rows int, hasValue func(row int) bool) {
	e.levels, e.rows = slices.Grow(e.levels[:0], rows)[:rows], slices.Grow(e.rows[:0], rows)
	for row := range rows {
		if e.levels[row] = 0; hasValue(row) {
			e.levels[row], e.rows = 1, append(e.rows, row)
		}
	}
}

func writeValues[T any](e *encoder, write func(values []T, levels, repeats []int16) (int64, error), buffer *[]T, value func(row int) T) error {
	values := slices.Grow((*buffer)[:0], len(e.rows))
	for _, row := range e.rows {
		values = append(values, value(row))
	}
	*buffer = values
	_, err := write(values, e.levels, nil)
	return err
}

package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
)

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

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// write adds one of the vectors of [Rows] to a column.
func (e *encoder) write(chunk file.ColumnChunkWriter, rows int, v *column.Vector) error {
	e.define(rows, v)
	if len(e.rows) < rows && chunk.Descr().MaxDefinitionLevel() == 0 {
		return fmt.Errorf("column %q must have a value in every row", chunk.Descr().Name())
	}
	isDecimal := v != nil && v.Type.Kind == column.Decimal
	switch w := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.bools, func(row int) bool { return v.Ints[row] != 0 })
	case *file.Int32ColumnChunkWriter:
		if isDecimal {
			return writeValues(e, w.WriteBatch, &e.int32s, func(row int) int32 { return int32(v.Decimals[row].Lo) })
		}
		return writeValues(e, w.WriteBatch, &e.int32s, func(row int) int32 { return int32(v.Ints[row]) })
	case *file.Int64ColumnChunkWriter:
		if isDecimal {
			return writeValues(e, w.WriteBatch, &e.int64s, func(row int) int64 { return int64(v.Decimals[row].Lo) })
		}
		return writeValues(e, w.WriteBatch, &e.int64s, func(row int) int64 { return v.Ints[row] })
	case *file.Float32ColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.float32s, func(row int) float32 { return float32(v.Floats[row]) })
	case *file.Float64ColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.float64s, func(row int) float64 { return v.Floats[row] })
	case *file.ByteArrayColumnChunkWriter:
		return writeValues(e, w.WriteBatch, &e.texts, func(row int) parquet.ByteArray {
			if v.Bytes == nil {
				return parquet.ByteArray{} // the column's bounds would leave a nil one out
			}
			return v.Text(row)
		})
	case *file.FixedLenByteArrayColumnChunkWriter:
		all, length := make([]byte, 0, 16*len(e.rows)), w.Descr().TypeLength()
		return writeValues(e, w.WriteBatch, &e.decimals, func(row int) parquet.FixedLenByteArray {
			all = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(all, uint64(v.Decimals[row].Hi)), v.Decimals[row].Lo)
			return all[len(all)-length:]
		})
	}
	return fmt.Errorf("no type is stored as %s", chunk.Type())
}

func (e *encoder) define(rows int, v *column.Vector) {
	e.levels, e.rows = slices.Grow(e.levels[:0], rows)[:rows], slices.Grow(e.rows[:0], rows)
	if clear(e.levels); v == nil {
		return
	}
	last := v.Len() - 1
	for row := range rows {
		if at := min(row, last); !v.Nulls[at] {
			e.levels[row], e.rows = 1, append(e.rows, at)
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

// isVaried reports whether the first values of a column are nearly all distinct,
// so that a dictionary would only cost time.
func isVaried(batches []Rows, index int) bool {
	const minSample, maxSample = 256, 4096
	seen, distinct := 0, map[uint64]struct{}{}
	for _, rows := range batches {
		v := rows.Vectors[index]
		for row := 0; v != nil && row < v.Len() && v.Len() == rows.Len && seen < maxSample; row++ {
			if !v.Nulls[row] {
				distinct[fingerprint(v, row)] = struct{}{}
				seen++
			}
		}
	}
	return seen >= minSample && len(distinct) > seen*95/100
}

func fingerprint(v *column.Vector, row int) uint64 {
	switch {
	case len(v.Ints) > 0:
		return uint64(v.Ints[row])
	case len(v.Decimals) > 0:
		return v.Decimals[row].Lo
	case len(v.Floats) > 0:
		return math.Float64bits(v.Floats[row])
	}
	return xxh3.Hash(v.Text(row))
}

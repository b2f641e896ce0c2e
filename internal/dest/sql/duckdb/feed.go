//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime"
	"unsafe"

	duck "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

const feedFunction = "_sluice_rows"

// A feed is the table function through which rows enter DuckDB. It writes whole
// vectors in DuckDB's own layout, since a call for each value would cost more
// than all the parsing. An instance has one writer at a time, and so one feed.
type feed struct {
	columns []duck.ColumnInfo
	source  dialect.Source
	// The rows of batch from row on have yet to be written.
	batch dialect.Rows
	row   int
	// texts holds the long texts of one chunk, which DuckDB reads in place.
	texts  []byte
	pinner runtime.Pinner
	// fed counts from the start of the transaction.
	fed volume
}

func (f *feed) register(conn *sql.Conn) error {
	return duck.RegisterTableUDF(conn, feedFunction, duck.ChunkTableFunction{
		BindArguments: func(map[string]any, ...any) (duck.ChunkTableSource, error) { return f, nil },
	})
}

func (d *database) Copy(ctx context.Context, conn *sql.Conn, table dialect.Name, columns []dialect.Column, rows dialect.Source) error {
	first, ok := rows()
	if !ok {
		return nil
	}
	d.allow(conn, memoryFor(first))
	f := &d.feed
	f.columns, f.source, f.batch, f.row = nil, rows, first, 0
	defer func() {
		f.pinner.Unpin()
		f.source, f.batch = nil, dialect.Rows{}
	}()
	for i, c := range columns {
		info, err := typeInfo(c.Type)
		if err != nil {
			return err
		}
		f.columns = append(f.columns, duck.ColumnInfo{Name: fmt.Sprint("c", i), T: info})
	}
	_, err := conn.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) FROM %s()", traits.Table(table), traits.Names("", columns), feedFunction))
	return err
}

// A decimal of up to shortDecimal digits is written in 64 bits, and any other in 128.
const shortDecimal = 18

// typeInfo returns the type that is written, which INSERT casts to the column's.
func typeInfo(t column.Type) (duck.TypeInfo, error) {
	switch {
	case t.Kind == column.Decimal && t.Precision <= shortDecimal:
		return duck.NewDecimalInfo(shortDecimal, uint8(t.Scale))
	case t.Kind == column.Decimal:
		return duck.NewDecimalInfo(column.MaxPrecision, uint8(t.Scale))
	}
	return duck.NewTypeInfo([...]duck.Type{
		column.Boolean: duck.TYPE_BOOLEAN, column.Integer: duck.TYPE_BIGINT, column.Float: duck.TYPE_DOUBLE,
		column.Date: duck.TYPE_DATE, column.Timestamp: duck.TYPE_TIMESTAMP, column.TimestampTZ: duck.TYPE_TIMESTAMP_TZ,
		column.Text: duck.TYPE_VARCHAR, column.JSON: duck.TYPE_VARCHAR, column.Binary: duck.TYPE_BLOB,
	}[t.Kind])
}

func (f *feed) ColumnInfos() []duck.ColumnInfo   { return f.columns }
func (*feed) Cardinality() *duck.CardinalityInfo { return nil }
func (*feed) Init()                              {}

// FillChunk writes as many batches as fit, so that tiny files share a chunk.
func (f *feed) FillChunk(chunk duck.DataChunk) error {
	// The driver keeps the chunk's handle to itself.
	handle := mapping.DataChunk{Ptr: reflect.ValueOf(chunk).FieldByName("chunk").FieldByName("Ptr").UnsafePointer()}
	vectors := make([]vector, len(f.columns))
	for i := range vectors {
		v := mapping.DataChunkGetVector(handle, mapping.IdxT(i))
		vectors[i] = vector{data: mapping.VectorGetData(v), validity: mapping.VectorGetValidity(v)}
	}
	f.pinner.Unpin()
	f.texts = f.texts[:0]

	size, capacity := 0, duck.GetDataChunkCapacity()
	for size < capacity && len(f.texts) < maxChunkText && f.source != nil {
		if f.row == f.batch.Len {
			var more bool
			f.row = 0
			if f.batch, more = f.source(); !more {
				f.source = nil
			}
			continue
		}
		n := min(f.batch.Len-f.row, capacity-size)
		for i, from := range f.batch.Vectors {
			f.write(span{vectors[i], size, n}, from)
		}
		size, f.row = size+n, f.row+n
	}
	f.fed.rows, f.fed.textBytes = f.fed.rows+size, f.fed.textBytes+len(f.texts)
	return chunk.SetSize(size)
}

// maxChunkText ends a chunk early where its rows are very long.
const maxChunkText = 8 << 20

// A vector is the memory of one column of a chunk.
type vector struct{ data, validity unsafe.Pointer }

// A span is n rows of a vector, from start on.
type span struct {
	vector
	start, n int
}

func values[T any](s span) []T { return unsafe.Slice((*T)(s.data), s.start+s.n)[s.start:] }

func (s span) setNull(i int) {
	row := s.start + i
	unsafe.Slice((*uint64)(s.validity), row/64+1)[row/64] &^= 1 << (row % 64)
}

func (f *feed) write(to span, from *column.Vector) {
	constant := from == nil || from.Len() == 1
	if from == nil || from.HasNulls {
		for i := range to.n {
			if from == nil || from.Nulls[min(f.row+i, from.Len()-1)] {
				to.setNull(i)
			}
		}
	}
	if from == nil {
		return
	}
	start, end := f.row, f.row+to.n
	if constant {
		start, end = 0, 1
	}
	switch kind := from.Type.Kind; {
	case kind == column.Boolean:
		narrow(values[uint8](to), from.Ints[start:end])
	case kind == column.Date:
		narrow(values[int32](to), from.Ints[start:end])
	case kind == column.Float:
		fill(values[float64](to), from.Floats[start:end])
	case kind == column.Decimal && from.Type.Precision > shortDecimal:
		fill(values[column.Int128](to), from.Decimals[start:end])
	case kind == column.Decimal:
		out := values[uint64](to)
		for i, value := range from.Decimals[start:end] {
			out[i] = value.Lo
		}
		repeat(out, end-start)
	case len(from.Offsets) > 0:
		f.writeTexts(values[text](to), from, start, end)
	default:
		fill(values[int64](to), from.Ints[start:end])
	}
}

// repeat fills out with the first of its values, unless all are written.
func repeat[T any](out []T, written int) {
	for i := written; i < len(out); i++ {
		out[i] = out[0]
	}
}

func fill[T any](out, from []T) { repeat(out, copy(out, from)) }

func narrow[T uint8 | int32](out []T, from []int64) {
	for i, value := range from {
		out[i] = T(value)
	}
	repeat(out, len(from))
}

// A text is duckdb_string_t: a length, and then either the bytes padded with
// zeros, or the first four and a pointer to all.
type text struct {
	length uint32
	bytes  [12]byte
}

func (f *feed) writeTexts(out []text, from *column.Vector, start, end int) {
	base := from.Offsets[start]
	var address uintptr // of a copy of the texts, once one needs it
	for i := range end - start {
		value := from.Text(start + i)
		t := &out[i]
		*t = text{length: uint32(len(value))}
		if len(value) <= len(t.bytes) {
			copy(t.bytes[:], value)
			continue
		}
		if address == 0 {
			address = f.keep(from.Bytes[base:from.Offsets[end]])
		}
		copy(t.bytes[:4], value[:4])
		binary.NativeEndian.PutUint64(t.bytes[4:], uint64(address)+uint64(from.Offsets[start+i]-base))
	}
	repeat(out, end-start)
}

// keep copies data to where it stays until the next chunk, and returns its address.
func (f *feed) keep(data []byte) uintptr {
	if cap(f.texts)-len(f.texts) < len(data) {
		f.texts = make([]byte, 0, 2*(len(f.texts)+len(data))) // the pinner holds on to the old one
	}
	f.texts = append(f.texts, data...)
	first := &f.texts[len(f.texts)-len(data)]
	f.pinner.Pin(first)
	return uintptr(unsafe.Pointer(first))
}

package format

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
)

// parquetLevels are the levels at which a node is there, and at which it repeats.
type parquetLevels struct{ definition, repetition int16 }

// A parquetLeaf is a cursor over one stored column.
type parquetLeaf struct {
	of       scalarType
	physical parquet.Type
	unsigned bool
	levels   parquetLevels
	chunk    file.ColumnChunkReader
	// size is how many entries are decoded at once.
	size int

	// The entries from at to end are decoded, and the next that is not null has the
	// value at next, in the slice of its physical type. Bytes are the page's own.
	at, end, next int
	*leafBuffers
}

type leafBuffers struct {
	definitions, repetitions []int16
	bools                    []bool
	int32s                   []int32
	int64s                   []int64
	int96s                   []parquet.Int96
	float32s                 []float32
	float64s                 []float64
	arrays                   []parquet.ByteArray
	fixed                    []parquet.FixedLenByteArray
}

// spareLeafBuffers has a pool for each physical type, since small files are many.
var spareLeafBuffers [8]sync.Pool

func (l *parquetLeaf) release() {
	clear(l.arrays[:cap(l.arrays)]) // which would keep pages alive
	clear(l.fixed[:cap(l.fixed)])
	spareLeafBuffers[l.physical].Put(l.leafBuffers)
}

func newParquetLeaf(n *schema.PrimitiveNode, levels parquetLevels) *parquetLeaf {
	l := &parquetLeaf{physical: n.PhysicalType(), levels: levels}
	if l.leafBuffers, _ = spareLeafBuffers[l.physical].Get().(*leafBuffers); l.leafBuffers == nil {
		l.leafBuffers = new(leafBuffers)
	}
	switch l.physical {
	case parquet.Types.Boolean:
		l.of.kind = booleanScalar
	case parquet.Types.Int32, parquet.Types.Int64:
		l.of.kind = integerScalar
	case parquet.Types.Int96:
		l.of = scalarType{kind: timestampScalar, digits: 6, zoned: true}
	case parquet.Types.Float:
		l.of = scalarType{kind: floatScalar, bits: 32}
	case parquet.Types.Double:
		l.of.kind = floatScalar
	default:
		l.of.kind = bytesScalar
	}
	switch t := n.LogicalType().(type) { // the library has checked that it suits the physical type
	case schema.NullLogicalType:
		l.of = scalarType{}
	case schema.StringLogicalType, schema.EnumLogicalType:
		l.of.kind = textScalar
	case schema.JSONLogicalType:
		l.of.kind = jsonScalar
	case schema.UUIDLogicalType:
		l.of.kind = uuidScalar
	case schema.Float16LogicalType:
		l.of = scalarType{kind: floatScalar, bits: 32}
	case schema.DateLogicalType:
		l.of.kind = dateScalar
	case schema.DecimalLogicalType:
		l.of = scalarType{kind: decimalScalar, precision: int(t.Precision()), scale: int(t.Scale())}
	case schema.IntLogicalType:
		if l.unsigned = !t.IsSigned(); l.unsigned && t.BitWidth() == 64 {
			l.of.kind = unsignedScalar
		}
	case schema.TimeLogicalType:
		l.of = scalarType{kind: timeScalar, digits: digitsOf(t.TimeUnit())}
	case schema.TimestampLogicalType:
		l.of = scalarType{kind: timestampScalar, digits: digitsOf(t.TimeUnit()), zoned: t.IsAdjustedToUTC() || t.IsFromConvertedType()}
	}
	return l
}

func digitsOf(unit schema.TimeUnitType) int {
	switch unit {
	case schema.TimeUnitMillis:
		return 3
	case schema.TimeUnitNanos:
		return 9
	}
	return 6
}

var errShortColumn = errors.New("it has fewer rows than its row group")

// more reports whether there is another entry, and decodes some if it must.
func (l *parquetLeaf) more() (bool, error) {
	const emptyPages = 8 // the library takes each for the end
	for try := 0; l.at == l.end && try < emptyPages; try++ {
		if err := l.decode(); err != nil {
			return false, err
		}
	}
	return l.at < l.end, nil
}

// need is more, where there has to be.
func (l *parquetLeaf) need() error {
	if l.at < l.end {
		return nil
	}
	more, err := l.more()
	if err == nil && !more {
		return errShortColumn
	}
	return err
}

func (l *parquetLeaf) decode() (err error) {
	if l.definitions = slices.Grow(l.definitions[:0], l.size)[:l.size]; l.levels.repetition > 0 {
		l.repetitions = slices.Grow(l.repetitions[:0], l.size)[:l.size]
	}
	if l.levels.definition == 0 {
		clear(l.definitions) // the library leaves them alone
	}
	switch chunk := l.chunk.(type) {
	case *file.BooleanColumnChunkReader:
		return decodeInto(l, &l.bools, chunk.ReadBatchInPage)
	case *file.Int32ColumnChunkReader:
		return decodeInto(l, &l.int32s, chunk.ReadBatchInPage)
	case *file.Int64ColumnChunkReader:
		return decodeInto(l, &l.int64s, chunk.ReadBatchInPage)
	case *file.Int96ColumnChunkReader:
		return decodeInto(l, &l.int96s, chunk.ReadBatchInPage)
	case *file.Float32ColumnChunkReader:
		return decodeInto(l, &l.float32s, chunk.ReadBatchInPage)
	case *file.Float64ColumnChunkReader:
		return decodeInto(l, &l.float64s, chunk.ReadBatchInPage)
	case *file.ByteArrayColumnChunkReader:
		return decodeInto(l, &l.arrays, chunk.ReadBatchInPage)
	case *file.FixedLenByteArrayColumnChunkReader:
		return decodeInto(l, &l.fixed, chunk.ReadBatchInPage)
	}
	return errors.New("it has no known type")
}

// decodeInto leaves as many values as there were, so that a page with too few panics.
func decodeInto[T any](l *parquetLeaf, values *[]T, read func(int64, []T, []int16, []int16) (int64, int, error)) error {
	all := slices.Grow((*values)[:0], l.size)[:l.size]
	entries, count, err := read(int64(l.size), all, l.definitions, l.repetitions)
	*values, l.at, l.end, l.next = all[:count], 0, int(entries), 0
	return err
}

// take returns the value of the current entry, which must have one, and moves on.
func (l *parquetLeaf) take() (v scalar) {
	i := l.next
	l.at, l.next = l.at+1, i+1
	switch l.physical {
	case parquet.Types.Boolean:
		if l.bools[i] {
			v.n = 1
		}
	case parquet.Types.Int32:
		if v.n = int64(l.int32s[i]); l.unsigned {
			v.n = int64(uint32(v.n))
		}
	case parquet.Types.Int64:
		v.n = l.int64s[i]
	case parquet.Types.Int96:
		// Nanoseconds into a Julian day. Spark's sums wrap around for the furthest years, so these do too.
		const daysTo1970, microsPerDay = 2440588, 24 * 60 * 60 * 1_000_000
		nanos, day := int64(binary.LittleEndian.Uint64(l.int96s[i][:])), int64(int32(binary.LittleEndian.Uint32(l.int96s[i][8:])))
		v.n, v.nanos = (day-daysTo1970)*microsPerDay+nanos/1000, nanos%1000
	case parquet.Types.Float:
		v.f = float64(l.float32s[i])
	case parquet.Types.Double:
		v.f = l.float64s[i]
	case parquet.Types.ByteArray:
		v.bytes = l.arrays[i]
	default:
		if v.bytes = l.fixed[i]; l.of.kind == floatScalar {
			v.f = float64(float16.FromLEBytes(v.bytes).Float32())
		}
	}
	return v
}

// fill adds rows of a column that is not nested.
func (l *parquetLeaf) fill(b *column.Batch, c *column.Column, rows int) error {
	for c.Len() < rows {
		if err := l.need(); err != nil {
			return err
		}
		end := min(l.end, l.at+rows-c.Len())
		if done, err := l.fillUsual(b, c, l.definitions[l.at:end]); err != nil {
			return err
		} else if done {
			l.at = end
		}
		for l.at < end {
			if l.definitions[l.at] < l.levels.definition {
				addNull(c)
				l.at++
			} else if err := addScalar(b, c, &l.of, l.take()); err != nil {
				return err
			}
		}
	}
	return nil
}

// fillUsual is the fast path, for values that need no change but to be widened.
func (l *parquetLeaf) fillUsual(b *column.Batch, c *column.Column, definitions []int16) (done bool, err error) {
	v := c.Typed
	asItIs := l.of.kind == integerScalar && !l.unsigned || l.of.kind == dateScalar || l.of.kind == timestampScalar && l.of.digits == 6
	switch {
	case l.of.kind == textScalar:
		return true, l.fillTexts(b, c, definitions)
	case v == nil:
		return false, nil
	case l.physical == parquet.Types.Int64 && asItIs:
		v.Ints = spread(l, v, v.Ints, l.int64s, definitions)
	case l.physical == parquet.Types.Int32 && asItIs:
		v.Ints = spread(l, v, v.Ints, l.int32s, definitions)
	case l.physical == parquet.Types.Double && l.of.kind == floatScalar:
		v.Floats = spread(l, v, v.Floats, l.float64s, definitions)
	case l.physical == parquet.Types.Float && l.of.kind == floatScalar:
		v.Floats = spread(l, v, v.Floats, l.float32s, definitions)
	default:
		return false, nil
	}
	return true, nil
}

// spread appends values with a zero for each null between them.
func spread[To int64 | float64, From int32 | int64 | float32 | float64](l *parquetLeaf, v *column.Vector, to []To, from []From, definitions []int16) []To {
	first, n := len(to), len(definitions)
	to, v.Nulls = slices.Grow(to, n)[:first+n], slices.Grow(v.Nulls, n)[:first+n]
	values, nulls, next, defined := to[first:], v.Nulls[first:], l.next, l.levels.definition
	for i, definition := range definitions {
		if nulls[i] = definition < defined; nulls[i] {
			values[i] = 0
		} else {
			values[i] = To(from[next])
			next++
		}
	}
	v.HasNulls, l.next = v.HasNulls || next-l.next < n, next
	return to
}

func (l *parquetLeaf) fillTexts(b *column.Batch, c *column.Column, definitions []int16) error {
	data, first := b.Data, len(b.Data)
	for _, definition := range definitions {
		var value column.Cell
		if definition >= l.levels.definition {
			text := l.arrays[l.next]
			if len(data)+len(text) > maxBlock {
				return errBlockTooLarge
			}
			if len(text) > 0 && !utf8.RuneStart(text[0]) { // or it could complete the one before
				return errNotUTF8
			}
			value = column.Cell{Start: uint32(len(data)), End: uint32(len(data) + len(text)), Class: column.Quoted}
			data = append(data, text...)
			l.next++
		}
		c.Cells = append(c.Cells, value)
	}
	if b.Data = data; !utf8.Valid(data[first:]) {
		return errNotUTF8
	}
	return nil
}

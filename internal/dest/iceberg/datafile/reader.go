package datafile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/column"
)

// tailBytes is how much of a file's end is fetched at once: its footer, or all of a small file.
const tailBytes = 256 << 10

// A Source is a file that can be read in parts.
type Source interface {
	Size() int64
	ReadAt(ctx context.Context, p []byte, offset int64) error
}

// A Reader reads the columns of a Parquet file by their field IDs. It is safe for concurrent use.
type Reader struct {
	source Source
	tail   []byte
	footer *metadata.FileMetaData
	// fields have the type Unknown where sluice cannot read them.
	fields []Field
}

// Open reads a file's footer.
func Open(ctx context.Context, source Source) (*Reader, error) {
	r := &Reader{source: source, tail: make([]byte, min(tailBytes, source.Size()))}
	if err := source.ReadAt(ctx, r.tail, source.Size()-int64(len(r.tail))); err != nil {
		return nil, err
	}
	whole, err := file.NewParquetReader(r.section(ctx))
	if err != nil {
		return nil, err
	}
	r.footer = whole.MetaData()
	r.footer.WriterVersion() // which it would otherwise work out on several goroutines
	for i := range r.footer.Schema.NumColumns() {
		c := r.footer.Schema.Column(i)
		if c.SchemaNode().FieldID() <= 0 {
			return nil, errors.New("its columns have no field IDs, as in a file that was imported into the table; have another engine rewrite the table's data files")
		}
		r.fields = append(r.fields, Field{Name: c.Name(), ID: int(c.SchemaNode().FieldID()), Type: typeIn(c)})
	}
	return r, nil
}

type readerAt func(p []byte, offset int64) error

func (f readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := f(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *Reader) section(ctx context.Context) *io.SectionReader {
	size := r.source.Size()
	return io.NewSectionReader(readerAt(func(p []byte, offset int64) error {
		if start := size - int64(len(r.tail)); offset >= start {
			copy(p, r.tail[offset-start:])
			return nil
		}
		return r.source.ReadAt(ctx, p, offset)
	}), 0, size)
}

func typeIn(c *schema.Column) column.Type {
	if c.MaxRepetitionLevel() > 0 || c.MaxDefinitionLevel() > 1 {
		return column.Type{}
	}
	switch logical := c.LogicalType().(type) {
	case schema.DecimalLogicalType:
		return column.Type{Kind: column.Decimal, Precision: int(logical.Precision()), Scale: int(logical.Scale())}
	case schema.DateLogicalType:
		return column.Type{Kind: column.Date}
	case schema.StringLogicalType:
		return column.Type{Kind: column.Text}
	case schema.TimestampLogicalType:
		if logical.TimeUnit() != schema.TimeUnitMicros {
			return column.Type{}
		} else if logical.IsAdjustedToUTC() {
			return column.Type{Kind: column.TimestampTZ}
		}
		return column.Type{Kind: column.Timestamp}
	}
	return map[parquet.Type]column.Type{
		parquet.Types.Boolean: {Kind: column.Boolean}, parquet.Types.Int32: {Kind: column.Integer, Bits: 32}, parquet.Types.Int64: {Kind: column.Integer},
		parquet.Types.Float: {Kind: column.Float, Bits: 32}, parquet.Types.Double: {Kind: column.Float}, parquet.Types.ByteArray: {Kind: column.Binary},
	}[c.PhysicalType()]
}

// Has reports whether the file holds values of a column.
func (r *Reader) Has(c Column) bool { return c.in(r.fields) >= 0 }

// Groups returns the number of row groups.
func (r *Reader) Groups() int { return r.footer.NumRowGroups() }

// GroupRows returns the number of rows in a row group.
func (r *Reader) GroupRows(group int) int64 { return r.footer.RowGroup(group).NumRows() }

// Bounds returns the least and the greatest value of a column in a row group, if the
// file says. Text and whole numbers are spelled as in a manifest.
func (r *Reader) Bounds(group int, c Column) (least, greatest []byte, known bool) {
	if at := c.in(r.fields); at >= 0 && r.fields[at].Type.Kind == c.Type.Kind {
		if _, stats := statisticsOf(r.footer, group, at); stats != nil && stats.HasMinMax() {
			least, greatest = stats.EncodeMin(), stats.EncodeMax()
		}
	}
	return least, greatest, len(least) > 0 && len(greatest) > 0 // one that was too long to store reads as empty
}

// Scan calls visit with each run of at most batchRows rows of a row group, as
// values of these columns. The vectors are reused for the next run.
func (r *Reader) Scan(ctx context.Context, group int, columns []Column, batchRows int, visit func(Rows) error) error {
	whole, err := file.NewParquetReader(r.section(ctx), file.WithMetadata(r.footer))
	if err != nil {
		return err
	}
	var fields []Field
	var chunks []*chunkReader
	var fetching errgroup.Group
	fetching.SetLimit(16)
	for _, c := range columns {
		at := c.in(r.fields)
		if at < 0 {
			continue
		}
		field, chunk := r.fields[at], new(chunkReader)
		// Under its own ID a column has its own type, whatever a writer has called it.
		if field.ID == c.ID && sameValues(field.Type.Kind, c.Type.Kind) {
			field.Type = c.Type
		}
		fields, chunks = append(fields, field), append(chunks, chunk)
		fetching.Go(func() (err error) {
			if field.Type.Kind == column.Unknown {
				return fmt.Errorf("column %q is not stored as Iceberg specifies; have another engine rewrite the table's data files", c.Name)
			}
			chunk.ColumnChunkReader, err = whole.RowGroup(group).Column(at)
			return err
		})
	}
	if err := fetching.Wait(); err != nil {
		return err
	}
	for left := r.GroupRows(group); left > 0 && err == nil; left -= int64(batchRows) {
		rows := Rows{Len: int(min(left, int64(batchRows)))}
		for i, chunk := range chunks {
			err = cmp.Or(err, chunk.read(fields[i].Type, rows.Len))
			rows.Vectors = append(rows.Vectors, &chunk.vector)
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			rows, err = Adapt(rows, fields, columns)
		}
		if err == nil {
			err = visit(rows)
		}
	}
	return err
}

func sameValues(a, b column.Kind) bool {
	in := func(x, y column.Kind) bool { return (a == x || a == y) && (b == x || b == y) }
	return in(column.Text, column.Binary) || in(column.Timestamp, column.TimestampTZ)
}

// A chunkReader reads one column of one row group.
type chunkReader struct {
	file.ColumnChunkReader
	vector column.Vector
	levels []int16
}

func (c *chunkReader) read(t column.Type, rows int) error {
	v := &c.vector
	v.Reset(t, rows)
	setInt := func(row int, n int64) {
		if t.Kind == column.Decimal {
			v.Decimals[row] = column.Int128{Lo: uint64(n), Hi: n >> 63}
		} else {
			v.Ints[row] = n
		}
	}
	switch r := c.ColumnChunkReader.(type) {
	case *file.BooleanColumnChunkReader:
		return readValues(c, r.ReadBatch, func(row int, b bool) {
			if b {
				v.Ints[row] = 1
			}
		})
	case *file.Int32ColumnChunkReader:
		return readValues(c, r.ReadBatch, func(row int, n int32) { setInt(row, int64(n)) })
	case *file.Int64ColumnChunkReader:
		return readValues(c, r.ReadBatch, setInt)
	case *file.Float32ColumnChunkReader:
		return readValues(c, r.ReadBatch, func(row int, f float32) { v.Floats[row] = float64(f) })
	case *file.Float64ColumnChunkReader:
		return readValues(c, r.ReadBatch, func(row int, f float64) { v.Floats[row] = f })
	case *file.FixedLenByteArrayColumnChunkReader:
		return readValues(c, r.ReadBatch, func(row int, b parquet.FixedLenByteArray) { v.Decimals[row] = decimalOf(b) })
	case *file.ByteArrayColumnChunkReader:
		if t.Kind == column.Decimal {
			return readValues(c, r.ReadBatch, func(row int, b parquet.ByteArray) { v.Decimals[row] = decimalOf(b) })
		}
		err := readValues(c, r.ReadBatchInPage, func(row int, b parquet.ByteArray) {
			v.Bytes = append(v.Bytes, b...)
			v.Offsets[row+1] = uint32(len(v.Bytes))
		})
		for row := 0; row < rows && v.HasNulls; row++ {
			v.Offsets[row+1] = max(v.Offsets[row+1], v.Offsets[row])
		}
		return err
	}
	return fmt.Errorf("no type is stored as %s", c.Type())
}

func readValues[T any](c *chunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), set func(row int, value T)) error {
	rows, optional := c.vector.Len(), c.Descriptor().MaxDefinitionLevel() > 0
	values := make([]T, rows)
	c.levels = slices.Grow(c.levels[:0], rows)[:rows]
	for row := 0; row < rows; {
		count, _, err := read(int64(rows-row), values, c.levels, nil)
		if err = cmp.Or(err, c.Err()); err != nil || count == 0 {
			return fmt.Errorf("column %q: %w", c.Descriptor().Name(), cmp.Or(err, io.ErrUnexpectedEOF))
		}
		next := 0
		for _, level := range c.levels[:count] {
			if optional && level == 0 {
				c.vector.Nulls[row], c.vector.HasNulls = true, true
			} else {
				set(row, values[next])
				next++
			}
			row++
		}
	}
	return nil
}

// decimalOf reads big-endian two's complement.
func decimalOf(b []byte) column.Int128 {
	var all [16]byte
	for i := 0; len(b) > 0 && b[0] >= 0x80 && i < len(all); i++ {
		all[i] = 0xff
	}
	b = b[max(len(b)-len(all), 0):]
	copy(all[len(all)-len(b):], b)
	return column.Int128{Hi: int64(binary.BigEndian.Uint64(all[:])), Lo: binary.BigEndian.Uint64(all[8:])}
}

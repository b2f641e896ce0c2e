package format

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

// parquetRows reads a Parquet file, whose columns come with their types.
type parquetRows struct {
	records pqarrow.RecordReader
	names   []string
	types   []column.Type
	// rows have been read, of the total that the file's footer promises.
	rows, total int64
	started     bool
}

func (r *Reader) openParquet(body io.Reader, held *closers) (d decoder, err error) {
	content, err := r.spool(body, held)
	if err != nil {
		return nil, err
	}
	defer explainParquet(&err)
	properties := parquet.NewReaderProperties(arrowMemory{})
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxParquetBlock, maxParquetBlock
	// Otherwise each column of a row group is read into memory whole.
	properties.BufferedStreamEnabled = content.Size() >= spoolInMemory
	f, err := file.NewParquetReader(content, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	if f.MetaData().Schema.NumColumns() > maxColumns {
		return nil, errTooManyColumns
	}
	for _, group := range f.MetaData().RowGroups {
		if r.expanded += group.TotalByteSize; tooExpanded(r.expanded, r.stored.count) {
			return nil, errExpands
		}
	}
	// The Arrow schema that some writers add tells nothing more about the values,
	// and one wrong byte in it can make its parser exhaust the memory.
	f.MetaData().FileMetaData.KeyValueMetadata = nil
	batchSize := min(column.MaxRows, maxCells/max(f.MetaData().Schema.NumColumns(), 1))
	table, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: int64(batchSize)}, arrowMemory{})
	if err != nil {
		return nil, err
	}
	p := &parquetRows{total: f.NumRows()}
	if p.records, err = table.GetRecordReader(r.stored.ctx, nil, nil); err != nil {
		return nil, err
	}
	held.add(p.records.Release)
	var names nameSet
	for i, field := range p.records.Schema().Fields() {
		if field.Name == "" {
			field.Name = numberedName(i)
		}
		t := arrowType(field.Type)
		switch f.MetaData().Schema.Root().Field(i).LogicalType().(type) { // Arrow takes these for bytes
		case schema.JSONLogicalType:
			t.Kind = column.JSON
		case schema.EnumLogicalType:
			t.Kind = column.Text
		}
		p.names, p.types = append(p.names, names.add(field.Name)), append(p.types, t)
	}
	return p, nil
}

// explainParquet rewords the library's errors. It reports some damage by panicking.
func explainParquet(err *error) {
	if cause := recover(); cause != nil {
		if *err, _ = cause.(error); *err == nil {
			*err = fmt.Errorf("%v", cause)
		}
	}
	if *err != nil {
		*err = damaged(parquetKind, *err)
	}
}

func (p *parquetRows) fill(b *column.Batch) error {
	record, err := p.read()
	switch {
	case err != nil:
		return err
	case record == nil && p.started:
		return io.EOF
	}
	p.started = true
	for i, name := range p.names {
		c := b.AddColumn(name)
		c.Declared = p.types[i]
		if record == nil {
			continue
		}
		if err := fillFromArrow(b, c, record.Column(i)); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	for i := int64(0); record != nil && i < record.NumRows(); i++ {
		p.rows++
		b.Lines = append(b.Lines, p.rows)
	}
	return nil
}

// read returns the next rows, or nil at the end.
func (p *parquetRows) read() (record arrow.RecordBatch, err error) {
	defer explainParquet(&err)
	if p.records.Next() {
		return p.records.RecordBatch(), nil
	}
	if err := p.records.Err(); err != nil && !eof.Reached(err) {
		return nil, err
	}
	if p.rows != p.total {
		return nil, fmt.Errorf("it has %d of its %d rows", p.rows, p.total)
	}
	return nil, nil
}

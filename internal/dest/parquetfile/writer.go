// Package parquetfile writes column vectors as a Parquet file.
package parquetfile

import (
	"cmp"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/scratch"
)

// CreatedBy is what a file says of its writer.
const CreatedBy = "sluice"

// parallelRows is the size of a write from which its columns are encoded at once.
const parallelRows = 8 * column.MaxRows

// Rows have one vector for each field. A nil vector stands for nulls, and a
// vector of one value for that value in every row.
type Rows struct {
	Len     int
	Vectors []*column.Vector
}

// A Writer makes one file. A store has to know a file's size first, so the file
// is spooled until it is whole. Call [Writer.Discard] when done with it.
type Writer struct {
	// Tiny, set before the first write, leaves out dictionaries, which would cost more than they save.
	Tiny bool

	fields []Field
	spool  scratch.Buffer
	file   *file.Writer
	group  file.BufferedRowGroupWriter
}

// NewWriter begins a file.
func NewWriter(fields []Field) *Writer { return &Writer{fields: fields} }

// start writes the header. The first rows decide which columns get a dictionary.
func (w *Writer) start(first []Rows) error {
	if w.file != nil {
		return nil
	}
	properties := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1), parquet.WithCreatedBy(CreatedBy),
		parquet.WithDictionaryDefault(!w.Tiny),
	}
	for i := 0; i < len(w.fields) && !w.Tiny; i++ {
		properties = append(properties, parquet.WithDictionaryFor(w.fields[i].Name, !isVaried(first, i)))
	}
	columns, err := Schema(w.fields)
	if err != nil {
		return err
	}
	w.file, err = file.NewParquetWriterWithError(&w.spool, columns.Root(), file.WithWriterProps(parquet.NewWriterProperties(properties...)))
	return err
}

// Write adds rows to the row group, which is held in memory until it ends.
func (w *Writer) Write(batches ...Rows) (err error) {
	count := 0
	for _, rows := range batches {
		count += rows.Len
	}
	if count == 0 {
		return nil
	}
	if err := w.start(batches); err != nil {
		return err
	}
	if w.group == nil {
		if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	var columns errgroup.Group
	columns.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(w.fields) && err == nil; i++ {
		if count >= parallelRows {
			columns.Go(func() error { return w.writeColumn(i, batches) })
		} else {
			err = w.writeColumn(i, batches)
		}
	}
	return cmp.Or(err, columns.Wait())
}

func (w *Writer) writeColumn(index int, batches []Rows) error {
	chunk, err := w.group.Column(index)
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	for i := 0; i < len(batches) && err == nil; i++ {
		if rows := batches[i]; rows.Len > 0 {
			err = e.write(chunk, rows.Len, rows.Vectors[index])
		}
	}
	return err
}

// EndGroup ends the row group, if one has begun.
func (w *Writer) EndGroup() error {
	if w.group == nil {
		return nil
	}
	err := w.group.Close()
	w.group = nil
	return cmp.Or(w.spool.Err(), err)
}

// Close ends the file.
func (w *Writer) Close() error {
	if err := w.start(nil); err != nil {
		return err
	}
	w.group = nil
	return cmp.Or(w.file.Close(), w.spool.Err())
}

// Footer describes a closed file.
func (w *Writer) Footer() (*metadata.FileMetaData, error) { return w.file.FileMetadata() }

// Size counts the bytes of the row groups that have ended, or of a closed file.
func (w *Writer) Size() int64 { return w.spool.Size() }

// Content reads a closed file. It can seek, which lets a store retry.
func (w *Writer) Content() *io.SectionReader { return w.spool.Reader() }

// Discard frees the spool.
func (w *Writer) Discard() { w.spool.Discard() }

package parquet

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/scratch"
	"example.com/sluice/store"
)

const (
	// A row group is held in memory until it has this many bytes of values.
	rowGroupBytes = 32 << 20
	// spoolMemory is the size above which an output waits on disk to be put.
	spoolMemory = 4 << 20
)

var (
	fileType     = column.Type{Kind: column.Text}
	loadedAtType = column.Type{Kind: column.TimestampTZ}
)

// An origin is what every row of one output has in _file and _loaded_at.
type origin struct {
	file     []byte
	loadedAt int64
}

// An output is a Parquet file that is being written. A store has to know a
// file's size first, so it is spooled until it is whole.
type output struct {
	spool      spool
	writer     *file.Writer
	group      file.BufferedRowGroupWriter
	groupBytes int
	encoder    encoder
}

func newOutput(s schema.Schema) (*output, error) {
	fields := make(parquetschema.FieldList, 0, len(s.Columns)+2)
	properties := []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCreatedBy("sluice")}
	all := append(s.Columns[:len(s.Columns):len(s.Columns)],
		schema.Column{Name: schema.FileColumn, Target: column.Target{Type: fileType}},
		schema.Column{Name: schema.LoadedAtColumn, Target: column.Target{Type: loadedAtType}})
	for _, c := range all {
		field, err := fieldFor(c.Name, c.Stored())
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	root, err := parquetschema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	if err != nil {
		return nil, err
	}
	o := new(output)
	o.writer = file.NewParquetWriter(&o.spool, root, file.WithWriterProps(parquet.NewWriterProperties(properties...)))
	return o, nil
}

// write adds rows. A nil vector stands for a column of nulls.
func (o *output) write(rows int, vectors []*column.Vector, from origin) error {
	if o.group == nil {
		group, err := o.writer.AppendBufferedRowGroupChecked()
		if err != nil {
			return err
		}
		o.group = group
	}
	for i := range len(vectors) + 2 {
		chunk, err := o.group.Column(i)
		if err != nil {
			return err
		}
		if i >= len(vectors) {
			err = o.encoder.writeOrigin(chunk, rows, from)
		} else if err = o.encoder.write(chunk, rows, vectors[i]); vectors[i] != nil {
			o.groupBytes += 8*rows + len(vectors[i].Bytes)
		}
		if err != nil {
			return err
		}
	}
	if o.groupBytes < rowGroupBytes {
		return o.spool.err
	}
	err := o.group.Close()
	o.group, o.groupBytes = nil, 0
	return cmp.Or(o.spool.err, err)
}

// put ends the file and stores it. It returns the file's size.
func (o *output) put(ctx context.Context, to store.Store, key string) (int64, error) {
	if err := cmp.Or(o.writer.Close(), o.spool.err); err != nil {
		return 0, err
	}
	return o.spool.size, to.Put(ctx, key, o.spool.reader(), store.PutOptions{Size: o.spool.size})
}

func (o *output) discard() { o.spool.file.Discard() }

// A spool holds bytes in memory, or in a temporary file once they are many.
type spool struct {
	memory []byte
	file   *scratch.File
	size   int64
	// err is kept here, since the Parquet writer panics on some failures.
	err error
}

func (s *spool) Write(p []byte) (int, error) {
	if s.err != nil {
		return len(p), nil
	}
	s.size += int64(len(p))
	if s.file == nil && s.size > spoolMemory {
		if s.file, s.err = scratch.New("parquet"); s.err == nil {
			_, s.err = s.file.Write(s.memory)
		}
		s.memory = nil
	}
	if s.file == nil {
		s.memory = append(s.memory, p...)
	} else if s.err == nil {
		_, s.err = s.file.Write(p)
	}
	return len(p), nil
}

// reader can seek, which lets a store retry.
func (s *spool) reader() io.ReadSeeker {
	if s.file == nil {
		return bytes.NewReader(s.memory)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

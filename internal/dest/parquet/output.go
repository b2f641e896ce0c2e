package parquet

import (
	"context"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// A row group is held in memory until it has this many bytes of values.
const rowGroupBytes = 32 << 20

var (
	fileType     = column.Type{Kind: column.Text}
	loadedAtType = column.Type{Kind: column.TimestampTZ}
)

// An origin is what every row of one output has in _file and _loaded_at.
type origin struct {
	file     []byte
	loadedAt int64
}

// An output is a Parquet file that is being written.
type output struct {
	writer     *parquetfile.Writer
	groupBytes int
}

func newOutput(s schema.Schema) (*output, error) {
	var fields []parquetfile.Field
	for _, c := range s.Columns {
		fields = append(fields, parquetfile.Field{Name: c.Name, Type: c.Stored()})
	}
	fields = append(fields, parquetfile.Field{Name: schema.FileColumn, Type: fileType}, parquetfile.Field{Name: schema.LoadedAtColumn, Type: loadedAtType})
	return &output{writer: parquetfile.NewWriter(fields)}, nil
}

// write adds rows. A nil vector stands for a column of nulls.
func (o *output) write(rows int, vectors []*column.Vector, from origin) error {
	for _, v := range vectors {
		if v != nil {
			o.groupBytes += 8*rows + len(v.Bytes)
		}
	}
	vectors = append(slices.Clip(vectors),
		&column.Vector{Type: fileType, Nulls: []bool{false}, Offsets: []uint32{0, uint32(len(from.file))}, Bytes: from.file},
		&column.Vector{Type: loadedAtType, Nulls: []bool{false}, Ints: []int64{from.loadedAt}})
	if err := o.writer.Write(parquetfile.Rows{Len: rows, Vectors: vectors}); err != nil || o.groupBytes < rowGroupBytes {
		return err
	}
	o.groupBytes = 0
	return o.writer.EndGroup()
}

// put ends the file and stores it. It returns the file's size.
func (o *output) put(ctx context.Context, to store.Store, key string) (int64, error) {
	if err := o.writer.Close(); err != nil {
		return 0, err
	}
	size := o.writer.Size()
	return size, to.Put(ctx, key, o.writer.Content(), store.PutOptions{Size: size})
}

func (o *output) discard() { o.writer.Discard() }

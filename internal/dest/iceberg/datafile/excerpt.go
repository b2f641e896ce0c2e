package datafile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/internal/scratch"
)

const magic = "PAR1"

// CanExcerpt reports whether the file is as sluice would write it under a layout.
func (r *Reader) CanExcerpt(layout Layout) bool {
	schema, err := parquetfile.Schema(Fields(layout.Columns))
	return err == nil && r.footer.GetCreatedBy() == parquetfile.CreatedBy && r.footer.Schema.Equals(schema) &&
		slices.EqualFunc(r.fields, layout.Columns, func(f Field, c Column) bool { return f.ID == c.ID && f.Name == c.Name })
}

// Excerpt stores some row groups as a new file in a folder. It copies their bytes, which
// is much quicker than decoding and encoding them. The file must have the layout's partitioning.
func (r *Reader) Excerpt(ctx context.Context, groups []int, target Target, folder string, layout Layout) (File, error) {
	partition, err := r.partition(ctx, groups[0], layout)
	if err != nil {
		return File{}, err
	}
	footer, err := r.footerOf(ctx, groups)
	if err != nil {
		return File{}, err
	}
	var file scratch.Buffer
	defer file.Discard()
	_, _ = io.WriteString(&file, magic) // the buffer keeps its first error
	var content []byte
	for i, group := range footer.RowGroups {
		start, end := r.source.Size(), int64(0)
		for _, c := range group.Columns {
			first := c.MetaData.DataPageOffset
			if c.MetaData.GetDictionaryPageOffset() > 0 {
				first = c.MetaData.GetDictionaryPageOffset()
			}
			start, end = min(start, first), max(end, first+c.MetaData.TotalCompressedSize)
		}
		content = slices.Grow(content[:0], int(end-start))[:end-start]
		if err := r.source.ReadAt(ctx, content, start); err != nil {
			return File{}, err
		}
		offsets := []*int64{group.FileOffset}
		for _, c := range group.Columns {
			offsets = append(offsets, &c.FileOffset, &c.MetaData.DataPageOffset, c.MetaData.DictionaryPageOffset)
		}
		for _, offset := range offsets {
			if offset != nil && *offset > 0 {
				*offset += file.Size() - start
			}
		}
		if group.Ordinal != nil {
			*group.Ordinal = int16(i)
		}
		_, _ = file.Write(content)
	}
	encoded, err := footer.Serialize(ctx)
	if err != nil {
		return File{}, err
	}
	_, _ = file.Write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...))
	location := newLocation(folder)
	described, err := describe(footer, file.Size(), layout, location, partition)
	if err = cmp.Or(file.Err(), err); err == nil {
		err = target.Put(ctx, location, file.Reader())
	}
	return File{described, Fields(layout.Columns)}, err
}

// partition returns the values of a row group's first row, as a writer would work them out.
func (r *Reader) partition(ctx context.Context, group int, layout Layout) (values map[int]any, err error) {
	var to router
	if err := to.use(layout); err != nil || len(to.fields) == 0 {
		return map[int]any{}, err
	}
	enough := errors.New("one row is enough")
	err = r.Scan(ctx, group, layout.Columns, 1, func(rows Rows) error {
		values = to.split(rows, nil)[0].values
		return enough
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return values, err
}

// footerOf returns a footer of some row groups that shares nothing with the file's.
func (r *Reader) footerOf(ctx context.Context, groups []int) (*metadata.FileMetaData, error) {
	some, err := r.footer.Subset(groups)
	if err != nil {
		return nil, err
	}
	encoded, err := some.Serialize(ctx)
	if err != nil {
		return nil, err
	}
	return metadata.NewFileMetaData(encoded, nil)
}

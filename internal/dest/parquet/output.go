package parquet

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/internal/load"
	"example.com/sluice/store"
)

// A row group is held in memory until it has this many bytes of values.
const rowGroupBytes = 32 << 20

// smallOutput is the size up to which an output lets go of its writer, which takes
// more memory than that. Thousands may wait for one commit.
const smallOutput = 1 << 20

// tinySource is the size of a source file with a hundred rows or so.
const tinySource = 8 << 10

const (
	outputSuffix = ".parquet"
	nameSumBytes = 12
)

// outputName names an output after its source, for people, and after the source's
// whole ID, to be unique. It keeps to characters that every reader takes, and
// does not begin as the names do that Spark and Hive pass over.
func outputName(id string, archivals int64, relocations int) string {
	const longestStem = 64
	stem := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, path.Base(id))
	unique := fmt.Appendf(nil, "%d %s", archivals, id)
	if relocations > 0 {
		unique = fmt.Appendf(nil, "%d.%s", relocations, unique)
	}
	sum := sha256.Sum256(unique)
	return strings.TrimLeft(fmt.Sprintf("%.*s-%x%s", longestStem, stem, sum[:nameSumBytes], outputSuffix), "_-")
}

// isOutput reports whether a file is named as outputs are. Others are left alone.
func isOutput(key string) bool {
	name, ok := strings.CutSuffix(baseName(key), outputSuffix)
	sum := name[strings.LastIndexByte(name, '-')+1:]
	return ok && len(sum) == 2*nameSumBytes && strings.Trim(sum, "0123456789abcdef") == ""
}

func baseName(key string) string { return key[strings.LastIndexByte(key, '/')+1:] }

// An output is a Parquet file that has yet to be put.
type output struct {
	writer     *parquetfile.Writer
	groupBytes int
	// These are set once it is closed.
	content *io.SectionReader
	hash    string
}

func newOutput(fields []field) *output {
	all := make([]parquetfile.Field, len(fields))
	for i, f := range fields {
		all[i] = parquetfile.Field{Name: f.Name, Type: f.Type}
	}
	return &output{writer: parquetfile.NewWriter(all)}
}

func (o *output) write(rows parquetfile.Rows) error {
	for _, v := range rows.Vectors {
		if v != nil {
			o.groupBytes += 8*v.Len() + len(v.Bytes)
		}
	}
	if err := o.writer.Write(rows); err != nil || o.groupBytes < rowGroupBytes {
		return err
	}
	o.groupBytes = 0
	return o.writer.EndGroup()
}

func (o *output) close() error {
	if err := o.writer.Close(); err != nil {
		return err
	}
	o.content = o.writer.Content()
	start := make([]byte, min(o.size(), smallOutput))
	if _, err := o.content.ReadAt(start, 0); err != nil {
		return err
	}
	sum := store.NewHash()
	sum.Write(start)
	var err error
	if o.size() > smallOutput {
		_, err = io.CopyBuffer(sum, io.NewSectionReader(o.content, smallOutput, o.size()), start)
	} else {
		o.discard()
		o.writer, o.content = nil, io.NewSectionReader(bytes.NewReader(start), 0, o.size())
	}
	o.hash = store.HashString(sum)
	return err
}

func (o *output) size() int64 { return o.content.Size() }

func (o *output) put(ctx context.Context, to store.Store, key string) error {
	return to.Put(ctx, key, io.NewSectionReader(o.content, 0, o.size()), store.PutOptions{Size: o.size()})
}

func (o *output) discard() {
	if o.writer != nil {
		o.writer.Discard()
	}
}

// A layout says where the columns of an insert go.
type layout struct {
	fields []field
	// from has, for each field, its index among the insert's columns or -1.
	from       []int
	partitions []partition
}

func (s state) layout(columns []load.Column) layout {
	indexOf := func(name string) int {
		return slices.IndexFunc(columns, func(c load.Column) bool { return c.Name == name })
	}
	l := layout{fields: s.outputFields()}
	for _, f := range l.fields {
		l.from = append(l.from, indexOf(f.Name))
	}
	for _, key := range s.PartitionBy {
		p := partition{name: key, from: -1}
		if at := slices.IndexFunc(s.Columns, func(f field) bool { return column.Key(f.Name) == key }); at >= 0 {
			p.name, p.from = s.Columns[at].Name, indexOf(s.Columns[at].Name)
		}
		l.partitions = append(l.partitions, p)
	}
	return l
}

// encode drains a file into an output, and returns the folder that it belongs in.
// A file without rows has no place among partitions, and then no output.
func (l layout) encode(file *load.FileRows, sum *digest) (out *output, folder string, err error) {
	out = newOutput(l.fields)
	out.writer.Tiny = file.Entry.Size <= tinySource
	rows := parquetfile.Rows{Vectors: make([]*column.Vector, len(l.fields))}
	for batch, more := file.Next(); more; batch, more = file.Next() {
		if err != nil || batch.Len == 0 {
			continue
		}
		for i, from := range l.from {
			if from >= 0 {
				rows.Vectors[i] = batch.Vectors[from]
			}
		}
		if rows.Len = batch.Len; sum != nil {
			sum.add(rows)
		}
		if folder, err = l.folderOf(batch, folder); err == nil {
			err = out.write(rows)
		}
	}
	switch {
	case err != nil:
		return out, "", err
	case len(l.partitions) > 0 && folder == "":
		return nil, "", nil
	}
	return out, folder, out.close()
}

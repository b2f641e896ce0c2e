package kv

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/parquetfile"
)

// A block is one row group, which ends at either of these.
const blockRows, blockBytes = 16 << 10, 4 << 20

// Columns returns those of a segment's file. The first holds the segment's ID.
func Columns() []datafile.Column {
	binary := column.Type{Kind: column.Binary}
	return []datafile.Column{
		{Field: datafile.Field{ID: 1, Name: "segment", Type: column.Type{Kind: column.Text}}},
		{Field: datafile.Field{ID: 2, Name: "key", Type: binary}},
		{Field: datafile.Field{ID: 3, Name: "status", Type: binary}},
		{Field: datafile.Field{ID: 4, Name: "value", Type: binary}},
	}
}

// A Ref names a stored segment.
type Ref struct {
	ID   string `json:"id"`
	Rows int64  `json:"rows"`
}

// An Opener finds the rows of a segment. Unless it is the very file that was
// sealed, they may be in any order, and among those of other segments.
type Opener func(ctx context.Context, id string) (files []datafile.Source, original bool, err error)

// A segment is stored, or else temporary and without an ID.
type segment struct {
	Ref
	cache *Cache

	mu     sync.Mutex
	file   *parquetfile.Writer // if it is on this machine
	opened *openSegment
}

// An openSegment knows which block has which keys.
type openSegment struct {
	*segment
	reader *datafile.Reader
	bounds []struct{ first, last string }
}

func (g *segment) discard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.file != nil {
		g.file.Discard()
	}
}

// reopen has the segment looked for again, since another engine may have moved its rows.
func (g *segment) reopen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = nil
}

func (g *segment) open(ctx context.Context) (*openSegment, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		return g.opened, nil
	}
	source, err := g.source(ctx)
	if err != nil {
		return nil, err
	}
	open := &openSegment{segment: g}
	if open.reader, err = datafile.Open(ctx, source); err != nil {
		return nil, err
	}
	open.bounds = make([]struct{ first, last string }, open.reader.Groups())
	for i := range open.bounds {
		first, last, known := open.reader.Bounds(i, Columns()[1])
		if open.bounds[i].first, open.bounds[i].last = string(first), string(last); known {
			continue
		}
		b, err := open.decode(ctx, i, keyPart) // a footer leaves out bounds that are very long
		if err != nil {
			return nil, err
		}
		keys := b.texts[0]
		open.bounds[i].first, open.bounds[i].last = strings.Clone(keys.at(0)), strings.Clone(keys.at(keys.len()-1))
	}
	g.opened = open
	return open, nil
}

func (g *segment) source(ctx context.Context) (datafile.Source, error) {
	if g.file == nil {
		files, original, err := g.cache.opener(ctx, g.ID)
		if err != nil {
			return nil, err
		} else if original {
			return files[0], nil
		} else if g.file, err = g.rebuild(ctx, files); err != nil {
			return nil, err
		}
	}
	return localFile{g.file}, nil
}

// rebuild sorts the rows of a segment that another engine has rewritten.
func (g *segment) rebuild(ctx context.Context, files []datafile.Source) (*parquetfile.Writer, error) {
	sorter := g.cache.Store(nil)
	defer sorter.Discard()
	add := func(rows datafile.Rows) (err error) {
		if slices.Contains(rows.Vectors, nil) {
			return fmt.Errorf("the file of segment %s lacks a column", g.ID)
		}
		for i := 0; i < rows.Len && err == nil; i++ {
			// A mark before the status keeps the empty records, which hide older ones.
			if v := rows.Vectors; string(v[0].Text(i)) == g.ID {
				err = sorter.Put(ctx, Record{string(v[1].Text(i)), "+" + string(v[2].Text(i)), string(v[3].Text(i))})
			}
		}
		sorter.Keep()
		return err
	}
	for _, file := range files {
		reader, err := datafile.Open(ctx, file)
		for group := 0; err == nil && group < reader.Groups(); group++ {
			err = reader.Scan(ctx, group, Columns(), column.MaxRows, add)
		}
		if err != nil {
			return nil, err
		}
	}
	w := newSegmentWriter(g.ID)
	err := sorter.scan(ctx, sorter.segments, []Range{{}}, true, func(r Record) (bool, error) {
		return true, w.add(Record{r.Key, r.Status[1:], r.Value})
	})
	if err == nil && w.rows != g.Rows {
		err = fmt.Errorf("%w: segment %s has %d of its %d rows", ErrIncomplete, g.ID, w.rows, g.Rows)
	}
	file, _, err := w.close(err)
	return file, err
}

type localFile struct{ *parquetfile.Writer }

func (f localFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := f.Content().ReadAt(p, offset)
	return err
}

// A segmentWriter takes records in the order of their keys.
type segmentWriter struct {
	file    *parquetfile.Writer
	vectors []*column.Vector
	rows    int64
	bytes   int
}

func newSegmentWriter(id string) *segmentWriter {
	w := &segmentWriter{file: parquetfile.NewWriter(datafile.Fields(Columns()))}
	for _, c := range Columns() {
		v := new(column.Vector)
		v.Reset(c.Type, 0)
		w.vectors = append(w.vectors, v)
	}
	datafile.AppendText(w.vectors[0], id)
	return w
}

func (w *segmentWriter) add(r Record) error {
	for i, text := range [...]string{r.Key, r.Status, r.Value} {
		datafile.AppendText(w.vectors[1+i], text)
		w.bytes += len(text)
	}
	if w.rows++; w.vectors[1].Len() < blockRows && w.bytes < blockBytes {
		return nil
	}
	return w.endBlock()
}

func (w *segmentWriter) endBlock() error {
	err := w.file.Write(datafile.Rows{Len: w.vectors[1].Len(), Vectors: w.vectors})
	if err == nil {
		err = w.file.EndGroup()
	}
	for _, v := range w.vectors[1:] {
		v.Reset(v.Type, 0)
	}
	w.bytes = 0
	return err
}

// close ends the file, or discards it if there has been an error.
func (w *segmentWriter) close(err error) (*parquetfile.Writer, int64, error) {
	if err == nil {
		err = cmp.Or(w.endBlock(), w.file.Close())
	}
	if err != nil {
		w.file.Discard()
		return nil, 0, err
	}
	return w.file, w.rows, nil
}

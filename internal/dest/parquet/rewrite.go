package parquet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// rewriteAll gives the table's columns to the outputs that have earlier ones.
// A plain glob reads them all by the first one's, so they cannot be left.
func (s *tableSink) rewriteAll(ctx context.Context, note func(string)) error {
	c := s.converter
	c.mu.Lock()
	columns, uneven := c.state.Schema, c.state.Uneven
	c.mu.Unlock()
	if !uneven {
		return nil
	}
	var rewritten atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for e, err := range s.Entries(ctx, ledger.Query{}) {
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		for archivals := int64(0); e.Copy != "" && archivals <= e.Archivals; archivals++ {
			group.Go(func() error {
				return s.Revise(ctx, c.Path(e.ID, archivals), func(folder store.Store, current store.Object) error {
					changed, err := rewrite(ctx, folder, current, columns)
					if changed {
						rewritten.Add(1)
					}
					return err
				})
			})
		}
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("give the earlier files of %s its new columns, which the next run will try again: %w", s.name, err)
	}
	if n := rewritten.Load(); n > 0 {
		note(fmt.Sprintf("rewrote %d of its Parquet files with these columns", n))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Uneven = false
	return nil
}

// rewrite casts an output to these columns, unless it has them already.
func rewrite(ctx context.Context, folder store.Store, current store.Object, columns schema.Schema) (changed bool, err error) {
	reader, err := format.Open(ctx, format.File{Store: folder, Object: current, Options: &format.Options{}})
	if err != nil {
		return false, err
	}
	defer reader.Close()
	out, err := newOutput(columns)
	if err != nil {
		return false, err
	}
	defer out.discard()
	for {
		batch, err := reader.Next()
		if eof.Reached(err) {
			break
		}
		if err != nil {
			return false, err
		}
		if hasColumns(batch, columns) {
			batch.Release()
			return false, nil
		}
		if err := recast(batch, columns, out); err != nil {
			return false, fmt.Errorf("%s: %w", folder.URL(current.Key), err)
		}
	}
	if err := fault.At("parquet.rewrite"); err != nil {
		return false, err
	}
	_, err = out.put(ctx, folder, current.Key)
	return err == nil, err
}

// ownColumns returns an output's columns without the two that end every row.
func ownColumns(batch *column.Batch) []column.Column {
	return batch.Columns[:max(len(batch.Columns)-2, 0)]
}

func hasColumns(batch *column.Batch, columns schema.Schema) bool {
	return slices.EqualFunc(ownColumns(batch), columns.Columns, func(has column.Column, wants schema.Column) bool {
		return has.Declared == wants.Stored()
	})
}

// recast writes a batch of an earlier output. Columns are only ever added at
// the end, so those that it has are in their places.
func recast(batch *column.Batch, columns schema.Schema, out *output) error {
	defer batch.Release()
	own := len(ownColumns(batch))
	if own > len(columns.Columns) || len(batch.Columns) < 2 || batch.Columns[own].Name != schema.FileColumn {
		return errors.New("it does not have the columns that it was written with; move it out of the folder")
	}
	if batch.Rows() == 0 {
		return nil
	}
	vectors := make([]*column.Vector, len(columns.Columns))
	for i := range own {
		target := column.Target{Type: columns.Columns[i].Stored(), Origin: column.Chosen}
		vectors[i] = new(column.Vector)
		if misfits := batch.Columns[i].Convert(target, vectors[i]); len(misfits) > 0 {
			return batch.Misfit(i, misfits[0], target)
		}
	}
	var file, loadedAt column.Vector
	batch.Columns[own].Convert(column.Target{Type: fileType}, &file)
	batch.Columns[own+1].Convert(column.Target{Type: loadedAtType}, &loadedAt)
	return out.write(batch.Rows(), vectors, origin{file: file.Text(0), loadedAt: loadedAt.Ints[0]})
}

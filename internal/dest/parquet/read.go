package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// outputsAtOnce is how many outputs are taken from a listing at a time.
const outputsAtOnce = 500

// listOutputs yields the outputs in a table's folder and its partitions, in batches.
func listOutputs(ctx context.Context, folder *files.Folder) iter.Seq2[[]store.Object, error] {
	return func(yield func([]store.Object, error) bool) {
		var batch []store.Object
		for o, err := range folder.Files(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if _, ok := partitionsIn(o.Key[len(folder.Prefix):]); ok && isOutput(o.Key) {
				batch = append(batch, o)
			}
			if len(batch) == outputsAtOnce {
				if !yield(batch, nil) {
					return
				}
				batch = nil
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// partitionsIn returns the names of a path's folders, if each is name=value.
func partitionsIn(path string) (names []string, ok bool) {
	folders := strings.Split(path, "/")
	for _, folder := range folders[:len(folders)-1] {
		name, _, ok := strings.Cut(folder, "=")
		if !ok {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

// eachAtOnce calls do for each index below n, as many at once as suits reading Parquet.
func eachAtOnce(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(max(8, 2*runtime.GOMAXPROCS(0)))
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// errEnough ends the reading of an output early.
var errEnough = errors.New("enough has been read")

// readOutput calls visit for each batch of an output. There is at least one.
func readOutput(ctx context.Context, s store.Store, o store.Object, visit func(*column.Batch) error) error {
	reader, err := format.Open(ctx, format.File{Store: s, Object: o, Options: &format.Options{}})
	if err != nil {
		return fmt.Errorf("%s: %w", s.URL(o.Key), err)
	}
	defer reader.Close()
	for {
		batch, err := reader.Next()
		if eof.Reached(err) {
			return nil
		}
		if err == nil {
			if n := len(batch.Columns); n < 2 || batch.Columns[n-2].Name != schema.FileColumn || batch.Columns[n-1].Name != schema.LoadedAtColumn {
				err = errForeign
			} else {
				err = visit(batch)
			}
			batch.Release()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.URL(o.Key), err)
		}
	}
}

var errForeign = errors.New("it does not have the columns that it was written with; move it out of the folder")

func fieldsIn(batch *column.Batch) []field {
	fields := make([]field, len(batch.Columns))
	for i, c := range batch.Columns {
		fields[i] = field{cmp.Or(c.Spelling, c.Name), c.Declared}
	}
	return fields
}

// cast gives a batch of an output these fields, which include all of its own.
func cast(batch *column.Batch, fields []field) (parquetfile.Rows, error) {
	rows := parquetfile.Rows{Len: batch.Rows(), Vectors: make([]*column.Vector, len(fields))}
	for i, own := range fieldsIn(batch) {
		at := findField(fields, own.Name, i)
		if at < 0 {
			return rows, errForeign
		}
		target := column.Target{Type: fields[at].Type, Origin: column.Chosen}
		rows.Vectors[at] = new(column.Vector)
		if misfits := batch.Columns[i].Convert(target, rows.Vectors[at]); len(misfits) > 0 {
			return rows, batch.Misfit(i, misfits[0], target)
		}
	}
	return rows, nil
}

// findField returns the index of the field that a name matches, or -1.
func findField(fields []field, name string, likely int) int {
	if likely < len(fields) && fields[likely].Name == name {
		return likely
	}
	return slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
}

// originOf returns the _file, unescaped, and the _loaded_at of a batch with rows.
func originOf(batch *column.Batch) (id string, loadedAt int64) {
	var file, at column.Vector
	last, origin := len(batch.Columns)-1, originFields()
	batch.Columns[last-1].Convert(column.Target{Type: origin[0].Type}, &file)
	batch.Columns[last].Convert(column.Target{Type: origin[1].Type}, &at)
	return ledger.Unescape(string(file.Text(0))), at.Ints[0]
}

// A description says what an output holds. One without rows has no ID.
type description struct {
	load.Count
	path   string
	size   int64
	fields []field
}

// describeOutputs reads the outputs, or those that pick returns, and visits them in batches.
func describeOutputs(ctx context.Context, folder *files.Folder, pick func([]store.Object) ([]store.Object, error), visit func([]description) error) error {
	for outputs, err := range listOutputs(ctx, folder) {
		if err == nil && pick != nil {
			outputs, err = pick(outputs)
		}
		if err != nil {
			return err
		}
		found := make([]description, len(outputs))
		err = eachAtOnce(len(outputs), func(i int) error {
			d := description{path: outputs[i].Key[len(folder.Prefix):], size: outputs[i].Size}
			err := readOutput(ctx, folder.Store, outputs[i], func(batch *column.Batch) error {
				if d.Rows == 0 {
					if d.fields = fieldsIn(batch); batch.Rows() > 0 {
						d.ID, d.LoadedAt = originOf(batch)
					}
				}
				d.Rows += int64(batch.Rows())
				return nil
			})
			if err == nil {
				found[i] = d
			}
			return unlessTaken(err)
		})
		if err == nil {
			err = visit(slices.DeleteFunc(found, func(d description) bool { return d.path == "" }))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unlessTaken drops the error of an output that a consumer has taken.
func unlessTaken(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

package iceberg

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// maxScans is how many files are searched at once.
const maxScans = 8

// An openFile reads the rows that a draft has in one file.
type openFile struct {
	*datafile.Reader
	*dataFile
	shape shape
	// gone has the rows that the draft or another engine has deleted.
	gone bitmap
}

func (d *draft) open(ctx context.Context, f *dataFile) (*openFile, error) {
	open := &openFile{dataFile: f, shape: d.shape, gone: f.dead}
	if f.committed {
		deleted, err := d.deletes.of(ctx, d.table, f)
		if err != nil {
			return nil, err
		}
		open.gone = open.gone.with(deleted)
	}
	if f.described != nil && f.described.FileFormat() != iceberg.ParquetFile {
		return nil, &load.Refusal{Err: fmt.Errorf("the table's file %s is %s, and sluice rewrites only Parquet; have another engine rewrite the table as Parquet", f.location, f.described.FileFormat())}
	}
	source, err := f.storage.Open(ctx, f.location)
	if err != nil {
		return nil, err
	}
	if open.Reader, err = datafile.Open(ctx, source); err != nil {
		return nil, fmt.Errorf("the table's file %s: %w", f.location, err)
	}
	return open, nil
}

// scan calls visit with some columns of each batch, the indexes of its rows that
// stay, and the number of its first row. It passes over the row groups that wanted rejects.
func (f *openFile) scan(ctx context.Context, columns []datafile.Column, wanted func(group int, first, end int64) bool, visit func(rows datafile.Rows, live []int, first int64) error) error {
	file := slices.IndexFunc(columns, func(c datafile.Column) bool { return c.ID == f.shape.fileID })
	if f.source != nil {
		columns = slices.Clone(columns)
		for i, c := range columns {
			if columns[i].ID, columns[i].Former = 0, nil; f.source.find(f.shape.nameOf(c)) >= 0 {
				from := f.source.Columns[f.source.find(f.shape.nameOf(c))]
				columns[i].ID, columns[i].Former = from.ID, from.Former
			}
		}
	}
	var live []int
	var end int64
	for group := range f.Groups() {
		first := end
		if end += f.GroupRows(group); wanted != nil && !wanted(group, first, end) {
			continue
		}
		err := f.Scan(ctx, group, columns, column.MaxRows, func(rows datafile.Rows) error {
			live, first = live[:0], first+int64(rows.Len)
			for row := range rows.Len {
				if !f.gone.has(first - int64(rows.Len-row)) {
					live = append(live, row)
				}
			}
			if len(live) == 0 {
				return nil
			}
			if file >= 0 && f.moves != nil && rows.Vectors[file] != nil {
				rows.Vectors[file] = moved(rows.Vectors[file], f.moves)
			}
			return visit(rows, live, first-int64(rows.Len))
		})
		if err != nil {
			return fmt.Errorf("the table's file %s: %w", f.location, err)
		}
	}
	return nil
}

// moved returns a vector of _file after some moves.
func moved(files *column.Vector, moves []load.Move) *column.Vector {
	next := new(column.Vector)
	next.Reset(textType, 0)
	var from, to string
	for i := range files.Len() {
		if string(files.Text(i)) != from {
			from = string(files.Text(i))
			id := ledger.Unescape(from)
			for _, move := range moves {
				id, _ = move.Apply(id)
			}
			to = ledger.Escape(id)
		}
		datafile.AppendText(next, to)
	}
	next.Nulls, next.HasNulls = files.Nulls, files.HasNulls
	return next
}

// A search picks rows by some of their columns.
type search struct {
	columns []datafile.Column
	// within, if set, reports whether a row could be picked whose first column is
	// within these bounds, as a manifest spells them.
	within func(least, greatest []byte) bool
	// match returns the rows that it picks among live. It is called on several goroutines.
	match func(rows datafile.Rows, live []int) ([]int, error)
}

// mayHold uses bounds only where they are of the column as it is now.
func (s search) mayHold(f *dataFile) bool {
	if s.within == nil || f.described == nil || f.moves != nil {
		return true
	}
	least, hasLeast := f.described.LowerBoundValues()[s.columns[0].ID]
	greatest, hasGreatest := f.described.UpperBoundValues()[s.columns[0].ID]
	return !hasLeast || !hasGreatest || s.within(least, greatest)
}

// search calls found, if it is set, with each file that has rows to pick. It
// does not see the rows that have yet to be stored.
func (d *draft) search(ctx context.Context, s search, found func(f *dataFile, picked bitmap) error) error {
	type hit struct {
		file   *dataFile
		picked bitmap
	}
	var mu sync.Mutex
	var hits []hit
	scanning, scanCtx := errgroup.WithContext(ctx)
	scanning.SetLimit(maxScans)
	err := d.files(ctx, func(f *dataFile) error {
		if s.mayHold(f) {
			scanning.Go(func() error {
				picked, err := d.searchFile(scanCtx, s, f)
				mu.Lock()
				defer mu.Unlock()
				if picked != nil {
					hits = append(hits, hit{f, picked})
				}
				return err
			})
		}
		return scanCtx.Err()
	})
	if scanErr := scanning.Wait(); scanErr != nil {
		return scanErr
	}
	for i := 0; i < len(hits) && err == nil && found != nil; i++ {
		err = found(hits[i].file, hits[i].picked)
	}
	return err
}

func (d *draft) searchFile(ctx context.Context, s search, f *dataFile) (picked bitmap, err error) {
	open, err := d.open(ctx, f)
	if err != nil {
		return nil, err
	}
	wanted := func(group int, _, _ int64) bool {
		if s.within == nil || f.source != nil || f.moves != nil {
			return true
		}
		least, greatest, known := open.Bounds(group, datafile.Column{Field: s.columns[0].Field})
		return !known || s.within(least, greatest)
	}
	err = open.scan(ctx, s.columns, wanted, func(rows datafile.Rows, live []int, first int64) error {
		matches, err := s.match(rows, live)
		for _, row := range matches {
			picked.add(first + int64(row))
		}
		return err
	})
	return picked, err
}

// remove takes rows out of a file until the update is undone.
func (d *draft) remove(f *dataFile, rows bitmap) error {
	d.track(f)
	set(d.workspace, &f.dead, f.dead.with(rows))
	return nil
}

// byStamps returns a search that asks pick about each run of rows with one _file,
// unescaped, and one _loaded_at. It looks only for these files, unless they are nil.
func (d *draft) byStamps(ids []string, pick func(id string, loadedAt, rows int64) (bool, error)) search {
	var mu sync.Mutex
	s := search{columns: d.stamps(), match: func(rows datafile.Rows, live []int) (picked []int, err error) {
		mu.Lock()
		defer mu.Unlock()
		for len(live) > 0 {
			file, loadedAt := stampsAt(rows, live[0])
			count := 1
			for ; count < len(live); count++ {
				if nextFile, nextTime := stampsAt(rows, live[count]); nextTime != loadedAt || string(nextFile) != string(file) {
					break
				}
			}
			if yes, err := pick(ledger.Unescape(string(file)), loadedAt, int64(count)); err != nil {
				return nil, err
			} else if yes {
				picked = append(picked, live[:count]...)
			}
			live = live[count:]
		}
		return picked, nil
	}}
	if ids != nil {
		var files cover[string]
		for _, id := range ids {
			files.add(ledger.Escape(id))
		}
		files.sort()
		s.within = func(least, greatest []byte) bool { return files.meets(string(least), string(greatest)) }
	}
	return s
}

func stampsAt(rows datafile.Rows, row int) (file []byte, loadedAt int64) {
	if v, i := datafile.At(rows, 0, row); v != nil {
		file = v.Text(i)
	}
	if v, i := datafile.At(rows, 1, row); v != nil {
		loadedAt = v.Ints[i]
	}
	return file, loadedAt
}

// storeRowsOf makes sure that a search sees the rows of these files, or of all if they are nil.
func (d *draft) storeRowsOf(ctx context.Context, ids []string) error {
	needed := ids == nil || d.merging.isPending()
	for _, id := range ids {
		update, unwritten := d.unwritten[id]
		if needed = needed || unwritten; unwritten && update == d.update && d.merging == nil {
			return fmt.Errorf("the rows of %s were sought in the update that adds them", id)
		}
	}
	if !needed {
		return nil
	}
	return d.store(ctx)
}

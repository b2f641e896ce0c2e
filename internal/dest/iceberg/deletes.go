package iceberg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/load"
)

// The field IDs that Iceberg reserves for the columns of a position delete file.
const deletePathID, deletePositionID = 2147483546, 2147483545

var errEqualityDeletes = errors.New("another engine has written equality deletes to the table, which sluice cannot apply when it rewrites a data file; " +
	"have that engine compact the table")

func isRefusal(err error) bool {
	_, refused := errors.AsType[*load.Refusal](err)
	return refused
}

// deletes are the rows that other engines have deleted without rewriting their
// files. It is safe for concurrent use.
type deletes struct {
	mu   sync.Mutex
	rows map[string]bitmap
	// equality is the highest sequence number of an equality delete.
	equality int64
}

// of returns the rows that are deleted from one of a table's files.
func (d *deletes) of(ctx context.Context, table *snapshot.Table, f *dataFile) (bitmap, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rows == nil {
		d.rows = map[string]bitmap{}
		err := table.Files(ctx, iceberg.ManifestContentDeletes, func(e iceberg.ManifestEntry) error {
			if e.DataFile().ContentType() == iceberg.EntryContentEqDeletes {
				d.equality = max(d.equality, e.SequenceNum())
			} else if err := d.read(ctx, table, e.DataFile().FilePath()); err != nil {
				return fmt.Errorf("the table's delete file %s: %w", e.DataFile().FilePath(), err)
			}
			return nil
		})
		if err != nil {
			d.rows = nil
			return nil, err
		}
	}
	if d.equality > f.sequence {
		return nil, &load.Refusal{Err: errEqualityDeletes}
	}
	return d.rows[f.location], nil
}

func (d *deletes) read(ctx context.Context, table *snapshot.Table, location string) error {
	source, err := table.Storage.Open(ctx, location)
	if err != nil {
		return err
	}
	columns := []datafile.Column{newColumn(deletePathID, "file_path", textType), newColumn(deletePositionID, "pos", integerType)}
	reader, err := datafile.Open(ctx, source)
	for group := 0; err == nil && group < reader.Groups(); group++ {
		err = reader.Scan(ctx, group, columns, column.MaxRows, func(rows datafile.Rows) error {
			if slices.Contains(rows.Vectors, nil) {
				return errors.New("it lacks the column file_path or pos")
			}
			for i, position := range rows.Vectors[1].Ints {
				if position < 0 || position > math.MaxUint32 {
					return fmt.Errorf("it deletes row %d, which no file has", position)
				}
				path := string(rows.Vectors[0].Text(i))
				deleted := d.rows[path]
				deleted.add(position)
				d.rows[path] = deleted
			}
			return nil
		})
	}
	return err
}

// Package icebergtest lets tests see and change Iceberg tables as other programs do.
package icebergtest

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
)

// With calls use with a table's current version. Its error is [catalog.ErrNoTable] if there is none.
func With(ctx context.Context, url, table string, use func(*snapshot.Table) error) error {
	address, err := catalog.Parse(url, nil)
	if err != nil {
		return err
	}
	name, err := address.Name(table)
	if err != nil {
		return err
	}
	c, err := catalog.Open(ctx, address, false)
	if err != nil {
		return err
	}
	t, err := snapshot.Load(ctx, c, name)
	if err == nil {
		err = use(t)
	}
	return errors.Join(err, c.Close())
}

// A Table is the content of one.
type Table struct {
	Columns []datafile.Column
	// Rows have each value as [column.Vector.AppendText] spells it, or nil for a null.
	Rows [][]*string
}

// Read returns the rows of a table's data files, and none if there is no such
// table. It is much quicker than [PyIceberg], but no independent reader.
func Read(ctx context.Context, url, table string) (content Table, err error) {
	err = With(ctx, url, table, func(t *snapshot.Table) error {
		layout, err := t.Layout()
		if content.Columns = layout.Columns; err != nil {
			return err
		}
		return t.Files(ctx, iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
			file, err := t.Storage.Open(ctx, e.DataFile().FilePath())
			if err != nil {
				return err
			}
			reader, err := datafile.Open(ctx, file)
			for group := 0; err == nil && group < reader.Groups(); group++ {
				err = reader.Scan(ctx, group, content.Columns, column.MaxRows, content.add)
			}
			return err
		})
	})
	if errors.Is(err, catalog.ErrNoTable) {
		return Table{}, nil
	}
	return content, err
}

func (t *Table) add(rows datafile.Rows) error {
	for row := range rows.Len {
		values := make([]*string, len(t.Columns))
		for index := range values {
			if v, i := datafile.At(rows, index, row); v != nil {
				values[index] = new(string(v.AppendText(nil, i)))
			}
		}
		t.Rows = append(t.Rows, values)
	}
	return nil
}

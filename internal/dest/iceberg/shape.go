package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// The field IDs of _file and _loaded_at in a table that sluice made. They are
// known by these, so the user may rename them.
const fileID, loadedAtID = 1, 2

var (
	textType    = column.Type{Kind: column.Text}
	integerType = column.Type{Kind: column.Integer}
	instantType = column.Type{Kind: column.TimestampTZ}
)

// A shape is a table's columns and partitioning. No method changes the columns in place.
type shape struct {
	datafile.Layout
	lastID int
	// fileID and loadedAtID are zero where the table lacks those columns.
	fileID, loadedAtID int
}

func newColumn(id int, name string, t column.Type) datafile.Column {
	return datafile.Column{Field: datafile.Field{ID: id, Name: name, Type: datafile.Stored(t)}, WholeBounds: name == schema.FileColumn}
}

// emptyShape is that of a table before its first commit. Its own columns come
// with its first rows, so that a killed run leaves none whose type was a guess.
func emptyShape() shape {
	columns := []datafile.Column{newColumn(fileID, schema.FileColumn, textType), newColumn(loadedAtID, schema.LoadedAtColumn, instantType)}
	return shape{Layout: datafile.Layout{Columns: columns}, lastID: loadedAtID, fileID: fileID, loadedAtID: loadedAtID}
}

func shapeOf(t *snapshot.Table) (s shape, err error) {
	if s.Layout, err = t.Layout(); err != nil {
		return s, err
	}
	s.lastID = t.LastColumnID
	s.findStamps(isMade(t))
	if stamps := s.stamps(); stamps[0].Type != textType || stamps[1].Type != instantType && stamps[1].Type.Kind != column.Timestamp {
		return s, fmt.Errorf("table %s: its column %s must be a string, and %s a timestamp", t.Name, schema.FileColumn, schema.LoadedAtColumn)
	}
	return s, nil
}

// findStamps looks for _file and _loaded_at by name, and then perhaps by their usual IDs.
func (s *shape) findStamps(byID bool) {
	find := func(name string, id int) int {
		if at := slices.IndexFunc(s.Columns, func(c datafile.Column) bool { return strings.EqualFold(c.Name, name) }); at >= 0 || !byID {
			return at
		}
		return s.indexOf(id)
	}
	if at := find(schema.FileColumn, fileID); at >= 0 {
		s.fileID, s.Columns[at].WholeBounds = s.Columns[at].ID, true
	}
	if at := find(schema.LoadedAtColumn, loadedAtID); at >= 0 {
		s.loadedAtID = s.Columns[at].ID
	}
}

func (s shape) indexOf(id int) int {
	return slices.IndexFunc(s.Columns, func(c datafile.Column) bool { return c.ID == id })
}

// nameOf returns what the loader calls a column.
func (s shape) nameOf(c datafile.Column) string {
	switch c.ID {
	case s.fileID:
		return schema.FileColumn
	case s.loadedAtID:
		return schema.LoadedAtColumn
	}
	return c.Name
}

// find returns the index of the column that the loader calls by a name, or -1.
func (s shape) find(name string) int {
	return slices.IndexFunc(s.Columns, func(c datafile.Column) bool { return s.nameOf(c) == name })
}

// stamps returns _file and _loaded_at. One that the table lacks reads as nulls.
func (s shape) stamps() []datafile.Column {
	stamps := []datafile.Column{newColumn(0, schema.FileColumn, textType), newColumn(0, schema.LoadedAtColumn, instantType)}
	for i, id := range []int{s.fileID, s.loadedAtID} {
		if at := s.indexOf(id); at >= 0 {
			stamps[i] = s.Columns[at]
		}
	}
	return stamps
}

// isBare reports whether there are no columns but _file and _loaded_at.
func (s shape) isBare() bool {
	return !slices.ContainsFunc(s.Columns, func(c datafile.Column) bool { return c.ID != s.fileID && c.ID != s.loadedAtID })
}

// with returns the shape with a column of this name and type. A new one goes
// before the stamps. Unless its values are to be cleared, an old one keeps them.
func (s shape) with(name string, t column.Type, clear bool) shape {
	s.Columns, t = slices.Clone(s.Columns), datafile.Stored(t)
	at := s.find(name)
	if at < 0 {
		for at = len(s.Columns); at > 0 && (s.Columns[at-1].ID == s.fileID || s.Columns[at-1].ID == s.loadedAtID); {
			at--
		}
		s.lastID++
		s.Columns = slices.Insert(s.Columns, at, newColumn(s.lastID, name, t))
		return s
	}
	c := &s.Columns[at]
	if clear || !datafile.Promotes(c.Type, t) {
		s.lastID++
		if c.ID, c.Former = s.lastID, append(slices.Clip(c.Former), c.ID); clear {
			c.Former = nil
		}
	}
	c.Type = t
	return s
}

// retype changes a column, unless some of its values would not fit.
func (d *draft) retype(ctx context.Context, name string, t column.Type, clear bool) error {
	at, next := d.find(name), d.with(name, t, clear)
	if at >= 0 && !clear && t.Kind != column.Text && t.Kind != column.Float && !schema.Widens(d.Columns[at].Type, t) && !datafile.Promotes(d.Columns[at].Type, datafile.Stored(t)) {
		err := d.store(ctx)
		if err == nil {
			err = d.search(ctx, search{columns: next.Columns[at : at+1], match: func(datafile.Rows, []int) ([]int, error) { return nil, nil }}, nil)
		}
		if misfit, ok := errors.AsType[*datafile.MisfitError](err); ok {
			return &load.Refusal{Err: misfit}
		} else if err != nil {
			return err
		}
	}
	set(d.workspace, &d.shape, next)
	return nil
}

package iceberg

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/load"
)

// A draft is the rows of a table as they will be once it is committed. Rows
// that go are only marked, so a data file is rewritten at most once for a commit.
type draft struct {
	*workspace
	// table has the files that the draft begins with. It is nil if there are none.
	table *snapshot.Table
	shape

	writer *datafile.Writer
	// unwritten has the IDs of the files whose rows the writer or the merge may
	// still hold, each with the number of the last update that added some.
	unwritten map[string]int64
	merging   *merging
	// loose are files that no manifest has, and edited those of table that must be rewritten.
	loose  []*dataFile
	edited map[string]*dataFile
	// emptied says that none of table's files stay.
	emptied bool
	deletes deletes

	// kept is the layout at the last keep. Storing rows early cannot be undone, so it uses that one.
	kept datafile.Layout
	// err says that rows were lost on their way to a file.
	err error
}

// A workspace is what the drafts of one commit share.
type workspace struct {
	// home returns the table in whose folder files are stored.
	home     func(context.Context) (*snapshot.Table, error)
	fileSize int64
	// created has the files to delete if the commit fails, and obsolete those to delete if it succeeds.
	created, obsolete []string
	// update numbers the current one, and undo has the steps that take it back.
	update int64
	undo   []func()
}

// set changes a value until the update is undone.
func set[T any](w *workspace, at *T, value T) {
	before := *at
	*at, w.undo = value, append(w.undo, func() { *at = before })
}

// A dataFile is a stored file, and what is to be done to it.
type dataFile struct {
	location string
	storage  *catalog.Storage
	// described is nil for a file that was parked, and fields for one that this draft did not write.
	described iceberg.DataFile
	fields    []datafile.Field
	// sequence is a committed file's sequence number.
	sequence  int64
	committed bool

	dead  bitmap
	moves []load.Move
	// source, if set, is the shape of another draft that the file is taken from.
	source *shape
	// misplaced says that it was partitioned in another way.
	misplaced bool
}

// parked is what is remembered of rows that are stored but in no table yet.
type parked struct {
	Columns []datafile.Column `json:"columns,omitempty"`
	LastID  int               `json:"lastId,omitempty"`
	Files   []string          `json:"files,omitempty"`
}

func newDraft(w *workspace, table *snapshot.Table, s shape) *draft {
	return &draft{workspace: w, table: table, shape: s, kept: s.Layout, unwritten: map[string]int64{}, edited: map[string]*dataFile{}}
}

// resume carries on with rows that are parked in a table's folder.
func resume(w *workspace, home *snapshot.Table, p parked) *draft {
	s := emptyShape()
	if p.Columns != nil {
		s = shape{Layout: datafile.Layout{Columns: p.Columns}, lastID: p.LastID}
		s.findStamps(false)
	}
	d := newDraft(w, nil, s)
	for _, location := range p.Files {
		d.loose = append(d.loose, &dataFile{location: location, storage: home.Storage})
	}
	return d
}

// add copies rows that have a layout's columns: only some, unless those are nil.
func (d *draft) add(ctx context.Context, layout datafile.Layout, rows datafile.Rows, only []int) error {
	if d.writer == nil {
		home, err := d.home(ctx)
		if err != nil {
			return err
		}
		d.writer = datafile.NewWriter(ctx, home.Storage, home.DataFolder(), d.fileSize)
	}
	err := d.writer.Add(layout, rows, only)
	if errors.Is(err, datafile.ErrTooManyPartitions) {
		return &load.Refusal{Err: err}
	}
	return err
}

// keep ends an update that succeeded.
func (d *draft) keep(ctx context.Context) {
	if d.kept = d.Layout; d.writer != nil {
		d.writer.Keep(ctx, d.kept)
	}
	d.merging.keep()
}

// takeBack drops the rows of an update that failed. The workspace undoes the rest.
func (d *draft) takeBack() {
	if d.writer != nil {
		d.writer.Undo()
	}
	d.merging.takeBack()
}

// store puts all the rows that were kept into files, where they can be scanned.
func (d *draft) store(ctx context.Context) error {
	if d.err == nil {
		d.err = d.applyMerge(ctx)
	}
	if err := d.flush(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(d.unwritten, func(_ string, update int64) bool { return update != d.update })
	return nil
}

// flush makes the writer's files the draft's.
func (d *draft) flush(ctx context.Context) error {
	if d.err != nil || d.writer == nil {
		return d.err
	}
	home, err := d.home(ctx)
	if err != nil {
		return err
	}
	var files []datafile.File
	if files, d.err = d.writer.Flush(ctx); d.err != nil {
		return d.err
	}
	for _, f := range files {
		d.adopt(f, home)
	}
	return nil
}

// adopt takes a file that has just been stored.
func (d *draft) adopt(f datafile.File, home *snapshot.Table) {
	d.loose = append(d.loose, &dataFile{location: f.FilePath(), storage: home.Storage, described: f.DataFile, fields: f.Fields})
	d.created = append(d.created, f.FilePath())
}

// files calls visit with each file that has rows of the draft, but for those that store has yet to make.
func (d *draft) files(ctx context.Context, visit func(*dataFile) error) error {
	for _, f := range d.loose {
		if err := visit(f); err != nil {
			return err
		}
	}
	if d.emptied {
		return nil
	}
	return d.committedFiles(ctx, visit)
}

func (d *draft) committedFiles(ctx context.Context, visit func(*dataFile) error) error {
	if d.table == nil {
		return nil
	}
	return d.table.Files(ctx, iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
		return visit(cmp.Or(d.edited[e.DataFile().FilePath()], d.committedFile(e)))
	})
}

func (d *draft) committedFile(e iceberg.ManifestEntry) *dataFile {
	return &dataFile{location: e.DataFile().FilePath(), storage: d.table.Storage, described: e.DataFile(), sequence: e.SequenceNum(), committed: true}
}

// track notes that a file may have to be rewritten.
func (d *draft) track(f *dataFile) {
	if f.committed {
		d.edited[f.location] = f
	}
}

// take adds the rows of another draft's files, matching columns by name.
func (d *draft) take(from *draft) {
	count := len(d.loose)
	for _, f := range from.loose {
		d.loose = append(d.loose, &dataFile{location: f.location, storage: f.storage, dead: f.dead, moves: f.moves, source: new(from.shape)})
	}
	taken := slices.Clone(d.loose[count:])
	d.undo = append(d.undo, func() {
		d.loose = slices.DeleteFunc(d.loose, func(f *dataFile) bool { return slices.Contains(taken, f) })
	})
}

// finish rewrites the files that must change. It returns what a commit has to do,
// and leaves every row of a loose file in its place.
func (d *draft) finish(ctx context.Context) (edit snapshot.Edit, err error) {
	if err := d.applyMerge(ctx); err != nil || d.err != nil {
		return edit, cmp.Or(d.err, err)
	}
	edit.Remove = map[string]bool{}
	retyped := slices.ContainsFunc(d.Columns, func(c datafile.Column) bool { return len(c.Former) > 0 })
	if d.emptied || retyped || len(d.edited) > 0 {
		err = d.committedFiles(ctx, func(f *dataFile) (err error) {
			gone := d.emptied
			if !gone && (f.isEdited() || retyped) {
				gone, err = d.rewrite(ctx, f)
			}
			if gone {
				edit.Remove[f.location] = true
			}
			return err
		})
	}
	// The first round may store files that were begun before a column changed.
	for round := 0; err == nil && (round == 0 || slices.ContainsFunc(d.loose, d.isStale)); round++ {
		loose := d.loose
		d.loose = nil
		for _, f := range loose {
			gone := false
			if err == nil && d.isStale(f) {
				gone, err = d.rewrite(ctx, f)
			}
			if !gone {
				f.fields, d.loose = datafile.Fields(d.Columns), append(d.loose, f)
			} else if f.source == nil {
				d.obsolete = append(d.obsolete, f.location)
			}
		}
		if err == nil {
			err = d.store(ctx)
		}
	}
	for _, f := range d.loose {
		edit.Add = append(edit.Add, f.described)
	}
	edit.Layout = d.Layout
	return edit, err
}

func (f *dataFile) isEdited() bool {
	return f.dead != nil || f.moves != nil || f.source != nil || f.misplaced
}

// isStale reports whether a loose file may have to be rewritten.
func (d *draft) isStale(f *dataFile) bool {
	return f.isEdited() || slices.ContainsFunc(d.Columns, func(c datafile.Column) bool {
		return len(c.Former) > 0 && (f.fields == nil || slices.ContainsFunc(f.fields, func(has datafile.Field) bool { return slices.Contains(c.Former, has.ID) }))
	})
}

// park finishes a draft that has no table.
func (d *draft) park(ctx context.Context) (parked, error) {
	_, err := d.finish(ctx)
	p := parked{LastID: d.lastID}
	for _, c := range d.Columns {
		c.Former = nil
		p.Columns = append(p.Columns, c)
	}
	for _, f := range d.loose {
		p.Files = append(p.Files, f.location)
	}
	return p, err
}

// discard stops writing.
func (d *draft) discard() {
	if d.merging.discard(); d.writer != nil {
		for _, f := range d.writer.Discard() {
			d.created = append(d.created, f.FilePath())
		}
		d.writer = nil
	}
}

package load

import (
	"cmp"
	"context"
	"errors"
	"math"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A job is one file on its way into the table.
type job struct {
	dest.File
	id        string
	file      string // its ID, escaped
	observer  dest.Observer
	converter *schema.Converter
	// large says that the file is streamed, in a transaction of its own.
	large bool
	// replaces says that, in mode replace, the table has an earlier version, and
	// replacesRows that this has rows.
	replaces, replacesRows bool
	// restoring says that it has been loaded already, bad rows and all.
	restoring bool
	// reserved is the memory that it counts for.
	reserved int64
	progress dest.Progress

	reading
	// surveyed says that some reading has seen the whole file.
	surveyed bool
	// The rest is known from then on. An empty file has no rows, and a blank one no header either.
	empty, blank bool
	hash         string
	notes        []remedy.Message

	verdict
}

func newJob(f dest.File, observer dest.Observer, large bool) *job {
	id := f.ID()
	j := &job{File: f, id: id, file: ledger.Escape(id), observer: observer, large: large}
	j.reset()
	return j
}

// reset forgets all that has been learnt of the file.
func (j *job) reset() {
	j.discard()
	j.converter, j.surveyed, j.verdict = schema.NewConverter(j.Labels), false, verdict{}
	j.converter.Declares = len(j.Format.Layout) > 0
}

// A reading is the latest attempt to convert a file.
type reading struct {
	// against is nil if the file has yet to be read.
	against *view
	rows    []schema.Rows
	// rest has what follows rows, in a large file.
	rest *remainder
	// anyRows says that the reading has met one.
	anyRows bool
	err     error
	// unfit says that err might not arise against other columns.
	unfit bool
}

var errTooLarge = errors.New("too large to hold in memory")

// read converts the file against a view, which it asks for as late as it can. Of
// a large file it reads only the start. It calls grow as the rows take memory,
// and gives up if that returns false.
func (j *job) read(ctx context.Context, source store.Store, current func() *view, grow func(size int) bool) {
	for {
		j.discard()
		j.err = j.readOnce(ctx, source, current, grow)
		if j.err != nil || !j.converter.NeedsReread() {
			break
		}
	}
	if err := j.err; err != nil {
		against, unfit := cmp.Or(j.against, current()), j.unfit
		j.discard()
		j.against, j.err, j.unfit = against, err, unfit
	}
}

func (j *job) readOnce(ctx context.Context, source store.Store, current func() *view, grow func(size int) bool) (err error) {
	defer format.FailOnPanic(&err)
	reader, err := format.Open(ctx, format.File{
		Store: source, Object: j.Object, Options: j.Format, Moved: j.progress.Reading(j.observer),
		HasColumn: func(name string) bool { return current().schema.Find(name) >= 0 },
	})
	if err != nil {
		return err
	}
	defer func() {
		if j.rest == nil {
			_ = reader.Close() // the reading has said all that matters
		}
	}()
	for {
		batch, err := reader.Next()
		if j.against == nil {
			j.against = current()
			j.converter.Start(j.against.schema, j.against.rules)
		}
		if eof.Reached(err) {
			return j.end(reader)
		} else if err != nil {
			return j.against.rules.Reshape.HideError(err)
		}
		rows, err := j.convert(batch)
		if err != nil {
			return err
		}
		if j.converter.NeedsReread() {
			continue
		}
		if j.rows = append(j.rows, rows); j.large {
			j.rest = &remainder{reader: reader}
			return nil
		}
		if !grow(rows.Size()) {
			return errTooLarge
		}
	}
}

func (j *job) convert(batch *column.Batch) (rows schema.Rows, err error) {
	defer format.FailOnPanic(&err)
	defer batch.Release()
	rows, err = j.converter.Convert(batch)
	j.anyRows = j.anyRows || rows.Len > 0 || len(rows.Bad) > 0 || j.converter.NeedsReread()
	j.unfit = err != nil
	return rows, err
}

func (j *job) end(reader *format.Reader) error {
	j.surveyed, j.empty, j.hash, j.notes = true, !j.anyRows, reader.Hash(), j.against.rules.Reshape.HideNotes(reader.Notes())
	j.blank = j.empty && reader.Blank()
	err := j.converter.End()
	j.unfit = err != nil
	return err
}

// rowCount returns how many rows are in memory.
func (j *job) rowCount() (n int) {
	for _, rows := range j.rows {
		n += rows.Len
	}
	return n
}

func (j *job) hasRows() bool { return j.rest != nil && !j.empty || j.rowCount() > 0 }

// discard ends the latest reading and frees its rows.
func (j *job) discard() {
	if j.rest != nil {
		j.rest.close()
	}
	for _, rows := range j.rows {
		rows.Release()
	}
	j.reading = reading{}
}

// ambiguous reports whether more files may yet show how this one writes its values.
func ambiguous(err error) bool {
	_, ok := errors.AsType[*column.Ambiguity](err)
	return ok
}

// undecidable reports whether more files may yet let this one be read.
func undecidable(err error) bool {
	_, ok := errors.AsType[*schema.Unguarded](err)
	return ok || ambiguous(err)
}

// refuse fails a file for the rest of this delivery.
func (j *job) refuse(err error) {
	j.discard()
	j.against, j.err = &view{revision: math.MaxInt64}, err
}

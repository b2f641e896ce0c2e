package sql

import (
	"context"
	"errors"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A load is one file on its way into the table.
type load struct {
	dest.File
	file      string // its ID, escaped
	observer  dest.Observer
	converter *schema.Converter
	// large says that the file is streamed, in a transaction of its own.
	large bool
	// replaces says that, in mode replace, the table has an earlier version.
	replaces bool
	// reserved is the memory that it counts for.
	reserved int64
	progress dest.Progress

	reading
	// surveyed says that some reading has seen the whole file.
	surveyed bool
	// hash and notes are known from then on.
	hash  string
	notes []remedy.Message

	verdict
}

// A reading is the latest attempt to convert a file.
type reading struct {
	// against is nil if the file has yet to be read.
	against *view
	rows    []schema.Rows
	// rest has what follows rows, in a large file.
	rest *remainder
	err  error
	// unfit says that err might not arise against other columns.
	unfit bool
}

var errTooLarge = errors.New("too large to hold in memory")

// read converts the file against a view, which it asks for as late as it can. Of
// a large file it reads only the start. It calls grow as the rows take memory,
// and gives up if that returns false.
func (l *load) read(ctx context.Context, source store.Store, current func() *view, grow func(size int) bool) {
	for {
		l.discard()
		l.err = l.readOnce(ctx, source, current, grow)
		if l.err != nil || !l.converter.Spoilt() {
			break
		}
	}
	if err := l.err; err != nil {
		against, unfit := l.against, l.unfit
		l.discard()
		l.against, l.err, l.unfit = against, err, unfit
	}
}

func (l *load) readOnce(ctx context.Context, source store.Store, current func() *view, grow func(size int) bool) error {
	reader, err := format.Open(ctx, format.File{Store: source, Object: l.Object, Options: l.Format, Moved: l.progress.Reading(l.observer)})
	if err != nil {
		l.against = current()
		return err
	}
	defer func() {
		if l.rest == nil {
			_ = reader.Close() // the reading has said all that matters
		}
	}()
	for {
		batch, err := reader.Next()
		if l.against == nil {
			l.against = current()
			l.converter.Start(l.against.schema, l.against.rules)
		}
		if eof.Reached(err) {
			return l.end(reader)
		} else if err != nil {
			return err
		}
		rows, err := l.convert(batch)
		if err != nil {
			return err
		}
		if l.converter.Spoilt() {
			continue
		}
		if l.rows = append(l.rows, rows); l.large {
			l.rest = &remainder{reader: reader}
			return nil
		}
		if !grow(rows.Size()) {
			return errTooLarge
		}
	}
}

func (l *load) convert(batch *column.Batch) (schema.Rows, error) {
	defer batch.Release()
	rows, err := l.converter.Convert(batch)
	l.unfit = err != nil
	return rows, err
}

func (l *load) end(reader *format.Reader) error {
	l.surveyed, l.hash, l.notes = true, reader.Hash(), reader.Notes()
	err := l.converter.End()
	l.unfit = err != nil
	return err
}

// rowCount returns how many rows are in memory.
func (l *load) rowCount() (n int) {
	for _, rows := range l.rows {
		n += rows.Len
	}
	return n
}

func (l *load) hasRows() bool { return l.rest != nil || l.rowCount() > 0 }

// discard ends the latest reading and frees its rows.
func (l *load) discard() {
	if l.rest != nil {
		l.rest.close()
	}
	for _, rows := range l.rows {
		rows.Release()
	}
	l.reading = reading{}
}

// ambiguous reports whether more files may yet let this one be read.
func ambiguous(err error) bool {
	_, ok := errors.AsType[*column.Ambiguity](err)
	return ok
}

package table

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/sink"
	"example.com/sluice/internal/sink/table/schema"
	"example.com/sluice/store"
)

// A load is one file on its way into the table.
type load struct {
	sink.File
	file      string // its ID, escaped
	observer  sink.Observer
	converter *schema.Converter
	// large says that the file is streamed, in a transaction of its own.
	large bool
	// replaces says that, in mode replace, the table has an earlier version.
	replaces bool
	// reserved is the memory that it counts for.
	reserved int64
	// moved is the most bytes that any reading has got through.
	moved atomic.Int64

	reading
	// surveyed says that some reading has seen the whole file.
	surveyed bool
	// hash and notes are known from then on.
	hash  string
	notes []string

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
	var moved atomic.Int64
	reader, err := format.Open(ctx, format.File{Store: source, Object: l.Object, Options: l.Format, Moved: func(n int64) { l.advance(moved.Add(n)) }})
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

// advance reports progress once, however often the file is read.
func (l *load) advance(to int64) {
	for before := l.moved.Load(); to > before; before = l.moved.Load() {
		if l.moved.CompareAndSwap(before, to) {
			l.observer.Moved(to - before)
		}
	}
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

// A remainder is the part of a large file that is read while it is being loaded.
// Splitting, converting and loading each have a goroutine.
type remainder struct {
	reader *format.Reader
	// converted is nil until the streaming starts, and is closed after err is set.
	converted chan schema.Rows
	err       error
	stop      chan struct{}
	running   sync.WaitGroup
}

// The converted rows that may wait for the database even out the pauses in which
// it writes what it has.
const (
	bytesAhead   = 8 << 20
	batchesAhead = 32
)

// next returns the next rows of the remainder. After the last, l.rest.err is set.
func (l *load) next() (schema.Rows, bool) {
	r := l.rest
	if r.converted == nil {
		ahead := min(bytesAhead/(l.rows[0].Size()+1), batchesAhead)
		r.converted, r.stop = make(chan schema.Rows, ahead), make(chan struct{})
		batches := make(chan *column.Batch, 1)
		var readErr error
		r.running.Go(func() {
			defer close(batches)
			readErr = r.split(batches)
		})
		r.running.Go(func() {
			defer close(r.converted)
			for batch := range batches {
				var rows schema.Rows
				if rows, r.err = l.convert(batch); r.err != nil || !send(r.converted, rows, r.stop) {
					return
				}
			}
			if r.err = readErr; eof.Reached(readErr) {
				r.err = l.end(r.reader)
			}
		})
	}
	rows, ok := <-r.converted
	return rows, ok
}

func (r *remainder) split(batches chan<- *column.Batch) error {
	for {
		batch, err := r.reader.Next()
		if err != nil {
			return err
		}
		if !send(batches, batch, r.stop) {
			return context.Canceled
		}
	}
}

func send[T any](to chan<- T, value T, stop <-chan struct{}) bool {
	select {
	case to <- value:
		return true
	case <-stop:
		return false
	}
}

func (r *remainder) close() {
	if r.stop != nil {
		close(r.stop)
		r.running.Wait()
	}
	_ = r.reader.Close() // the reading has said all that matters
}

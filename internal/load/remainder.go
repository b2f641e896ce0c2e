package load

import (
	"context"
	"sync"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/schema"
)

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

// next returns the next rows of the remainder. After the last, j.rest.err is set.
func (j *job) next() (schema.Rows, bool) {
	r := j.rest
	if r.converted == nil {
		ahead := min(bytesAhead/(j.rows[0].Size()+1), batchesAhead)
		r.converted, r.stop = make(chan schema.Rows, ahead), make(chan struct{})
		batches := make(chan *column.Batch, 1)
		var readErr error
		r.running.Go(func() {
			defer close(batches)
			readErr = r.split(batches)
		})
		r.running.Go(func() {
			defer close(r.converted)
			defer format.FailOnPanic(&r.err)
			for batch := range batches {
				var rows schema.Rows
				if rows, r.err = j.convert(batch); r.err != nil || !send(r.converted, rows, r.stop) {
					return
				}
			}
			if r.err = j.against.rules.Reshape.HideError(readErr); eof.Reached(readErr) {
				r.err = j.end(r.reader)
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

// survey reads the rest of a large file only to learn its columns.
func (j *job) survey() {
	for rows, ok := j.next(); ok; rows, ok = j.next() {
		rows.Release()
	}
	if err := j.rest.err; err != nil {
		j.failStream(err)
	}
}

// failStream ends the reading of a large file. An ambiguity may yet be decided.
func (j *job) failStream(err error) {
	against := j.against
	if j.refuse(err); undecidable(err) {
		j.against, j.unfit = against, true
	}
}

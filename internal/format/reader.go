// Package format turns the bytes of a file into batches of columns.
//
// A [Reader] is a short pipeline: the stored bytes are hashed, decrypted and
// unpacked, and a decoder for the format splits the result into cells. Giving the
// cells types is left to package column, so that it can happen on other goroutines.
package format

import (
	"bytes"
	"context"
	"hash"
	"io"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A File is one version of a stored file, and how to read it.
type File struct {
	Store   store.Store
	Object  store.Object
	Options *Options
	// Peek says that only the first rows are wanted, so the file is not hashed,
	// and one whose index comes last is not fetched whole.
	Peek bool
	// Moved, if set, hears of stored bytes as they are read.
	Moved func(n int64)
	// HasColumn, if set, reports whether the table that the rows are for already
	// has a column of this name.
	HasColumn func(name string) bool
}

// A Reader reads one file as batches. It is for one goroutine at a time.
type Reader struct {
	*settings
	stored  stored
	ranges  *ranges // for a peek
	name    string
	decoder decoder
	closers closers
	survey  column.Survey
	archive *archive
	// hasColumn is the [File]'s.
	hasColumn func(name string) bool
	// hasContent says that the file, once unpacked, is more than white space.
	hasContent bool
	// unpacked says that what is being read is no longer the stored bytes.
	unpacked bool
	// secret says that they were encrypted, so they must not reach a disk as they
	// are. signed says that a signature will vouch for them.
	secret, signed bool
	refusal        error
	// size is the stored size, if known. expanded counts the bytes that came out of decompression.
	size, expanded int64
	notes          []remedy.Message
	err            error
}

// A decoder reads one format.
type decoder interface {
	// fill adds the next rows, if any, to an empty batch. At the end of the file
	// it returns io.EOF and leaves the batch alone.
	fill(b *column.Batch) error
}

// Open starts to read a stored file.
func Open(ctx context.Context, f File) (*Reader, error) {
	r, err := NewReader(nil, f.Object.Key, f.Options)
	if err != nil {
		return nil, err
	}
	r.hasColumn = f.HasColumn
	if r.size = f.Object.Size; f.Peek {
		r.ranges = &ranges{File: f, ctx: ctx}
		r.stored = stored{ctx: ctx, body: io.NewSectionReader(r.ranges, 0, f.Object.Size)}
		return r, nil
	}
	body, err := store.OpenAhead(ctx, f.Store, f.Object)
	if err != nil {
		return nil, err
	}
	r.closers.add(func() { body.Close() })
	r.stored = stored{ctx: ctx, body: body, hash: store.NewHash(), moved: f.Moved}
	return r, nil
}

// NewReader reads body as a file with this name. It does not hash it.
func NewReader(body io.Reader, name string, opts *Options) (*Reader, error) {
	s, err := opts.settings()
	if err != nil {
		return nil, err
	}
	return &Reader{settings: s, name: name, stored: stored{ctx: context.Background(), body: body}}, nil
}

// Next returns the next batch, which the caller should release. Only [eof.Reached]
// says that the file was whole: after any other error, its earlier batches are void.
// A file with columns but no rows gives one batch without rows.
func (r *Reader) Next() (*column.Batch, error) {
	for r.err == nil {
		var b *column.Batch
		if b, r.err = r.next(); b != nil {
			return b, nil
		}
	}
	return nil, r.err
}

// next returns a batch, or nil if the text that it read held nothing.
func (r *Reader) next() (_ *column.Batch, err error) {
	defer FailOnPanic(&err)
	b := column.NewBatch()
	if err = r.fill(b); err != nil || len(b.Columns) == 0 && len(b.Bad) == 0 {
		b.Release()
		return nil, err
	}
	r.annotate(b)
	r.survey.Apply(b)
	if r.MemberColumn && b.Member != "" && len(b.Columns) > 0 {
		if err := addMemberColumn(b); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (r *Reader) fill(b *column.Batch) error {
	err := r.stored.ctx.Err()
	if err == nil && r.decoder == nil {
		r.decoder, err = r.openFile(&r.stored, r.name, nil, &r.closers)
	}
	if err == nil {
		err = r.decoder.fill(b)
	}
	// A failure of the store is the cause of whatever a decoder made of it.
	if r.stored.failed() {
		return r.stored.err
	}
	return err
}

// annotate applies the options that hold for every format.
func (r *Reader) annotate(b *column.Batch) {
	for i := range b.Columns {
		c := &b.Columns[i]
		c.Told = r.notation
		for _, marker := range r.Null {
			for row, cell := range c.Cells {
				if string(bytes.TrimSpace(b.Bytes(cell))) == marker {
					c.Cells[row] = column.Cell{}
				}
			}
		}
	}
}

// Hash returns the hash of the stored bytes, once Next has returned io.EOF.
func (r *Reader) Hash() string {
	if r.stored.hash == nil {
		return ""
	}
	return store.HashString(r.stored.hash)
}

// Blank reports, once Next has returned io.EOF, whether the file holds nothing but
// white space when it is unpacked. A header alone, or an empty array, is more.
func (r *Reader) Blank() bool { return !r.hasContent }

// Notes returns what the user should know of how the file was read. They do not
// name the file, so that the same note from many files can be shown once.
func (r *Reader) Notes() []remedy.Message { return r.notes }

func (r *Reader) note(format string, args ...any) {
	const maxNotes = 10
	note := remedy.Sprintf(format, args...)
	if len(r.notes) < maxNotes && !slices.ContainsFunc(r.notes, func(m remedy.Message) bool { return m.Text == note.Text }) {
		r.notes = append(r.notes, note)
	}
}

// Close frees the reader. Its batches stay valid.
func (r *Reader) Close() (err error) {
	defer FailOnPanic(&err)
	if r.err == nil {
		r.err = io.ErrClosedPipe
	}
	r.closers.run()
	return nil
}

// closers free what a file's pipeline holds, last first.
type closers []func()

func (c *closers) add(free func()) { *c = append(*c, free) }

func (c *closers) run() {
	all := *c
	*c = nil
	for _, free := range all {
		defer free() // so that one's panic does not stop the rest
	}
}

// stored is a file's bytes as its store has them.
type stored struct {
	ctx   context.Context
	body  io.Reader
	hash  hash.Hash
	moved func(int64)
	count int64
	err   error
}

func (s *stored) failed() bool { return s.err != nil && !eof.Reached(s.err) }

func (s *stored) Read(p []byte) (n int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	n, s.err = s.body.Read(p)
	s.count += int64(n)
	if s.hash != nil {
		s.hash.Write(p[:n])
	}
	if s.moved != nil && n > 0 {
		s.moved(int64(n))
	}
	return n, s.err
}

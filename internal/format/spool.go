package format

import (
	"bytes"
	"io"
	"sync"

	"example.com/sluice/internal/scratch"
)

// spoolInMemory is small enough for a hundred files to be open at once.
const spoolInMemory = 1 << 20

var spools = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// spool reads body to its end, for formats whose index comes last. The whole
// file has to be hashed anyway. Large ones go to a temporary file.
func (r *Reader) spool(body io.Reader, held *closers) (*io.SectionReader, error) {
	if r.ranges != nil && r.expanded == 0 { // body is the stored file itself
		r.stored.count = r.ranges.Object.Size
		return io.NewSectionReader(r.ranges, 0, r.ranges.Object.Size), nil
	}
	head := spools.Get().(*bytes.Buffer)
	held.add(func() { head.Reset(); spools.Put(head) })
	size, err := head.ReadFrom(io.LimitReader(body, spoolInMemory))
	if err != nil || size < spoolInMemory {
		return io.NewSectionReader(bytes.NewReader(head.Bytes()), 0, size), err
	}
	file, err := scratch.New("input")
	if err != nil {
		return nil, err
	}
	held.add(file.Discard)
	size, err = io.Copy(file, io.MultiReader(head, body))
	return io.NewSectionReader(file, 0, size), err
}

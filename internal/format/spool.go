package format

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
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
	file, err := os.CreateTemp("", "sluice-*")
	if err != nil {
		return nil, err
	}
	// Unlinked at once where the system allows, it cannot outlive a crash.
	unlinked := os.Remove(file.Name()) == nil
	held.add(func() {
		if file.Close(); !unlinked {
			os.Remove(file.Name())
		}
	})
	size, err = io.Copy(file, io.MultiReader(head, body))
	return io.NewSectionReader(file, 0, size), err
}

// ranges reads only the parts of a stored file that are asked for, a block at a time.
type ranges struct {
	File
	ctx   context.Context
	block []byte
	start int64
}

func (r *ranges) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.Object.Size {
			return n, io.EOF
		}
		if at < r.start || at >= r.start+int64(len(r.block)) {
			if err := r.fetch(at); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], r.block[at-r.start:])
	}
	return n, nil
}

func (r *ranges) fetch(start int64) error {
	const blockSize = 1 << 20
	block := make([]byte, min(blockSize, r.Object.Size-start))
	body, err := r.Store.Open(r.ctx, r.Object, start, int64(len(block)))
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.ReadFull(body, block); err != nil {
		return err
	}
	r.block, r.start = block, start
	return nil
}

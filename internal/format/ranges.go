package format

import (
	"context"
	"io"
)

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

package local

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"example.com/sluice/store"
)

// Open reads part of one version of a file. The version is checked when the
// file is opened, and again before the last bytes are handed over.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := s.locate(version.Key)
	if err != nil {
		return nil, classify(err)
	}
	// Without O_NONBLOCK, a pipe that has taken the file's place would block for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, classify(err)
	}
	r := &pinnedReader{ctx: ctx, file: file, version: version, next: offset, end: min(offset+length, version.Size)}
	if err := r.check(); err != nil {
		file.Close()
		return nil, classify(err)
	}
	return r, nil
}

type pinnedReader struct {
	ctx       context.Context
	file      *os.File
	version   store.Object
	next, end int64
}

func (r *pinnedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.next >= r.end {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.next)], r.next)
	if errors.Is(err, io.EOF) {
		err = store.ErrChanged
	} else if err == nil && r.next+int64(n) == r.end {
		err = r.check()
	}
	if err != nil {
		// The bytes are withheld, because io.ReadFull drops an error that comes with enough of them.
		return 0, classify(err)
	}
	r.next += int64(n)
	return n, nil
}

func (r *pinnedReader) check() error {
	info, err := r.file.Stat()
	if err == nil && !isVersion(info, r.version) {
		return store.ErrChanged
	}
	return err
}

func (r *pinnedReader) Close() error { return r.file.Close() }

package sftp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/pkg/sftp"

	"example.com/sluice/internal/eof"
	"example.com/sluice/store"
)

// Open reads part of one version of a file, many packets at a time. The version
// is checked before the last bytes are handed over.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if err := checkKey(version.Key); err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, version: version, next: offset, end: offset + min(length, version.Size-offset)}
	err := s.link.do(ctx, func(c *session) (err error) {
		r.session = c
		if r.file, err = c.open(s.root+version.Key, os.O_RDONLY); err != nil {
			return err
		}
		if r.end-r.next <= c.window() {
			return r.fill()
		}
		return r.check() // a long read should not find out only at its end
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

type reader struct {
	ctx       context.Context
	session   *session
	file      *sftp.File // nil once it is closed
	version   store.Object
	next, end int64
	// unread is the part of buffer that has not been handed over.
	buffer, unread []byte
	err            error
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if r.next >= r.end {
			return 0, io.EOF
		}
		if r.file == nil {
			return 0, fs.ErrClosed
		}
		r.err = r.session.do(r.ctx, r.fill)
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.ctx.Err()
}

// fill reads one window. After the last, it checks the version and lets go of the file.
func (r *reader) fill() error {
	size := max(min(r.session.window(), r.end-r.next), 0)
	if held := int64(cap(r.buffer)); held < size || held > 4*size {
		r.buffer = make([]byte, size)
	}
	n, err := r.file.ReadAt(r.buffer[:size], r.next)
	if eof.Reached(err) { // which is also how the library reports a short packet
		if err = nil; n == 0 {
			err = store.ErrChanged
		}
	}
	if r.next += int64(n); err == nil && r.next >= r.end {
		err = r.check()
		r.Close()
	}
	r.unread = r.buffer[:n]
	return err
}

func (r *reader) check() error {
	info, err := r.file.Stat()
	if _, refused := errors.AsType[*sftp.StatusError](err); refused || errors.Is(err, fs.ErrPermission) {
		info, err = r.session.Stat(r.file.Name()) // not every server describes an open file
	}
	if err == nil && objectOf(r.version.Key, info).Version() != r.version.Version() {
		return store.ErrChanged
	}
	return err
}

// Close does not wait for the server: nothing depends on its reply.
func (r *reader) Close() error {
	if file := r.file; file != nil {
		r.file = nil
		go func() { _ = r.session.close(file) }()
	}
	return nil
}

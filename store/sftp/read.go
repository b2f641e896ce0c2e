package sftp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"example.com/sluice/internal/eof"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

// Open reads part of one version of a file, many packets at a time. The version
// is checked before the last bytes are handed over. A file that is gone by then
// gives those bytes, and [store.ErrConsumed] in place of io.EOF.
//
// An open file is never described, since some servers delete it for that.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if err := remote.CheckKey(version.Key); err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, path: s.root + version.Key, version: version, next: offset, end: offset + min(length, version.Size-offset)}
	err := s.link.do(ctx, func(c *session) error {
		r.session = c
		if r.end-r.next > inFlight/2 { // a long read should not find out only at its end
			if now, err := r.stat(); err != nil || now.Version() != version.Version() {
				return cmp.Or(err, store.ErrChanged)
			}
		}
		return r.fill()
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
	path      string
	version   store.Object
	next, end int64

	// file is nil before the first window, after the last, and while another has its slot.
	file   *handle
	opened bool
	// resume is set while file lies idle.
	resume func() bool
	// unread is the part of buffer that has not been handed over, and err follows it.
	buffer, unread []byte
	err            error
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if err := r.session.do(r.ctx, r.fill); err != nil {
			r.unread, r.err = nil, err
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.ctx.Err()
}

// fill reads one window. After the last, it lets go of the file and checks the version.
func (r *reader) fill() (err error) {
	if r.wake(); r.file == nil {
		r.file, err = r.session.open(r.ctx, r.path, os.O_RDONLY)
		if r.opened && errors.Is(err, fs.ErrNotExist) {
			return store.ErrConsumed
		} else if err != nil {
			return err
		}
		r.opened = true
	}
	size := max(min(r.session.window(), r.end-r.next), 0)
	if held := int64(cap(r.buffer)); held < size || held > 4*size {
		r.buffer = make([]byte, size)
	}
	n, err := r.file.ReadAt(r.buffer[:size], r.next)
	if eof.Reached(err) && n > 0 { // which is how the library reports a short packet
		err = nil
	}
	r.next, r.unread = r.next+int64(n), r.buffer[:n]
	if err == nil && r.next < r.end {
		file := r.file
		r.resume = file.slot.Idle(func() { _ = file.Close() })
		return nil
	}
	return r.finish(err)
}

// finish takes the outcome of the last read.
func (r *reader) finish(readErr error) error {
	var beyond int
	if readErr == nil && r.next == r.version.Size { // if the file goes, this is all that vouches for it
		beyond, _ = r.file.ReadAt(make([]byte, 1), r.next)
	}
	_ = r.file.Close() // it was only read
	r.file = nil
	if readErr != nil && !eof.Reached(readErr) && !isRefusal(readErr) {
		return readErr
	}
	now, err := r.stat()
	switch err = remote.Verdict(r.version, now, err); {
	case errors.Is(err, store.ErrConsumed) && beyond == 0:
		r.err = err
	case err != nil:
		return err
	case beyond > 0, eof.Reached(readErr), errors.Is(readErr, fs.ErrNotExist):
		return store.ErrChanged
	case readErr != nil:
		return readErr
	default:
		r.err = io.EOF
	}
	return nil
}

func (r *reader) stat() (store.Object, error) { return r.session.stat(r.path, r.version.Key) }

// wake takes the file back from lying idle, unless it has been closed meanwhile.
func (r *reader) wake() {
	if r.resume != nil && !r.resume() {
		r.file = nil
	}
	r.resume = nil
}

// Close does not wait for the server: nothing depends on its reply.
func (r *reader) Close() error {
	if r.wake(); r.file != nil {
		go r.file.Close()
	}
	r.file, r.unread, r.err = nil, nil, fs.ErrClosed
	return nil
}

package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
)

func (r *retrying) Open(ctx context.Context, version Object, offset, length int64) (io.ReadCloser, error) {
	body, err := r.open(ctx, version, offset, length)
	if err != nil {
		return nil, err
	}
	return r.seal(body, body), nil
}

// A resumed body opens its file again, where it had got to, when a read breaks.
type resumed struct {
	ctx          context.Context
	driver       Store
	version      Object
	offset, left int64
	attempts     attempts
	// check verifies the whole file as the driver's first body would have.
	check   func(io.ReadCloser) io.ReadCloser
	headers getHeaders

	body     io.ReadCloser // nil between connections
	watchdog *watchdog
}

// resumable returns a body that connects at its first read.
func (r *retrying) resumable(ctx context.Context, version Object, offset, length int64) *resumed {
	return &resumed{
		ctx: ctx, driver: r.Store, version: version, attempts: r.retrier.begin(),
		offset: offset, left: max(0, min(length, version.Size-offset)),
	}
}

func (r *retrying) open(ctx context.Context, version Object, offset, length int64) (*resumed, error) {
	b := r.resumable(ctx, version, offset, length)
	return b, r.named("read", version.Key, b.connect())
}

func (b *resumed) connect() error {
	for {
		w, err := b.attempts.once(b.ctx, func(w *watchdog) error {
			body, err := b.driver.Open(w.ctx, b.version, b.offset, b.left)
			if err == nil {
				body, b.headers = splitHeaders(body)
				b.body, b.check = splitCheck(body)
			}
			return err
		})
		b.watchdog = w
		if again, err := b.attempts.again(b.ctx, err); !again {
			return err
		}
	}
}

func (b *resumed) Read(p []byte) (int, error) {
	for {
		if b.body == nil {
			if err := b.connect(); err != nil {
				return 0, err
			}
		}
		n, err := limited(b.ctx, p, b.readOnce)
		if err == nil || err == io.EOF { //nolint:errorlint // a broken connection can wrap io.EOF
			b.advance(n)
			return n, err
		}
		// Bytes that came with the error are read again, so that there is always
		// a last read to vouch for the version.
		_ = b.Close()
		if b.left == 0 && retryable(err) && b.version.ETag != "" {
			return 0, io.EOF // every byte came from a request that named the version
		}
		if again, err := b.attempts.again(b.ctx, err); !again {
			return 0, err
		}
	}
}

func (b *resumed) readOnce(p []byte) (int, error) {
	b.watchdog.Restart()
	n, err := b.body.Read(p)
	b.watchdog.Pause()
	switch {
	case int64(n) > b.left:
		return 0, fmt.Errorf("%w: it is longer than %d bytes", ErrChanged, b.version.Size)
	case err == io.EOF && int64(n) < b.left:
		return 0, io.ErrUnexpectedEOF
	case err == io.EOF:
		return n, err
	}
	return n, b.watchdog.explain(err)
}

func (b *resumed) advance(n int) {
	b.offset += int64(n)
	b.left -= int64(n)
	if n > 0 && b.attempts.failures > 0 {
		b.attempts = b.attempts.begin() // progress earns fresh patience
	}
}

func (b *resumed) Close() error {
	if b.body == nil {
		return nil
	}
	err := b.body.Close()
	b.watchdog.stop()
	b.body = nil
	return err
}

// A sealed body is what callers read. It names its errors, and holds back the
// last bytes until the checks at the end have passed, because a caller that
// knows the length may never ask for io.EOF.
type sealed struct {
	body  io.ReadCloser
	store *retrying
	key   string
	left  int64
	err   error

	headers getHeaders
}

// seal takes the key, the length, the checksum and the headers of body from the
// stream that was just opened for it.
func (r *retrying) seal(body io.ReadCloser, opened *resumed) io.ReadCloser {
	return &sealed{body: opened.check(body), store: r, key: opened.version.Key, left: opened.left, headers: opened.headers}
}

func (s *sealed) Read(p []byte) (int, error) {
	if s.err != nil || len(p) == 0 {
		return 0, s.err
	}
	n, err := s.body.Read(p)
	s.left -= int64(n)
	for err == nil && s.left == 0 {
		_, err = s.body.Read(make([]byte, 1))
	}
	if s.err = err; err != nil && err != io.EOF {
		s.err = s.store.named("read", s.key, err)
		return 0, s.err
	}
	return n, err
}

func (s *sealed) Close() error {
	s.err = fs.ErrClosed
	return s.body.Close()
}

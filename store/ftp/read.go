package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/jlaffaye/ftp"

	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/progress"
	"example.com/sluice/store/internal/remote"
)

const (
	// window is read at a time. A file that fits frees its connection before Open returns.
	window = 256 << 10
	// longRead should not find out only at its end that the file has changed.
	longRead = 2 << 20
)

var errEvicted = fmt.Errorf("%w: its connection was needed for another file", store.ErrTransient)

// Open reads part of one version of a file. The version is checked before the
// last bytes are handed over. A file that is gone by then gives those bytes, and
// [store.ErrConsumed] in place of io.EOF.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if err := checkKey(version.Key); err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, store: s, version: version, next: offset, end: offset + max(0, min(length, version.Size-offset))}
	err := s.outwaitMinute(ctx, version.ModTime)
	if err == nil && (r.end-r.next > longRead || r.next == r.end && version.Size > 0) {
		if now, statErr := s.Stat(ctx, version.Key); statErr != nil || now.Version() != version.Version() {
			err = cmp.Or(statErr, store.ErrChanged)
		} else if r.next == r.end {
			r.err = io.EOF
			return r, nil
		}
	}
	if err == nil {
		err = r.start()
	}
	if err == nil {
		err = r.fill()
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// outwaitMinute waits until a file's minute is over, on a server whose times are
// no finer. Until then, the file could be written again and keep its version.
func (s *Store) outwaitMinute(ctx context.Context, modified time.Time) error {
	// Such times are in the server's own zone, which is some half hours from ours.
	const zoneStep, maxZone = 30 * time.Minute, 14 * time.Hour
	if age := s.now().Sub(modified); s.pool.wholeMinutes && age.Abs() < maxZone+zoneStep {
		progress.Of(ctx).Pause()
		defer progress.Of(ctx).Restart()
		wait.For(ctx, time.Minute-(age%zoneStep+zoneStep)%zoneStep)
	}
	return ctx.Err()
}

type reader struct {
	ctx       context.Context
	store     *Store
	version   store.Object
	next, end int64

	// lease is nil once the transfer is over.
	lease *lease
	body  *ftp.Response
	// resume is set while the transfer lies idle.
	resume func() bool
	// unread is the part of buffer that has not been handed over, and err follows it.
	buffer, unread []byte
	err            error
}

func (r *reader) path() string { return r.store.root + r.version.Key }

func (r *reader) start() (err error) {
	if r.lease, err = r.store.pool.take(r.ctx); err != nil {
		return err
	}
	c := r.lease.conn
	if r.body, err = c.RetrFrom(r.path(), uint64(r.next)); r.next > 0 && unknownCommand(err) {
		if r.body, err = c.Retr(r.path()); err == nil {
			if _, err = io.CopyN(io.Discard, progress.Body(r.ctx, r.body), r.next); eof.Reached(err) {
				err = nil // the first window finds the file too short
			} else if err != nil {
				c.cut()
			}
		}
	}
	if c.Refused(err) {
		// A shorter file has no such offset.
		if now, statErr := c.stat(r.path()); statErr == nil && now.object(r.version.Key).Version() != r.version.Version() {
			err = store.ErrChanged
		} else {
			err = c.whyRefused(r.path(), file, err)
		}
	}
	if err != nil {
		return r.release(err)
	}
	r.buffer = make([]byte, min(window, r.end-r.next))
	return nil
}

func (r *reader) release(err error) error {
	err, r.lease = r.lease.end(err), nil
	return err
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if r.wake(); r.lease == nil {
			r.err = errEvicted
		} else if err := r.fill(); err != nil {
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

// fill reads one window. After the last, it ends the transfer and checks the version.
func (r *reader) fill() error {
	n, err := io.ReadFull(progress.Body(r.ctx, r.body), r.buffer[:min(int64(len(r.buffer)), r.end-r.next)])
	r.next, r.unread = r.next+int64(n), r.buffer[:n]
	if err == nil && r.next < r.end {
		lease := r.lease
		r.resume = lease.slot.Idle(lease.abandon)
		return nil
	}
	if err != nil && !eof.Reached(err) && !errors.Is(err, io.ErrUnexpectedEOF) {
		r.lease.cut()
		return r.release(err)
	}
	return r.finish()
}

func (r *reader) finish() error {
	// A transfer cannot be stopped short without losing the connection, so a short rest is read too.
	var rest int64
	over := r.next < r.end
	if !over && r.version.Size-r.end < window {
		var err error
		rest, err = io.CopyN(io.Discard, r.body, window)
		over = err != nil
	}
	var now store.Object
	var err error
	if over {
		if err = r.body.Close(); err == nil {
			var found entry
			found, err = r.lease.stat(r.path())
			now = found.object(r.version.Key)
		}
		err = r.release(err)
	} else {
		r.lease.abandon()
		r.lease = nil
		now, err = r.store.Stat(r.ctx, r.version.Key)
	}
	misfit := over && r.next+rest != r.version.Size || !over && rest > 0
	switch err = remote.Verdict(r.version, now, err); {
	case errors.Is(err, store.ErrConsumed) && misfit:
		return err // these bytes are not the file that was listed
	case errors.Is(err, store.ErrConsumed):
		r.err = err
	case err != nil:
		return err
	case misfit:
		return fmt.Errorf("%w: the server sent other than the %d bytes that it lists", store.ErrTransient, r.version.Size)
	default:
		r.err = io.EOF
	}
	return nil
}

// abandon ends a lease in the middle of a transfer.
func (l *lease) abandon() {
	l.cut()
	_ = l.end(nil)
}

// wake takes the transfer back from lying idle, unless it has been ended meanwhile.
func (r *reader) wake() {
	if r.resume != nil && !r.resume() {
		r.lease = nil
	}
	r.resume = nil
}

func (r *reader) Close() error {
	if r.wake(); r.lease != nil {
		r.lease.abandon()
	}
	r.lease, r.unread, r.err = nil, nil, fs.ErrClosed
	return nil
}

package sftp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

// A session is one connection. It is closed when its ctx ends.
type session struct {
	*sftp.Client
	ctx   context.Context
	drop  context.CancelFunc
	limit *remote.Limit
	// files counts those that are open.
	files atomic.Int64
}

func (c *session) do(ctx context.Context, requests func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	finished := make(chan struct{})
	defer close(finished)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(cancelGrace):
			c.drop()
		}
	})()

	err := requests()
	switch _, socket := errors.AsType[*net.OpError](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(remote.BodyError)):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return store.ErrNotFound
	case errors.Is(err, fs.ErrPermission):
		return store.ErrDenied
	case socket, errors.Is(err, sftp.ErrSSHFxConnectionLost), errors.Is(err, io.EOF), c.ctx.Err() != nil:
		c.drop()
		return remote.ErrLost
	}
	return err
}

const (
	// inFlight is how many bytes of all open files may be on their way. It fills
	// an SSH channel twice over, and keeps a slow line from seeming to stall.
	inFlight   = 4 << 20
	packetSize = 32 << 10
)

// window returns one open file's share of inFlight.
func (c *session) window() int64 {
	return min(max(inFlight/max(c.files.Load(), 1)/packetSize, 1)*packetSize, inFlight/2)
}

// A handle is an open file, and its place within the server's limit.
type handle struct {
	*sftp.File
	session *session
	slot    *remote.Slot
}

func (c *session) open(ctx context.Context, path string, flags int) (h *handle, err error) {
	h = &handle{session: c}
	h.slot, err = c.limit.Open(ctx, func() (err error) {
		h.File, err = c.OpenFile(path, flags)
		return err
	}, mayBeLimit)
	if err != nil {
		return nil, err
	}
	c.files.Add(1)
	return h, nil
}

func (h *handle) Close() error {
	defer h.slot.Release()
	defer h.session.files.Add(-1)
	return h.File.Close()
}

// readDir reads a folder, which counts against the server's limit too.
func (c *session) readDir(ctx context.Context, folder string) (found []fs.FileInfo, err error) {
	slot, err := c.limit.Open(ctx, func() (err error) {
		found, err = c.ReadDirContext(ctx, folder)
		return err
	}, mayBeLimit)
	if err == nil {
		slot.Release()
	}
	return found, err
}

// mayBeLimit reports whether err is one of the ways to refuse one open file too many.
func mayBeLimit(err error) bool { return isRefusal(err) && !errors.Is(err, fs.ErrNotExist) }

// isRefusal reports whether err is the server's answer.
func isRefusal(err error) bool {
	return errors.As(err, new(*sftp.StatusError)) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)
}

// isFailure reports whether err is the reply that SFTP gives for every cause it has no code for.
func isFailure(err error) bool { return hasCode(err, sftp.ErrSSHFxFailure) }

func hasCode(err, code error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && errors.Is(status.FxCode(), code)
}

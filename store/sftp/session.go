package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"

	"example.com/sluice/store"
)

// A session is one connection. It is closed when its ctx ends.
type session struct {
	*sftp.Client
	ctx  context.Context
	drop context.CancelFunc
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
	case errors.As(err, new(bodyError)):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return store.ErrNotFound
	case errors.Is(err, fs.ErrPermission):
		return store.ErrDenied
	case socket, errors.Is(err, sftp.ErrSSHFxConnectionLost), errors.Is(err, io.EOF), c.ctx.Err() != nil:
		c.drop()
		return errLost
	}
	return err
}

var errLost = fmt.Errorf("%w: the connection was lost", store.ErrTransient)

const (
	// inFlight is how many bytes of all open files may be on their way. It fills
	// an SSH channel twice over, and keeps a slow line from seeming to stall.
	inFlight   = 4 << 20
	packetSize = 32 << 10
	// fewFiles is a number of open files that no server refuses.
	fewFiles = 4
)

// window returns one open file's share of inFlight.
func (c *session) window() int64 {
	return min(max(inFlight/max(c.files.Load(), 1)/packetSize, 1)*packetSize, inFlight/2)
}

func (c *session) open(path string, flags int) (*sftp.File, error) {
	others := c.files.Add(1) - 1
	file, err := c.OpenFile(path, flags)
	if err == nil {
		return file, nil
	}
	c.files.Add(-1)
	return nil, blameLoad(err, others)
}

// blameLoad takes a failure to open one more of many files for the server's limit.
func blameLoad(err error, alreadyOpen int64) error {
	if isFailure(err) && alreadyOpen >= fewFiles {
		return fmt.Errorf("%w: the server will open no more files (%w)", store.ErrThrottled, err)
	}
	return err
}

func (c *session) close(file *sftp.File) error {
	defer c.files.Add(-1)
	return file.Close()
}

// isFailure reports whether err is the reply that SFTP gives for every cause it has no code for.
func isFailure(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxFailure
}

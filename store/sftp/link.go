package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"example.com/sluice/store"
)

const (
	// A server is asked for a sign of life at each keepAlive, and given up after silence.
	keepAlive = 15 * time.Second
	silence   = 4 * keepAlive
	// cancelGrace is how long a cancelled request may take to end by itself. SFTP
	// cannot withdraw one, so after that the connection is dropped.
	cancelGrace = 3 * time.Second
)

// A link is a connection that is made again when it breaks.
type link struct {
	login *login
	// ctx ends with the store, and with it any attempt to connect.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	current *attempt
}

// An attempt to connect is shared by all who wait for it.
type attempt struct {
	done    chan struct{}
	session *session
	err     error
}

func newLink(login *login) *link {
	l := &link{login: login}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.running.Wait()
}

// do runs requests on a live session, and classifies their error.
func (l *link) do(ctx context.Context, requests func(*session) error) error {
	c, err := l.session(ctx)
	if err != nil {
		return err
	}
	return c.do(ctx, func() error { return requests(c) })
}

func (l *link) session(ctx context.Context) (*session, error) {
	l.mu.Lock()
	if l.ctx.Err() != nil {
		l.mu.Unlock()
		return nil, fs.ErrClosed
	}
	if l.current == nil || l.current.spent() {
		next := &attempt{done: make(chan struct{})}
		l.current = next
		l.running.Go(func() { l.connect(next) })
	}
	a := l.current
	l.mu.Unlock()
	select {
	case <-a.done:
		return a.session, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *attempt) spent() bool {
	select {
	case <-a.done:
		if a.err != nil {
			return !errors.Is(a.err, store.ErrDenied) // repeating a refused login gets it locked
		}
		return a.session.ctx.Err() != nil
	default:
		return false
	}
}

// connect makes a session, and keeps it alive until it is dropped.
func (l *link) connect(a *attempt) {
	ctx, drop := context.WithCancel(l.ctx)
	defer drop()
	transport, client, err := l.login.dial(ctx)
	if a.err = err; err != nil {
		close(a.done)
		return
	}
	a.session = &session{Client: client, ctx: ctx, drop: drop}
	close(a.done)
	l.running.Go(func() {
		_ = client.Wait()
		drop()
	})
	pulse(ctx, transport)
}

func pulse(ctx context.Context, transport *ssh.Client) {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, _, _ = transport.SendRequest("keepalive@openssh.com", true, nil) // any reply will do
		case <-ctx.Done():
			return
		}
	}
}

// A watchedConn fails when the server falls silent.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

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

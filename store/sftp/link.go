package sftp

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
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
	limit *remote.Limit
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

func newLink(login *login, limit *remote.Limit) *link {
	l := &link{login: login, limit: limit}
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
	a.session = &session{Client: client, ctx: ctx, drop: drop, limit: l.limit}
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

// A watchedConn fails when the server falls silent. A channel through a jump host has no deadlines to do that with.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	defer time.AfterFunc(silence, func() { c.Close() }).Stop()
	return c.Conn.Read(p)
}

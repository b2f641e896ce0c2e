package ftp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

const (
	// defaultOpen hides most of a long line's latency, since each file takes five round trips.
	defaultOpen = 16
	// maxIdle is below the time after which servers drop a login.
	maxIdle = 50 * time.Second
)

// A pool holds a store's connections.
type pool struct {
	login *login
	limit *remote.Limit
	// What survey found:
	home                               string
	listHidden, listsDot, wholeMinutes bool

	mu   sync.Mutex
	idle []*conn
	// failure ends all further logins: repeating a refused one gets it locked.
	failure error
}

func newPool(login *login, maxOpen int) *pool {
	return &pool{login: login, limit: remote.NewLimit(cmp.Or(maxOpen, defaultOpen))}
}

// survey makes the first connection, and learns how the server lists folders.
func (p *pool) survey(ctx context.Context) error {
	var plain []entry
	var hasFacts bool
	err := p.doPatiently(ctx, func(c *conn) (err error) {
		if p.home, err = c.CurrentDir(); err != nil {
			return err
		}
		if hasFacts = c.IsTimePreciseInList(); !hasFacts {
			p.wholeMinutes = !c.IsGetTimeSupported()
			plain, _ = c.list(p.home) // a login that may only upload has no use for this
		}
		return nil
	})
	if err != nil || hasFacts {
		return err
	}
	// Some servers list names that start with a dot only when asked, and others take -a for a name.
	p.logOut()
	p.listHidden = true
	var all []entry
	err = p.doPatiently(ctx, func(c *conn) error {
		all, _ = c.list(p.home)
		return nil
	})
	p.logOut()
	p.listHidden, p.listsDot = len(all) > len(plain), slices.ContainsFunc(all, func(e entry) bool { return e.name == "." })
	return err
}

// doPatiently gives a server that is full a moment, as it may be about to count a login as ended.
func (p *pool) doPatiently(ctx context.Context, requests func(*conn) error) error {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		if err := p.do(ctx, requests); !errors.Is(err, errBusy) || pause > time.Second || !wait.For(ctx, pause) {
			return err
		}
	}
}

// A lease is the use of one connection.
type lease struct {
	*conn
	pool    *pool
	slot    *remote.Slot
	ctx     context.Context
	unwatch func() bool
}

// take returns a connection that is cut if ctx ends while it is out.
func (p *pool) take(ctx context.Context) (l *lease, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l = &lease{pool: p, ctx: ctx}
	l.slot, err = p.limit.Open(ctx, func() (err error) {
		if l.conn, err = p.takeIdle(); l.conn == nil && err == nil {
			l.conn, err = p.login.dial(ctx, p.listHidden)
		}
		return err
	}, func(error) bool { return ctx.Err() == nil })
	if errors.Is(err, store.ErrRefused) {
		p.fail(err)
	}
	if err != nil {
		return nil, err
	}
	l.listsDot, l.unwatch = p.listsDot, context.AfterFunc(ctx, l.cut)
	return l, nil
}

func (p *pool) takeIdle() (*conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; time.Since(c.idleSince) < maxIdle {
			return c, nil
		}
		c.cut()
	}
	return nil, p.failure
}

// end gives the connection back unless err has spoilt it, and returns err as one of the store's kinds.
func (l *lease) end(err error) error {
	defer l.slot.Release()
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	// After an aborted transfer, it is not known how many replies are still to come.
	if aborted := code(err) >= 400 && code(err) < 500; !l.unwatch() || aborted || isBroken(err) || l.conn.ctx.Err() != nil || l.pool.failure != nil {
		l.cut()
	} else {
		l.idleSince, l.pool.idle = time.Now(), append(l.pool.idle, l.conn)
	}
	if err != nil && l.ctx.Err() != nil {
		return l.ctx.Err()
	}
	return classify(err)
}

// do runs requests on one connection.
func (p *pool) do(ctx context.Context, requests func(*conn) error) error {
	l, err := p.take(ctx)
	if err != nil {
		return err
	}
	return l.end(requests(l.conn))
}

func (p *pool) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = cmp.Or(p.failure, err)
}

func (p *pool) logOut() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, c := range idle {
		_ = c.Quit() // nothing is left undone
		c.cut()
	}
}

func (p *pool) close() {
	p.fail(fs.ErrClosed)
	p.logOut()
}

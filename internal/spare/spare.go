// Package spare opens TLS connections ahead of the requests that will need them.
//
// A listing begins with one request, and often goes on with a hundred at once. Their
// handshakes can pass while the first is on its way. No request is sent for that.
package spare

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxIdle is below the five seconds after which the least patient servers hang up.
const maxIdle = 3 * time.Second

// A Forecast says what may follow a request.
type Forecast struct {
	// Requests is how many may be sent at once.
	Requests int
	// Likely says that they probably will be. If not, connections are opened only
	// once the reply is slow to come, as a long one is.
	Likely bool
}

type forecastKey struct{}

type forecast struct {
	Forecast
	answered <-chan struct{}
}

// Expect returns the context for a request that has a forecast, and a function to call
// on its reply. The forecast counts only if the request finds no connection open.
func Expect(ctx context.Context, f Forecast) (_ context.Context, answered func()) {
	done := make(chan struct{})
	return context.WithValue(ctx, forecastKey{}, forecast{f, done}), func() { close(done) }
}

// Install makes a transport act on forecasts. It must have DialContext and TLSClientConfig.
func Install(t *http.Transport) {
	t.DialTLSContext = (&dialer{transport: t, spares: map[string][]*attempt{}}).dial
}

type dialer struct {
	transport *http.Transport
	loadRoots sync.Once

	mu     sync.Mutex
	spares map[string][]*attempt // by address, oldest first
}

// An attempt is a connection that is open or being opened.
type attempt struct {
	done chan struct{}
	conn net.Conn // nil if it failed
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if a := d.take(address); a != nil {
		if <-a.done; a.conn != nil {
			return a.conn, nil
		}
	}
	if d.transport.TLSClientConfig.RootCAs == nil {
		// Reading them takes about as long as the round trip after which they are needed.
		d.loadRoots.Do(func() { go x509.SystemCertPool() }) //nolint:errcheck // the handshake reports it
	}
	start := time.Now()
	conn, err := d.connect(ctx, network, address)
	if f, ok := ctx.Value(forecastKey{}).(forecast); ok && err == nil {
		go d.prepare(f, time.Since(start), network, address)
	}
	return conn, err
}

func (d *dialer) connect(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := d.transport.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	config := d.transport.TLSClientConfig.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	}
	if limit := d.transport.TLSHandshakeTimeout; limit > 0 {
		_ = raw.SetDeadline(time.Now().Add(limit)) // a broken connection fails the handshake too
	}
	conn := tls.Client(raw, config)
	if err = conn.HandshakeContext(ctx); err == nil {
		err = raw.SetDeadline(time.Time{})
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

// prepare opens the spares for a request whose own connection took so long to open.
func (d *dialer) prepare(f forecast, handshake time.Duration, network, address string) {
	// A short reply takes about as long as a handshake. Even for likely requests, a
	// moment lets this one go out, and the ticket arrive by which spares resume its session.
	delay := handshake * 5 / 4
	if f.Likely {
		delay = handshake / 16
	}
	select {
	case <-f.answered:
		return
	case <-time.After(delay):
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.spares[address]) < f.Requests-1 {
		a := &attempt{done: make(chan struct{})}
		d.spares[address] = append(d.spares[address], a)
		go func() {
			a.conn, _ = d.connect(context.Background(), network, address) // who needs it tries again
			close(a.done)
			time.AfterFunc(maxIdle, func() { d.expire(address, a) })
		}()
	}
}

func (d *dialer) take(address string) *attempt {
	d.mu.Lock()
	defer d.mu.Unlock()
	spares := d.spares[address]
	if len(spares) == 0 {
		return nil
	}
	d.spares[address] = spares[1:]
	return spares[0]
}

// expire closes a spare, unless it has been taken.
func (d *dialer) expire(address string, a *attempt) {
	d.mu.Lock()
	i := slices.Index(d.spares[address], a)
	if i >= 0 {
		d.spares[address] = slices.Delete(d.spares[address], i, i+1)
	}
	d.mu.Unlock()
	if i >= 0 && a.conn != nil {
		a.conn.Close()
	}
}

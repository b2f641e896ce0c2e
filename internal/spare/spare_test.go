package spare

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

const handshake = 25 * time.Millisecond

// A network is a transport and a server, joined by pipes so that they run in virtual time.
type network struct {
	net.Listener
	*http.Transport
	accepted chan net.Conn

	refuses                         atomic.Bool
	opened, closed, served, resumed atomic.Int64
}

func (n *network) Accept() (net.Conn, error) {
	if conn, ok := <-n.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (n *network) Close() error { return nil }

func newNetwork(t *testing.T) *network {
	n := &network{accepted: make(chan net.Conn)}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s3sim.Certificate())
	n.Transport = &http.Transport{
		MaxIdleConnsPerHost: 100,
		TLSClientConfig:     &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0), Time: func() time.Time { return realNow }},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			if n.refuses.Load() {
				return nil, errors.New("refused")
			}
			client, server := net.Pipe()
			n.accepted <- newBuffered(server)
			n.opened.Add(1)
			return counted{client, sync.OnceFunc(func() { n.closed.Add(1) })}, nil
		},
	}
	Install(n.Transport)
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if n.served.Add(1); r.TLS.DidResume {
			n.resumed.Add(1)
		}
		delay, _ := time.ParseDuration(r.URL.Path[1:])
		time.Sleep(delay)
	})}
	config := s3sim.TLSConfig(handshake)
	config.Time = n.TLSClientConfig.Time
	go server.Serve(tls.NewListener(n, config)) //nolint:errcheck // it ends with the test
	t.Cleanup(func() {
		time.Sleep(2 * maxIdle)
		n.CloseIdleConnections()
		close(n.accepted)
	})
	return n
}

// realNow lies within the certificate's life, which the virtual clock does not.
var realNow = func() time.Time { s3sim.Certificate(); return time.Now() }()

type counted struct {
	net.Conn
	count func()
}

func (c counted) Close() error {
	c.count()
	return c.Conn.Close()
}

// buffered lets a server write its session ticket before the client reads, as TCP does.
type buffered struct {
	net.Conn
	writes chan []byte
	closed chan struct{}
	once   sync.Once
}

func newBuffered(conn net.Conn) *buffered {
	b := &buffered{Conn: conn, writes: make(chan []byte, 100), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case data := <-b.writes:
				_, _ = conn.Write(data) // the client may have left
			case <-b.closed:
				return
			}
		}
	}()
	return b
}

func (b *buffered) Write(data []byte) (int, error) {
	b.writes <- slices.Clone(data)
	return len(data), nil
}

func (b *buffered) Close() error {
	b.once.Do(func() { close(b.closed) })
	return b.Conn.Close()
}

// get sends a request whose reply takes so long.
func (n *network) get(ctx context.Context, host string, reply time.Duration) error {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/"+reply.String(), nil)
	resp, err := n.RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (n *network) first(t *testing.T, f Forecast, reply time.Duration) {
	ctx, answered := Expect(t.Context(), f)
	defer answered()
	if err := n.get(ctx, "127.0.0.1", reply); err != nil {
		t.Error(err)
	}
}

// burst returns how long some requests take, sent at once.
func (n *network) burst(t *testing.T, requests int) time.Duration {
	synctest.Wait()
	start := time.Now()
	var group sync.WaitGroup
	for range requests {
		group.Go(func() {
			if err := n.get(t.Context(), "127.0.0.1", time.Second); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	return time.Since(start) - time.Second
}

func TestSparesSaveTheHandshake(t *testing.T) {
	for name, c := range map[string]struct {
		likely       bool
		reply, extra time.Duration
	}{
		"likely":      {true, 30 * time.Millisecond, 0},
		"slow reply":  {false, 100 * time.Millisecond, 0},
		"quick reply": {false, 28 * time.Millisecond, handshake},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := newNetwork(t)
			n.first(t, Forecast{Requests: 10, Likely: c.likely}, c.reply)
			if extra := n.burst(t, 10); extra != c.extra || n.opened.Load() != 10 || n.served.Load() != 11 || n.resumed.Load() != 9 {
				t.Errorf("%s: waited %v; %d connections, of which %d resumed, and %d requests", name, extra, n.opened.Load(), n.resumed.Load(), n.served.Load())
			}
		})
	}
}

func TestUnusedSparesHoldNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, start := newNetwork(t), time.Now()
		n.first(t, Forecast{Requests: 10, Likely: true}, 5*time.Millisecond)
		if n.CloseIdleConnections(); time.Since(start) != handshake+5*time.Millisecond {
			t.Errorf("it took %v", time.Since(start))
		}
		if time.Sleep(2 * maxIdle); n.opened.Load() != 10 || n.closed.Load() != 10 || n.served.Load() != 1 {
			t.Errorf("%d connections were opened and %d closed, for %d requests", n.opened.Load(), n.closed.Load(), n.served.Load())
		}
	})
}

func TestFailedSparesFailNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		time.AfterFunc(time.Millisecond, func() { n.refuses.Store(true) })
		n.first(t, Forecast{Requests: 10, Likely: true}, 100*time.Millisecond)
		if n.refuses.Store(false); n.burst(t, 10) != handshake {
			t.Error("the requests did not open connections of their own")
		}
	})
}

func TestCertificateMustNameTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := newNetwork(t).get(t.Context(), "localhost", 0)
		if _, wrongHost := errors.AsType[x509.HostnameError](err); !wrongHost {
			t.Errorf("got %v", err)
		}
	})
}

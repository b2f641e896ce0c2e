package servers

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

// A Relay stands between a client and a test's server, as a long line would.
type Relay struct {
	// Host is where clients connect.
	Host string

	mu  sync.Mutex
	ctx context.Context // ends the connections made so far
	cut context.CancelFunc
}

// NewRelay forwards to host, and adds latency to each round trip without
// limiting how many are under way.
func NewRelay(t testing.TB, host string, latency time.Duration) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Host: listener.Addr().String()}
	r.ctx, r.cut = context.WithCancel(context.Background())
	var accepting, relaying sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		r.Cut()
		relaying.Wait()
	})
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.mu.Lock()
			ctx := r.ctx
			r.mu.Unlock()
			relaying.Go(func() { relay(ctx, client, host, latency) })
		}
	})
	return r
}

// Cut breaks every open connection. New ones may follow.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.ctx, r.cut = context.WithCancel(context.Background())
}

func relay(ctx context.Context, client net.Conn, host string, latency time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var both sync.WaitGroup
	both.Go(func() { forward(server, client, latency/2) })
	both.Go(func() { forward(client, server, latency/2) })
	both.Wait()
}

func forward(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	line := make(chan packet, 4096)
	go func() {
		defer close(line)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			line <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range line {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees the break
	}
}

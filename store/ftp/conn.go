package ftp

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/jlaffaye/ftp"
)

const (
	connectTimeout = 15 * time.Second
	// silence is how long a server may neither send nor take a byte.
	silence = time.Minute
	// closeWait is how long a server gets to close an upload's connection first.
	closeWait = 2 * time.Second
)

// A conn is one login. Only one goroutine uses it at a time, but any may cut it.
type conn struct {
	*ftp.ServerConn
	security Security
	tls      *tls.Config
	// ctx ends when the connection is cut, and closes its sockets.
	ctx context.Context
	cut context.CancelFunc
	// control is the socket for commands.
	control *socket
	// upload is the body that is being sent, or nil.
	upload    *noted
	idleSince time.Time
	// listsDot says that any folder which can be read lists at least itself.
	listsDot bool

	// The library drops the lines of a listing that it cannot read, and some of the
	// facts in those that it can. These taps show what the server really sent.
	replies, data tap
}

func newConn(l *login) *conn {
	c := &conn{security: l.security, tls: l.tls.Clone()}
	c.ctx, c.cut = context.WithCancel(context.Background())
	if c.tls != nil {
		// Many servers insist that a transfer resumes the session of its own login.
		c.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	}
	return c
}

// A tap copies what passes while it is on.
type tap struct{ into *bytes.Buffer }

func (t *tap) Write(p []byte) (int, error) {
	if t.into != nil {
		t.into.Write(p)
	}
	return len(p), nil
}

// during returns what passes while request runs.
func (t *tap) during(request func() error) (string, error) {
	t.into = new(bytes.Buffer)
	defer func() { t.into = nil }()
	err := request()
	return t.into.String(), err
}

// dial makes the connection for commands, and after that one for each transfer.
func (c *conn) dial(network, address string) (net.Conn, error) {
	raw, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(c.ctx, network, address)
	if err != nil {
		return nil, err
	}
	socket := &socket{Conn: raw, patience: silence, unwatch: context.AfterFunc(c.ctx, func() { raw.Close() })}
	var secured net.Conn = socket
	if c.security == ImplicitTLS || c.security == ExplicitTLS && c.control != nil {
		secured = tls.Client(socket, c.tls)
	}
	if c.control == nil {
		c.control, socket.patience = socket, connectTimeout // a server that waits for TLS gives no greeting
		return secured, nil
	}
	return &transfer{Conn: secured, socket: socket, tap: &c.data, upload: c.upload}, nil
}

// A socket fails when the server falls silent.
type socket struct {
	net.Conn
	unwatch  func() bool
	patience time.Duration
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.patience)) // it fails only if the read will
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(silence))
	return s.Conn.Write(p)
}

func (s *socket) Close() error {
	s.unwatch()
	return s.Conn.Close()
}

// A transfer is the connection for one file or listing.
type transfer struct {
	net.Conn
	socket *socket
	tap    *tap
	upload *noted
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	_, _ = t.tap.Write(p[:n])
	return n, err
}

// Close leaves the verdict on a transfer to the server's reply. After an upload it
// waits for the server to close first: closing with its TLS tickets unread would
// reset the connection, and could cost it the end of the file. An upload of no
// bytes still needs its handshake, but a refused one would never get it.
func (t *transfer) Close() error {
	if secured, ok := t.Conn.(*tls.Conn); ok && t.upload != nil && t.upload.read && secured.Handshake() == nil && secured.CloseWrite() == nil {
		t.socket.patience = closeWait
		if tcp, ok := t.socket.Conn.(*net.TCPConn); ok && tcp.CloseWrite() == nil {
			_, _ = io.Copy(io.Discard, secured)
		}
	}
	_ = t.Conn.Close()
	return nil
}

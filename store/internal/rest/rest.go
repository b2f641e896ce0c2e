// Package rest holds what the drivers of HTTP services share.
package rest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/sluice/internal/spare"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/progress"
)

const (
	// connectTimeout lets two lost packets be sent again.
	connectTimeout = 5 * time.Second
	// idleConnections is above the requests that a run has in flight, so that no
	// connection is closed only to be made again.
	idleConnections = 1024
	// writeBuffer sends a small file with its headers in one system call.
	writeBuffer = 16 << 10
)

// NewTransport returns the default transport, tuned.
func NewTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	Tune(t)
	return t
}

// Tune fits a transport for many requests at once to one host. It keeps the
// proxy and the certificates.
func Tune(t *http.Transport) {
	t.DialContext = (&net.Dialer{Timeout: connectTimeout}).DialContext
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = idleConnections, idleConnections, 0
	t.DisableCompression = true // files are read as stored, whatever their Content-Encoding
	// HTTP/2 would squeeze parallel requests into one connection.
	t.Protocols, t.TLSNextProto = new(http.Protocols), nil
	t.Protocols.SetHTTP1(true)
	if t.TLSClientConfig = t.TLSClientConfig.Clone(); t.TLSClientConfig == nil {
		t.TLSClientConfig = &tls.Config{}
	}
	t.TLSClientConfig.NextProtos = nil
	// A resumed session spares each further connection the check of the certificates.
	t.TLSClientConfig.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	t.WriteBufferSize = writeBuffer
	spare.Install(t)
}

// Watched returns a transport whose replies count as progress for as long as
// they keep arriving, so that a long listing on a slow line is no stall.
func Watched(t http.RoundTripper) http.RoundTripper { return watched{t} }

type watched struct{ http.RoundTripper }

func (w watched) RoundTrip(req *http.Request) (*http.Response, error) {
	reply, err := w.RoundTripper.RoundTrip(req)
	if err == nil {
		reply.Body = progress.Body(req.Context(), reply.Body)
	}
	return reply, err
}

// StatusKind returns the store's kind of error for a status, or nil if it has none.
func StatusKind(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return store.ErrDenied
	case http.StatusNotFound:
		return store.ErrNotFound
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return store.ErrChanged
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return store.ErrThrottled
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		return store.ErrTransient
	}
	return nil
}

// StatusError returns a service's refusal, of its [StatusKind].
func StatusError(status int, detail string) error {
	if detail == "" {
		detail = fmt.Sprint(status, " ", http.StatusText(status))
	}
	if kind := StatusKind(status); kind != nil {
		return fmt.Errorf("%w: %s", kind, detail)
	}
	return errors.New(detail)
}

// HideQuery takes the query, which may hold a signature, out of a failed request's error.
func HideQuery(err error) error {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	address, _, _ := strings.Cut(failed.URL, "?")
	return &url.Error{Op: failed.Op, URL: address, Err: failed.Err}
}

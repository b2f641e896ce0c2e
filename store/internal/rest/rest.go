// Package rest holds what the drivers of HTTP services share.
package rest

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"example.com/sluice/store"
)

// idleConnections keeps a connection for each request that a run has in flight.
const idleConnections = 512

// NewTransport returns a transport for many requests at once to one host.
func NewTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A file that is stored with a Content-Encoding must arrive as it is stored.
	t.DisableCompression = true
	// HTTP/2 would put every transfer on one connection, and so on one server.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	t.TLSClientConfig = nil // the clone's still offers HTTP/2
	return t
}

// StatusError returns a service's refusal as one of the store's kinds of error.
func StatusError(status int, detail string) error {
	if detail == "" {
		detail = fmt.Sprint(status, " ", http.StatusText(status))
	}
	var kind error
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		kind = store.ErrDenied
	case http.StatusNotFound:
		kind = store.ErrNotFound
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		kind = store.ErrChanged
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		kind = store.ErrThrottled
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		kind = store.ErrTransient
	default:
		return errors.New(detail)
	}
	return fmt.Errorf("%w: %s", kind, detail)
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

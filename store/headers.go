package store

import (
	"context"
	"io"
	"mime"
	"path"
	"strings"
)

// Headers are what a bucket keeps beside a file's bytes, and serves with them.
type Headers struct {
	ContentType, ContentEncoding, ContentLanguage, ContentDisposition, CacheControl string
	// Metadata holds the user's own names and values.
	Metadata map[string]string
}

// HeadersFor returns the headers to store with key. Without a type of its own,
// a file gets that of its extension.
func (o PutOptions) HeadersFor(key string) (h Headers) {
	if o.Headers != nil {
		h = *o.Headers
	}
	if h.ContentType == "" {
		// The extension does not tell the charset that the library adds.
		h.ContentType, _, _ = strings.Cut(mime.TypeByExtension(path.Ext(key)), ";")
	}
	if h.ContentType == "" {
		h.ContentType = "application/octet-stream"
	}
	return h
}

// WithHeaders returns a whole file's body, with the means to get its headers.
// A driver returns it from Open as it is, so that [Transfer] can carry them to
// another bucket. Only then is get called, and it may send a request.
func WithHeaders(body io.ReadCloser, get func(context.Context) (Headers, error)) io.ReadCloser {
	return headed{body, get}
}

type headed struct {
	io.ReadCloser
	get getHeaders
}

type getHeaders = func(context.Context) (Headers, error)

// splitHeaders undoes [WithHeaders]. For any other body, get is nil.
func splitHeaders(body io.ReadCloser) (bare io.ReadCloser, get getHeaders) {
	if h, ok := body.(headed); ok {
		return h.ReadCloser, h.get
	}
	return body, nil
}

// headersOf returns the headers of an open file, or nil if its store keeps none.
func headersOf(ctx context.Context, body io.ReadCloser) (*Headers, error) {
	s, ok := body.(*sealed)
	if !ok || s.headers == nil {
		return nil, nil
	}
	var h Headers
	err := s.store.retrier.request(ctx, func(w *watchdog) (err error) {
		h, err = s.headers(w.ctx)
		return err
	})
	return &h, s.store.named("read", s.key, err)
}

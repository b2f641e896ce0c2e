package s3

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"example.com/sluice/store"
)

const (
	payerHeader = "X-Amz-Request-Payer"
	// emptyPayload is the SHA-256 of no bytes.
	emptyPayload    = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	unsignedPayload = "UNSIGNED-PAYLOAD"
	// smallBody is sent too soon to stall.
	smallBody = 64 << 10
	// askFirst is the size from which a refusal is worth a round trip, as in the SDK.
	askFirst = 2 << 20
)

// A request is sent without the SDK's middleware.
type request struct {
	method string
	key    string // "" for the bucket itself
	query  url.Values
	header http.Header
	// part is the body, or nil.
	part *store.Part
}

// send returns a successful reply or an explained error.
func (s *Store) send(ctx context.Context, req request) (reply *http.Response, err error) {
	err = s.routed(ctx, func(r *route) error {
		out, payload := s.build(ctx, r, req), emptyPayload
		if req.part != nil {
			// The signature covers the part's digest, so hashing the body again would add nothing.
			payload = unsignedPayload
			if err := setBody(out, req.part); err != nil {
				return err
			}
		}
		if err := s.sign(r, out, payload); err != nil {
			return err
		}
		reply, err = s.roundTrip(out) //nolint:bodyclose // the caller does
		return err
	})
	return reply, err
}

func (s *Store) build(ctx context.Context, r *route, req request) *http.Request {
	u := r.bucketURL
	if req.key != "" || u.Path == "" {
		u.Path += "/" + req.key
	}
	u.RawPath = httpbinding.EscapePath(u.Path, false)
	u.RawQuery = strings.ReplaceAll(req.query.Encode(), "+", "%20")

	header := make(http.Header, 8+len(req.header))
	for name, values := range req.header {
		header[name] = values
	}
	header.Set("User-Agent", "sluice")
	if s.opts.RequesterPays {
		header.Set(payerHeader, "requester")
	}
	return (&http.Request{Method: req.method, URL: &u, Host: u.Host, Header: header}).WithContext(ctx)
}

func setBody(req *http.Request, part *store.Part) error {
	switch req.ContentLength = int64(len(part.Data)); {
	case req.ContentLength == 0:
		req.Body = http.NoBody
	case req.ContentLength <= smallBody:
		// Only a body that net/http knows to be in memory shares a packet with its headers.
		req.Body = io.NopCloser(bytes.NewReader(part.Data))
	default:
		if req.ContentLength >= askFirst {
			req.Header.Set("Expect", "100-continue")
		}
		req.Body = io.NopCloser(part.Body)
		_, err := part.Body.Seek(0, io.SeekStart)
		return err
	}
	return nil
}

func (s *Store) sign(r *route, req *http.Request, payload string) (err error) {
	if s.credentials.anonymous() {
		return nil
	}
	var keys aws.Credentials
	if r.sessions == nil {
		keys, err = s.credentials.Retrieve(req.Context())
	} else {
		keys, err = r.sessions.Retrieve(req.Context(), s.bucket)
		req.Header.Set("X-Amz-S3session-Token", keys.SessionToken)
		keys.SessionToken = ""
	}
	if err != nil {
		return err
	}
	req.Header.Set("X-Amz-Content-Sha256", payload)
	return s.signer.SignHTTP(req.Context(), keys, req, payload, r.signingName, r.signingRegion, time.Time{})
}

// roundTrip carries every request, the SDK's too, so that replies are read in
// one way. It follows no redirect: a signed request goes only where it was meant to.
func (s *Store) roundTrip(req *http.Request) (*http.Response, error) {
	reply, err := s.transport.RoundTrip(req)
	if err != nil {
		return nil, &url.Error{Op: "reaching", URL: req.URL.Scheme + "://" + req.URL.Host, Err: err}
	}
	succeeded := reply.StatusCode < http.StatusMultipleChoices
	// Other errors may be a proxy's, so they do not say who serves the bucket.
	if s.server.Load() == nil && (succeeded || reply.StatusCode == http.StatusNotFound) {
		s.server.Store(recognize(reply.Header))
	}
	if !succeeded {
		defer reply.Body.Close()
		return nil, readReplyError(reply)
	}
	return reply, nil
}

// sdkSender is roundTrip as the SDK's HTTP client.
type sdkSender struct{ store *Store }

func (c sdkSender) Do(req *http.Request) (*http.Response, error) { return c.store.roundTrip(req) }

package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"example.com/sluice/store"
)

// mostListBytes bounds one reply. A thousand of the longest keys, with every
// byte escaped, come to under 8 MB.
const mostListBytes = 32 << 20

var listBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// List implements [store.Bucket].
func (s *Store) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	if len(req.Prefix) > mostKeyBytes {
		return store.Page{}, nil
	}
	reply, err := s.send(ctx, request{method: http.MethodGet, query: listQuery(req)})
	if err != nil {
		return store.Page{}, err
	}
	defer reply.Body.Close()

	body := listBuffers.Get().(*bytes.Buffer)
	defer listBuffers.Put(body)
	body.Reset()
	body.Grow(int(min(reply.ContentLength, mostListBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(reply.Body, mostListBytes+1)); err != nil {
		return store.Page{}, fmt.Errorf("%w: reading the reply: %w", store.ErrTransient, err)
	}
	if body.Len() > mostListBytes {
		return store.Page{}, errors.New("the reply is too large to be a listing; check the endpoint")
	}
	page, err := decodePage(body.Bytes())
	if err == nil && page.Next != "" && page.Next == req.Token {
		return store.Page{}, fmt.Errorf("%w: the server repeats its continuation token", store.ErrTransient)
	}
	return page, err
}

func listQuery(req store.ListRequest) url.Values {
	// XML cannot carry every key, so keys are asked for URL-encoded.
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {req.Prefix}}
	if req.Folders {
		query.Set("delimiter", "/")
	}
	if req.Limit > 0 {
		query.Set("max-keys", strconv.Itoa(min(req.Limit, pageSize)))
	}
	// A start key before the prefix changes nothing, but confuses some servers.
	if req.Token != "" {
		query.Set("continuation-token", req.Token)
	} else if req.StartAfter != "" && req.StartAfter >= req.Prefix {
		query.Set("start-after", req.StartAfter)
	}
	return query
}

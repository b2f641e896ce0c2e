package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/progress"
)

// maxListBytes bounds one reply. A thousand of the longest keys, with every
// byte escaped, come to under 8 MB.
const maxListBytes = 32 << 20

var listBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// List implements [store.Bucket].
func (s *Store) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	if len(req.Prefix) > maxKeyBytes {
		return store.Page{}, nil
	}
	if token, widened := strings.CutPrefix(req.Token, widenedToken); widened {
		return s.listWidened(ctx, req, token)
	}
	page, err := s.list(ctx, req)
	if page.Next != "" && s.knownServer().namePrefixLosesKeys && req.Prefix != folderOf(req.Prefix) {
		return s.listWidened(ctx, req, "")
	}
	return page, err
}

// widenedToken begins the tokens of listWidened. No XML text can hold it.
const widenedToken = "\x00"

// listWidened lists the folder around a prefix that the server cannot page
// through. Callers avoid such prefixes once they have the capabilities, which
// their first request does not.
func (s *Store) listWidened(ctx context.Context, req store.ListRequest, token string) (store.Page, error) {
	page, err := s.list(ctx, store.ListRequest{Prefix: folderOf(req.Prefix), Folders: req.Folders, Limit: req.Limit, Token: token})
	outside := func(key string) bool { return !strings.HasPrefix(key, req.Prefix) }
	page.Objects = slices.DeleteFunc(page.Objects, func(o store.Object) bool { return outside(o.Key) })
	page.Folders = slices.DeleteFunc(page.Folders, outside)
	if page.Next != "" {
		page.Next = widenedToken + page.Next
	}
	return page, err
}

func (s *Store) list(ctx context.Context, req store.ListRequest) (store.Page, error) {
	if req.Limit == 1 && s.knownServer() != amazon {
		req.Limit = 2 // MinIO ends a listing of one key at a key that equals the prefix
	}
	reply, err := s.send(ctx, request{method: http.MethodGet, query: listQuery(req)})
	if err != nil {
		return store.Page{}, err
	}
	defer reply.Body.Close()

	body := listBuffers.Get().(*bytes.Buffer)
	defer listBuffers.Put(body)
	body.Reset()
	body.Grow(int(min(reply.ContentLength, maxListBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(progress.Body(ctx, reply.Body), maxListBytes+1)); err != nil {
		return store.Page{}, fmt.Errorf("%w: reading the reply: %w", store.ErrTransient, err)
	}
	if body.Len() > maxListBytes {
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

package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"example.com/sluice/store"
)

// Stat implements [store.Store].
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if checkKey(key) != nil {
		return store.Object{}, store.ErrNotFound
	}
	reply, err := s.sendForStored(ctx, request{method: http.MethodHead, key: key, header: http.Header{}}, -1)
	if refused(err, http.StatusForbidden) || refused(err, http.StatusBadRequest) {
		return s.statByListing(ctx, key)
	}
	if err != nil {
		return store.Object{}, err
	}
	defer reply.Body.Close()
	return describe(key, reply), nil
}

// statByListing stands in for a HEAD that was refused. S3 does that for a
// missing key when a policy limits listing to a prefix, and a HEAD's reply
// never says why.
func (s *Store) statByListing(ctx context.Context, key string) (store.Object, error) {
	req := store.ListRequest{Prefix: s.prefixFor(key), Folders: true}
	for {
		page, err := s.List(ctx, req)
		if err != nil {
			return store.Object{}, err
		}
		for _, object := range page.Objects {
			if object.Key == key {
				return object, nil
			}
		}
		// In byte order, a key comes before all others that begin with it.
		passed := s.Capabilities().Ordered && len(page.Objects)+len(page.Folders) > 0
		if req.Token = page.Next; passed || req.Token == "" {
			return store.Object{}, store.ErrNotFound
		}
	}
}

// describe returns the version that a reply to HEAD or GET is about.
func describe(key string, reply *http.Response) store.Object {
	object := store.Object{Key: key, Size: reply.ContentLength, ETag: etagOf(reply)}
	object.ModTime, _ = http.ParseTime(reply.Header.Get("Last-Modified"))
	return object
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if checkKey(version.Key) != nil {
		return nil, store.ErrNotFound
	}
	length = max(0, min(length, version.Size-offset))
	whole := length == version.Size
	req := request{method: http.MethodGet, key: version.Key, header: http.Header{}}
	switch {
	case whole:
		req.header.Set("X-Amz-Checksum-Mode", "ENABLED")
	case length == 0: // no range is empty
		req.method = http.MethodHead
	default:
		req.header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	if version.ETag != "" {
		req.header.Set("If-Match", quote(version.ETag))
	}
	expected := length
	if req.method == http.MethodHead {
		expected = version.Size
	}
	reply, err := s.sendForStored(ctx, req, expected)
	if err != nil {
		return nil, err
	}
	found := describe(version.Key, reply)
	if !whole && length > 0 {
		found.Size, err = checkRange(reply, offset, length)
	}
	if err == nil && !sameContent(version, found) { // not every server heeds If-Match
		err = store.ErrChanged
	}
	if err != nil {
		_ = reply.Body.Close()
		return nil, err
	}
	if whole {
		return store.WithHeaders(s.verified(reply), func(context.Context) (store.Headers, error) { return headersOf(reply.Header), nil }), nil
	}
	return reply.Body, nil
}

// sendForStored asks for a file's bytes as they are stored. R2 and Google unpack
// a gzip-encoded file unless gzip is accepted, but then a proxy may pack a plain
// one, which shows in its length. That is negative if it is not known beforehand.
func (s *Store) sendForStored(ctx context.Context, req request, length int64) (*http.Response, error) {
	req.header.Set("Accept-Encoding", "gzip")
	reply, err := s.send(ctx, req)
	if err != nil || !isGzip(reply) {
		return reply, err
	}
	weak := strings.HasPrefix(reply.Header.Get("Etag"), "W/")
	if reply.ContentLength >= 0 && (reply.ContentLength == length || length < 0 && !weak) {
		return reply, nil
	}
	_ = reply.Body.Close()
	req.header.Set("Accept-Encoding", "identity")
	return s.send(ctx, req)
}

func isGzip(reply *http.Response) bool { return reply.Header.Get("Content-Encoding") == "gzip" }

// checkRange makes sure that a reply holds the range that was asked for. It
// returns the size of the whole file.
func checkRange(reply *http.Response, offset, length int64) (size int64, err error) {
	var first, last int64
	_, err = fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	if err != nil || first != offset || last != min(offset+length, size)-1 {
		return 0, errors.New("the server does not return the range of bytes that is asked for")
	}
	return size, nil
}

// sameContent goes by time only where there is no ETag to go by.
func sameContent(want, found store.Object) bool {
	switch {
	case found.Size >= 0 && found.Size != want.Size:
		return false
	case want.ETag != "" && found.ETag != "":
		return want.ETag == found.ETag
	}
	return want.ModTime.IsZero() || want.ModTime.Unix() == found.ModTime.Unix()
}

// etagOf drops the mark of weakness that a proxy may have added.
func etagOf(reply *http.Response) string {
	return unquote(strings.TrimPrefix(reply.Header.Get("Etag"), "W/"))
}

func quote(etag string) string { return `"` + etag + `"` }

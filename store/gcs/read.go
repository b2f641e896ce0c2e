package gcs

import (
	"context"
	"encoding/base64"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/api/googleapi"

	"example.com/sluice/store"
)

// Stat returns the live generation of an object.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if checkKey(key) != nil {
		return store.Object{}, store.ErrNotFound
	}
	reply, err := s.objects.Get(s.bucket, key).Context(ctx).Fields(objectFields).Do(s.billing...)
	if err != nil {
		return store.Object{}, classify(err)
	}
	return objectOf(reply)
}

// confirm fails unless version is the live generation.
func (s *Store) confirm(ctx context.Context, version store.Object) error {
	live, err := s.Stat(ctx, version.Key)
	if err == nil && live.ETag != version.ETag {
		return store.ErrChanged
	}
	return err
}

// Open reads part of one generation, as it is stored.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if length = min(length, version.Size-offset); length <= 0 {
		return s.withHeaders(http.NoBody, version), s.confirm(ctx, version)
	}
	whole := length == version.Size
	var part string
	if !whole {
		part = fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
	}
	reply, err := s.download(ctx, version, part) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, classify(err)
	}
	if served := reply.Header.Get("X-Goog-Generation"); served != "" && served != version.ETag {
		reply.Body.Close()
		return nil, store.ErrChanged
	}
	if !whole && reply.StatusCode != http.StatusPartialContent {
		reply.Body.Close()
		return nil, fmt.Errorf("the server answered a request for part of the file with %s", reply.Status)
	}
	body := reply.Body
	if sum := storedChecksum(reply.Header); whole && sum != nil {
		body = store.Verify(body, newChecksum(), sum)
	}
	return s.withHeaders(body, version), nil
}

func (s *Store) withHeaders(body io.ReadCloser, version store.Object) io.ReadCloser {
	return store.WithHeaders(body, func(ctx context.Context) (store.Headers, error) { return s.headers(ctx, version) })
}

// headers takes a request of its own, since the JSON API sends no metadata with a download.
func (s *Store) headers(ctx context.Context, version store.Object) (store.Headers, error) {
	generation, err := generationOf(version)
	if err != nil {
		return store.Headers{}, err
	}
	o, err := s.objects.Get(s.bucket, version.Key).Context(ctx).IfGenerationMatch(generation).
		Fields("contentType,contentEncoding,contentLanguage,contentDisposition,cacheControl,metadata").Do(s.billing...)
	if err != nil {
		return store.Headers{}, classify(err)
	}
	return store.Headers{
		ContentType: o.ContentType, ContentEncoding: o.ContentEncoding, ContentLanguage: o.ContentLanguage,
		ContentDisposition: o.ContentDisposition, CacheControl: o.CacheControl, Metadata: o.Metadata,
	}, nil
}

// download makes its own request, as cloud.google.com/go/storage does, because
// the generated client cannot ask for an object's stored bytes.
func (s *Store) download(ctx context.Context, version store.Object, byteRange string) (*http.Response, error) {
	query := url.Values{"alt": {"media"}, "ifGenerationMatch": {version.ETag}}
	for _, option := range s.billing {
		query.Set(option.Get())
	}
	address := s.endpoint + "/storage/v1/b/" + s.bucket + "/o/" + url.PathEscape(version.Key) + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// Without this the service unpacks gzip-encoded objects and ignores ranges.
	request.Header.Set("Accept-Encoding", "gzip")
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := googleapi.CheckResponse(reply); err != nil {
		reply.Body.Close()
		return nil, err
	}
	return reply, nil
}

// newChecksum returns CRC32C, which every object has. Composite ones have no MD5.
func newChecksum() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

func storedChecksum(header http.Header) []byte {
	for field := range strings.SplitSeq(strings.Join(header.Values("X-Goog-Hash"), ","), ",") {
		if encoded, ok := strings.CutPrefix(strings.TrimSpace(field), "crc32c="); ok {
			if sum, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(sum) == crc32.Size {
				return sum
			}
		}
	}
	return nil
}

package storetest

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"reflect"

	"example.com/sluice/store"
)

// A headerSink is a bucket that notes the headers of the last file that it got.
type headerSink struct {
	*Memory
	got store.Headers
}

func (s *headerSink) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if opts.Headers != nil {
		s.got = *opts.Headers
	}
	return s.Memory.Put(ctx, key, body, opts)
}

// HeadersOf returns what a file brings along when it is copied to another kind of bucket.
func HeadersOf(ctx context.Context, s store.Store, key string) (store.Headers, error) {
	sink := &headerSink{Memory: NewMemory(MemoryOptions{Name: "headers"})}
	version, err := s.Stat(ctx, key)
	if err == nil {
		_, err = store.Transfer(ctx, s, version, sink, key, store.TransferOptions{})
	}
	return sink.got, err
}

func testHeaders(f fixture) {
	if _, isBucket := f.store.(store.Bucket); !isBucket || f.quirks.NoHeaders {
		f.Skip("the store keeps no headers")
	}
	f.put("plain.json", "{}")
	if got, err := HeadersOf(f.Context(), f.store, "plain.json"); err != nil || got.ContentType != "application/json" {
		f.Errorf("a .json file has the type %q, %v", got.ContentType, err)
	}

	want := store.Headers{
		ContentType: "text/csv", ContentEncoding: "gzip", ContentLanguage: "de", ContentDisposition: "attachment", CacheControl: "no-cache",
		Metadata: map[string]string{"owner": "Sales team", "batch_id": "7"},
	}
	for key, size := range map[string]int{"small": 100, "large": largeSize} {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, _ = packer.Write(Noise(size)) // a buffer never fails
		f.must(packer.Close())
		f.must(f.tryPut(key, packed.String(), store.PutOptions{Headers: &want}))
		if got, err := f.tryRead(f.stat(key), 3, 20); err != nil || got != packed.String()[3:23] {
			f.Errorf("a range of the encoded file %s is %q, %v", key, got, err)
		}
		_, err := store.Transfer(f.Context(), f.store, f.stat(key), f.store, key+"-copy", store.TransferOptions{})
		f.must(err)
		f.wantBody(key+"-copy", packed.String())
		if got, err := HeadersOf(f.Context(), f.store, key+"-copy"); err != nil || !reflect.DeepEqual(got, want) {
			f.Errorf("the copy of %s has %+v, %v; want %+v", key, got, err, want)
		}
	}
}

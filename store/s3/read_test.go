package s3_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/storetest"
)

var cut, corrupt = s3sim.Fault{Damage: s3sim.Cut}, s3sim.Fault{Damage: s3sim.Corrupt}

func stat(t testing.TB, s store.Store, key string) store.Object {
	t.Helper()
	object, err := s.Stat(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func read(t testing.TB, s store.Store, key string) ([]byte, error) {
	t.Helper()
	body, err := store.OpenAhead(t.Context(), s, stat(t, s, key))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func wantBody(t testing.TB, s store.Store, key string, want []byte) {
	t.Helper()
	if got, err := read(t, s, key); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: read %d bytes, %.20q, %v; want %d, %.20q", key, len(got), got, err, len(want), want)
	}
}

// wantError checks the kind of an error, unless that is nil, and its words.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("error is %v, want %v", err, kind)
	}
	for _, word := range words {
		if strings.Count(err.Error(), word) != 1 {
			t.Errorf("%q should say %q once", err, word)
		}
	}
}

func TestGzipEncodedFileIsReadAsStored(t *testing.T) {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	if _, err := io.WriteString(w, "k\n7\n"); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	_, bucket, s := simulate(t, s3sim.Options{})
	bucket.PutFile("t.csv.gz", s3sim.File{Body: stored.Bytes(), Header: http.Header{"Content-Encoding": {"gzip"}}})
	wantBody(t, s, "t.csv.gz", stored.Bytes())
}

func TestChecksumsAreUsedOnlyWhereTheyAreOfTheBytes(t *testing.T) {
	const (
		body      = "123456789" // whose sums are published as each algorithm's check value
		notMD5    = "00000000000000000000000000000000"
		multipart = notMD5 + "-2"
		kind      = "X-Amz-Checksum-Type"
		sse       = "X-Amz-Server-Side-Encryption"
	)
	sim, bucket, s := simulate(t, s3sim.Options{})
	for name, test := range map[string]struct {
		etag     string
		header   http.Header
		verified bool
	}{
		"MD5":         {"", nil, true},
		"SSE-S3":      {"", http.Header{sse: {"AES256"}}, true},
		"SSE-KMS":     {notMD5, http.Header{sse: {"aws:kms"}}, false},
		"SSE-C":       {notMD5, http.Header{sse + "-Customer-Algorithm": {"AES256"}}, false},
		"multipart":   {multipart, nil, false},
		"composite":   {multipart, http.Header{kind: {"COMPOSITE"}, "X-Amz-Checksum-Crc32": {"AAAAAA==-2"}}, false},
		"unexplained": {multipart, http.Header{"X-Amz-Checksum-Crc32": {"AAAAAA=="}}, false},
		"CRC32":       {notMD5, http.Header{sse: {"aws:kms"}, "X-Amz-Checksum-Crc32": {"y/Q5Jg=="}}, true},
		"CRC32C":      {multipart, http.Header{kind: {"FULL_OBJECT"}, "X-Amz-Checksum-Crc32c": {"4waSgw=="}}, true},
		"CRC64":       {multipart, http.Header{kind: {"FULL_OBJECT"}, "X-Amz-Checksum-Crc64nvme": {"rosUhgp5mIg="}}, true},
		"SHA-1":       {notMD5, http.Header{"X-Amz-Checksum-Sha1": {"98O8HYCOBHMq32eZZczDTKeuNEE="}}, true},
		"SHA-256":     {notMD5, http.Header{"X-Amz-Checksum-Sha256": {"FeKw08M4keuw8e9gnsQZQgwg4yDOlMZfvIwzEkSOsiU="}}, true},
	} {
		bucket.PutFile(name, s3sim.File{Body: []byte(body), ETag: test.etag, Header: test.header})
		wantBody(t, s, name, []byte(body))
		sim.Fail(s3sim.Get, corrupt)
		if _, err := read(t, s, name); errors.Is(err, store.ErrCorrupt) != test.verified {
			t.Errorf("%s: a damaged read gives %v", name, err)
		}
	}

	sim.Bucket("b--use1-az4--x-s3").PutFile("file", s3sim.File{Body: []byte(body), ETag: notMD5})
	wantBody(t, open(t, sim.URL, "b--use1-az4--x-s3", s3.Options{}), "file", []byte(body))
}

func TestReadResumesAndIsStillVerified(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{})
	want := storetest.Noise(100_000)
	bucket.PutFile("file", s3sim.File{Body: want})
	sim.Fail(s3sim.Get, cut, s3sim.SlowDown, cut)
	wantBody(t, s, "file", want)

	sim.Fail(s3sim.Get, cut, corrupt)
	_, err := read(t, s, "file")
	wantError(t, err, store.ErrCorrupt, "read s3://b/file")
}

func TestResumedReadNeverJoinsTwoVersions(t *testing.T) {
	for _, quirky := range []bool{false, true} {
		sim, bucket, s := simulate(t, s3sim.Options{Quirky: quirky})
		bucket.PutFile("file", s3sim.File{Body: []byte("aaaa"), ETag: "first"})
		sim.Script(func(req s3sim.Request) s3sim.Fault {
			if req.HTTP.Header.Get("Range") != "" {
				bucket.PutFile("file", s3sim.File{Body: []byte("bbbb"), ETag: "second"})
			} else if req.Op == s3sim.Get {
				return cut
			}
			return s3sim.Fault{}
		})
		_, err := read(t, s, "file")
		wantError(t, err, store.ErrChanged)
	}
}

func TestServerThatIgnoresRangesIsCaught(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{})
	bucket.Put("file", "0123456789")
	sim.Script(func(req s3sim.Request) s3sim.Fault { req.HTTP.Header.Del("Range"); return s3sim.Fault{} })
	_, err := s.Open(t.Context(), stat(t, s, "file"), 5, 5)
	wantError(t, err, nil, "range")
}

func TestArchivedFileFailsByName(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{})
	bucket.PutFile("old.csv", s3sim.File{Body: []byte("x"), Archived: true})
	_, err := store.Transfer(t.Context(), s, stat(t, s, "old.csv"), s, "new.csv", store.TransferOptions{})
	wantError(t, err, store.ErrArchived, "s3://b/old.csv", "restore-object")
	if gets := sim.Counts()[s3sim.Get]; gets != 1 {
		t.Errorf("it was asked for %d times", gets)
	}
}

// BenchmarkSmallRead includes the simulator's share, which is the same for both.
func BenchmarkSmallRead(b *testing.B) {
	_, bucket, s := simulate(b, s3sim.Options{})
	bucket.PutFile("file", s3sim.File{Body: storetest.Noise(2000)})
	object := stat(b, s, "file")
	cfg, err := config.LoadDefaultConfig(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	client := awss3.NewFromConfig(cfg, func(o *awss3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	for name, get := range map[string]func() (io.ReadCloser, error){
		"driver": func() (io.ReadCloser, error) { return s.Open(b.Context(), object, 0, object.Size) },
		"SDK": func() (io.ReadCloser, error) {
			reply, err := client.GetObject(b.Context(), &awss3.GetObjectInput{Bucket: new("b"), Key: &object.Key, IfMatch: &object.ETag})
			if err != nil {
				return nil, err
			}
			return reply.Body, nil
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				body, err := get()
				if err != nil {
					b.Fatal(err)
				}
				if _, err := io.Copy(io.Discard, body); err != nil || body.Close() != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

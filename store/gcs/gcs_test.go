package gcs

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/api/storage/v1"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

func open(t *testing.T, bucket string, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), bucket, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func openEmulator(t *testing.T) *Store {
	bucket := servers.GCS(t)
	return open(t, bucket.Name, Options{Endpoint: bucket.Endpoint})
}

// openMock returns a bucket whose requests go to handler.
func openMock(t *testing.T, opts Options, handler http.HandlerFunc) *Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	opts.Endpoint = server.URL
	return open(t, "b", opts)
}

func read(t *testing.T, s store.Store, version store.Object, offset, length int64) ([]byte, error) {
	body, err := s.Open(t.Context(), version, offset, length)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return openEmulator(t) }, storetest.Quirks{})
}

func TestEmulatorVariable(t *testing.T) {
	bucket := servers.GCS(t)
	t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(bucket.Endpoint, "http://"))
	s := open(t, bucket.Name, Options{})
	if _, err := s.List(t.Context(), store.ListRequest{}); err != nil || s.ID("k") != bucket.Endpoint+"/"+bucket.Name+"/k" {
		t.Errorf("ID is %s, error %v", s.ID("k"), err)
	}
}

func TestGzipEncodedObjectIsReadAsStored(t *testing.T) {
	s := openEmulator(t)
	var stored bytes.Buffer
	packer := gzip.NewWriter(&stored)
	fmt.Fprint(packer, "k\n7\n")
	packer.Close()
	if _, err := s.objects.Insert(s.bucket, &storage.Object{Name: "t.csv.gz", ContentEncoding: "gzip"}).Media(bytes.NewReader(stored.Bytes())).Do(); err != nil {
		t.Fatal(err)
	}
	version, err := s.Stat(t.Context(), "t.csv.gz")
	if err != nil {
		t.Fatal(err)
	}
	for _, offset := range []int64{0, 5} {
		if got, err := read(t, s, version, offset, version.Size-offset); err != nil || !bytes.Equal(got, stored.Bytes()[offset:]) {
			t.Errorf("from %d: %q, %v; want %q", offset, got, err, stored.Bytes()[offset:])
		}
	}
}

func TestCopyBetweenBucketsAndVersionsOutliveMetadata(t *testing.T) {
	from, to := openEmulator(t), openEmulator(t)
	if err := from.Put(t.Context(), "a", strings.NewReader("body"), store.PutOptions{Size: 4}); err != nil {
		t.Fatal(err)
	}
	version, _ := from.Stat(t.Context(), "a")
	if _, err := from.objects.Patch(from.bucket, "a", &storage.Object{ContentType: "text/csv"}).Do(); err != nil {
		t.Fatal(err)
	}
	if now, _ := from.Stat(t.Context(), "a"); now != version {
		t.Errorf("new metadata turned %v into %v", version, now)
	}
	if err := to.Copy(t.Context(), from, version, "b", store.PutOptions{}); err != nil {
		t.Fatal(err)
	}
	copied, _ := to.Stat(t.Context(), "b")
	if got, err := read(t, to, copied, 0, 4); string(got) != "body" {
		t.Errorf("the copy holds %q, %v", got, err)
	}
}

func TestDamagedDownloadFails(t *testing.T) {
	s := openMock(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["X-Goog-Hash"] = []string{"md5=ignored", "crc32c=4waSgw=="} // of 123456789
		fmt.Fprint(w, "123456780")
	})
	if _, err := read(t, s, store.Object{Key: "k", Size: 9, ETag: "1"}, 0, 9); !errors.Is(err, store.ErrCorrupt) {
		t.Errorf("error is %v", err)
	}
}

// The emulator ignores what these parameters ask for, so only a mock can show that they are sent.
func TestRequestsCarryTheirConditions(t *testing.T) {
	var last string
	s := openMock(t, Options{BillingProject: "payer"}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		last = fmt.Sprintf("%s %s %.100s", r.URL.RawQuery, r.Header.Get("X-Goog-Hash"), body[bytes.IndexByte(body, '{')+1:])
		w.Header().Set("Location", "http://"+r.Host+"/session")
		if r.URL.Path == "/session" && strings.HasSuffix(r.Header.Get("Content-Range"), "/*") {
			w.Header().Set("X-Http-Status-Code-Override", "308")
		}
		fmt.Fprint(w, `{"name":"k","generation":"7","timeCreated":"2026-01-01T00:00:00Z"}`)
	})
	want := func(err error, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if err != nil || !strings.Contains(last, part) {
				t.Errorf("request %q, error %v; want %q in it", last, err, part)
			}
		}
	}
	version := store.Object{Key: "k", Size: 9, ETag: "7"}
	_, err := s.List(t.Context(), store.ListRequest{StartAfter: "a", EndBefore: "b"})
	want(err, "startOffset=a", "endOffset=b", "fields=", "userProject=payer")
	_, err = read(t, s, version, 0, 9)
	want(err, "ifGenerationMatch=7", "userProject=payer")
	want(s.Delete(t.Context(), version), "ifGenerationMatch=7")
	want(s.Put(t.Context(), "k", strings.NewReader("123456789"), store.PutOptions{Size: 9}), `"crc32c":"4waSgw=="`)
	want(s.Put(t.Context(), "k", bytes.NewReader(make([]byte, chunkSize+1)), store.PutOptions{Size: chunkSize + 1}), "crc32c=")
}

func TestErrorsHaveKinds(t *testing.T) {
	for status, kind := range map[int]error{401: store.ErrDenied, 403: store.ErrDenied, 404: store.ErrNotFound, 429: store.ErrThrottled, 500: store.ErrTransient} {
		s := openMock(t, Options{}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if _, err := s.List(t.Context(), store.ListRequest{}); !errors.Is(err, kind) {
			t.Errorf("%d gives %v", status, err)
		}
	}
}

func TestServiceAccountKey(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token":"granted","token_type":"Bearer","expires_in":3600}`)
	}))
	defer tokens.Close()
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "reader@example.test", "token_uri": tokens.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	var authorization string
	s := openMock(t, Options{ServiceAccountJSON: key}, func(w http.ResponseWriter, r *http.Request) {
		authorization = r.Header.Get("Authorization")
		fmt.Fprint(w, "{}")
	})
	if _, err := s.List(t.Context(), store.ListRequest{}); err != nil || !strings.HasPrefix(authorization, "Bearer ") {
		t.Errorf("authorization is %q, error %v", authorization, err)
	}

	_, err = Open(t.Context(), "b", Options{Endpoint: tokens.URL, ServiceAccountJSON: []byte(`{"type":"external_account"}`)})
	if !errors.Is(err, store.ErrDenied) {
		t.Errorf("another kind of credential gives %v", err)
	}
}

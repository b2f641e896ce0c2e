package store_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"io"
	"testing"
	"time"

	"go.uber.org/goleak"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

// Most tests here run under synctest, so they use the default policy's real
// waits and take no time.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A flaky bucket lets a test stand between Retrying and a bucket in memory.
type flaky struct {
	*storetest.Memory
	onStat func(context.Context) error
	onOpen func(ctx context.Context, offset int64, body io.Reader) io.Reader
	onPut  func(ctx context.Context, body io.Reader) error
	// checksum, if set, is given with whole files.
	checksum []byte
}

func newFlaky(t testing.TB, body []byte) (*flaky, store.Object) {
	f := &flaky{Memory: storetest.NewMemory(storetest.MemoryOptions{})}
	if err := f.Put(t.Context(), "file", bytes.NewReader(body), store.PutOptions{Size: int64(len(body))}); err != nil {
		t.Fatal(err)
	}
	sum := md5.Sum(body)
	f.checksum = sum[:]
	object, _ := f.Stat(t.Context(), "file")
	return f, object
}

func (f *flaky) Stat(ctx context.Context, key string) (store.Object, error) {
	if f.onStat != nil {
		if err := f.onStat(ctx); err != nil {
			return store.Object{}, err
		}
	}
	return f.Memory.Stat(ctx, key)
}

func (f *flaky) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	body, err := f.Memory.Open(ctx, version, offset, length)
	if err == nil && f.onOpen != nil {
		body = io.NopCloser(f.onOpen(ctx, offset, body))
	}
	if err == nil && length == version.Size && f.checksum != nil {
		body = store.Verify(body, md5.New(), f.checksum)
	}
	return body, err
}

func (f *flaky) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if f.onPut != nil {
		if err := f.onPut(ctx, body); err != nil {
			return err
		}
	}
	return f.Memory.Put(ctx, key, body, opts)
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// breakAfter gives n bytes of body, and then the error of fail.
func breakAfter(body io.Reader, n int64, fail func() error) io.Reader {
	return io.MultiReader(io.LimitReader(body, n), readFunc(func([]byte) (int, error) { return 0, fail() }))
}

func cutOff() error { return io.ErrUnexpectedEOF }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func readAll(ctx context.Context, s store.Store, version store.Object) ([]byte, error) {
	body, err := store.OpenAhead(ctx, s, version)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("error is %v, want %v", got, want)
	}
}

func wantElapsed(t *testing.T, start time.Time, least, most time.Duration) {
	t.Helper()
	if took := time.Since(start); took < least || took > most {
		t.Errorf("it took %v, want %v to %v", took, least, most)
	}
}

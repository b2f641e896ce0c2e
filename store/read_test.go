package store_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestReadResumesWhereverItBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := storetest.Noise(200)
		f, object := newFlaky(t, want)
		s, random := store.Retrying(f), rand.New(rand.NewPCG(1, 2))
		f.onOpen = func(ctx context.Context, _ int64, body io.Reader) io.Reader {
			fail := []func() error{cutOff, func() error { return io.EOF }, func() error { return hang(ctx) }}[random.IntN(3)]
			return breakAfter(body, 1+random.Int64N(30), fail)
		}
		for range 200 {
			offset := random.Int64N(2) * random.Int64N(200)
			length := 200 - offset - random.Int64N(2)*random.Int64N(200-offset)
			body, err := s.Open(t.Context(), object, offset, length)
			wantError(t, err, nil)
			wantError(t, iotest.TestReader(body, want[offset:][:length]), nil)
			wantError(t, body.Close(), nil)
		}
	})
}

func TestReadThatNeverAdvancesGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, object := newFlaky(t, []byte("body"))
		f.onOpen = func(_ context.Context, _ int64, body io.Reader) io.Reader { return breakAfter(body, 0, cutOff) }
		_, err := readAll(t.Context(), store.Retrying(f), object)
		wantError(t, err, io.ErrUnexpectedEOF)
	})
}

func TestSlowReaderIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, object := newFlaky(t, []byte("body"))
		var request context.Context
		f.onOpen = func(ctx context.Context, _ int64, body io.Reader) io.Reader { request = ctx; return body }
		body, err := store.Retrying(f).Open(t.Context(), object, 0, 4)
		wantError(t, err, nil)
		defer body.Close()
		for range 2 {
			time.Sleep(time.Hour)
			wantError(t, request.Err(), nil)
			_, _ = body.Read(make([]byte, 1))
		}
	})
}

func TestReaderThatStopsAtTheLengthStillLearnsOfDamage(t *testing.T) {
	f, object := newFlaky(t, []byte("body"))
	f.checksum[0]++
	body, err := store.Retrying(f).Open(t.Context(), object, 0, 4)
	wantError(t, err, nil)
	defer body.Close()
	_, err = io.ReadFull(body, make([]byte, 4))
	wantError(t, err, store.ErrCorrupt)
}

const largeSize = 60<<20 + 5 // more than the memory for reading ahead

func TestLargeFileIsReadInParallelAndVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := storetest.Noise(largeSize)
		f, object := newFlaky(t, want)
		var opens atomic.Int64
		f.onOpen = func(_ context.Context, _ int64, body io.Reader) io.Reader {
			time.Sleep(time.Second)
			if opens.Add(1)%5 == 1 {
				return breakAfter(body, 1000, cutOff)
			}
			return body
		}
		start := time.Now()
		if got, err := readAll(t.Context(), store.Retrying(f), object); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("read %d bytes, %v", len(got), err)
		}
		wantElapsed(t, start, 0, time.Duration(opens.Load())*time.Second/3)

		f.checksum[0]++
		_, err := readAll(t.Context(), store.Retrying(f), object)
		wantError(t, err, store.ErrCorrupt)
	})
}

func TestIdleReadersNeitherBlockOthersNorExceedTheirMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := storetest.Noise(largeSize)
		f, object := newFlaky(t, want)
		var fetched atomic.Int64
		f.onOpen = func(_ context.Context, _ int64, body io.Reader) io.Reader {
			return readFunc(func(p []byte) (int, error) {
				n, err := body.Read(p)
				fetched.Add(int64(n))
				return n, err
			})
		}
		s := store.Retrying(f)
		var idle []io.Closer
		for range 10 {
			body, err := store.OpenAhead(t.Context(), s, object)
			wantError(t, err, nil)
			_, _ = body.Read(make([]byte, 1))
			idle = append(idle, body)
		}
		if synctest.Wait(); fetched.Load() < 16<<20 || fetched.Load() > 49<<20 {
			t.Errorf("%d bytes were fetched ahead", fetched.Load())
		}

		// These begin with no memory to be had, and then compete for it.
		var group sync.WaitGroup
		for range 3 {
			body, err := store.OpenAhead(t.Context(), s, object)
			wantError(t, err, nil)
			head, err := io.ReadAll(io.LimitReader(body, 1<<20+1))
			wantError(t, err, nil)
			group.Go(func() {
				defer body.Close()
				time.Sleep(time.Second)
				if rest, err := io.ReadAll(body); err != nil || !bytes.Equal(append(head, rest...), want) {
					t.Errorf("read %d more bytes, %v", len(rest), err)
				}
			})
		}
		for _, body := range idle {
			body.Close()
		}
		group.Wait()
	})
}

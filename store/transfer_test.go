package store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/zeebo/xxh3"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestTransferStartsAgainAndCountsBytesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, object := newFlaky(t, []byte("abc"))
		to, _ := newFlaky(t, nil)
		to.onPut = func(_ context.Context, body io.Reader) error {
			to.onPut = nil
			from.onOpen = func(context.Context, int64, io.Reader) io.Reader {
				from.onOpen = nil
				return strings.NewReader("abX")
			}
			_, _ = io.CopyN(io.Discard, body, 2)
			return io.ErrUnexpectedEOF
		}
		var moved int64
		hash, err := store.Transfer(t.Context(), store.Retrying(from), object, store.Retrying(to), "copy",
			store.TransferOptions{Moved: func(n int64) { moved += n }})
		wantError(t, err, nil)

		copied, _ := to.Stat(t.Context(), "copy")
		to.checksum = nil
		body, _ := readAll(t.Context(), to, copied)
		const want = "xxh128:06b05ab6733a618578af5f94892f3950"
		if hash != want || moved != 3 || string(body) != "abc" || !copied.ModTime.Equal(object.ModTime) {
			t.Errorf("hash %s, moved %d, body %q, time %v", hash, moved, body, copied.ModTime)
		}
	})
}

func TestDamagedFileIsNeverWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, object := newFlaky(t, []byte("abc"))
		from.checksum[0]++
		to := storetest.NewMemory(storetest.MemoryOptions{Name: "to"})
		_, err := store.Transfer(t.Context(), store.Retrying(from), object, store.Retrying(to), "copy", store.TransferOptions{})
		if wantError(t, err, store.ErrCorrupt); !strings.HasPrefix(err.Error(), "read mem://bucket/file: checksum") {
			t.Error(err)
		}
		_, err = to.Stat(t.Context(), "copy")
		wantError(t, err, store.ErrNotFound)
	})
}

func TestSplit(t *testing.T) {
	for size, count := range map[int64]int{0: 1, 8 << 20: 1, 8<<20 + 1: 2, 10_000 * 8 << 20: 10_000, 10_000*8<<20 + 1: 5001, 5 << 40: 5120} {
		split := store.SplitInto(size, 10_000)
		if offset, length := split.Range(split.Count() - 1); split.Count() != count || offset+length != size {
			t.Errorf("%d bytes make %d parts, of which the last has %d from %d", size, split.Count(), length, offset)
		}
	}
}

func TestUploadsShareTheirMemory(t *testing.T) {
	const (
		partSize = 8 << 20
		fit      = 8
	)
	want := storetest.Noise(3*partSize + 1)
	var (
		mu         sync.Mutex
		held, most int
		full       = make(chan struct{})
		group      sync.WaitGroup
	)
	hold := func(parts int) {
		mu.Lock()
		defer mu.Unlock()
		if held += parts; held > most {
			if most = held; most == fit-1 { // a last byte may take the room of one part
				close(full)
			}
		}
	}
	for range 6 {
		group.Go(func() {
			got, split := make([]byte, len(want)), store.SplitInto(int64(len(want)), 100)
			err := store.PutParts(t.Context(), bytes.NewReader(want), split, func(_ context.Context, part store.Part) error {
				hold(len(part.Data) / partSize)
				defer hold(-len(part.Data) / partSize)
				<-full
				offset, length := split.Range(part.Index)
				_, err := io.ReadFull(part.Body, got[offset:][:length])
				return err
			})
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("the parts differ from the file: %v", err)
			}
		})
	}
	if group.Wait(); most > fit {
		t.Errorf("%d parts were held at once", most)
	}
}

func TestLargeTransferHashesEveryByte(t *testing.T) {
	body := storetest.Noise(17<<20 + 1)
	from, object := newFlaky(t, body)
	s := store.Retrying(from)
	got, err := store.Transfer(t.Context(), s, object, s, "copy", store.TransferOptions{})
	if want := fmt.Sprintf("xxh128:%x", xxh3.Hash128(body).Bytes()); err != nil || got != want {
		t.Errorf("hash is %s, %v; want %s", got, err, want)
	}
}

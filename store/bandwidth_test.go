package store_test

import (
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestReadsShareABandwidth(t *testing.T) {
	for _, size := range []int{100_000, 20 << 20} { // the second is read ahead, in ranges
		synctest.Test(t, func(t *testing.T) {
			from, object := newFlaky(t, storetest.Noise(size))
			ctx, began := store.NewBandwidth(int64(size/10)).Limit(t.Context()), time.Now()
			var readers sync.WaitGroup
			for range 3 {
				readers.Go(func() {
					if err := store.ReadInto(ctx, store.Retrying(from), object, io.Discard); err != nil {
						t.Error(err)
					}
				})
			}
			if readers.Wait(); time.Since(began).Round(time.Second) != 30*time.Second {
				t.Errorf("three files of ten seconds each took %v", time.Since(began))
			}
		})
	}
}

package discover

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestPackGivesFilesBack(t *testing.T) {
	if n := reflect.TypeFor[store.Object]().NumField(); n != 4 {
		t.Fatalf("a file has %d fields, and a pack keeps 4", n)
	}
	var buffer []byte
	for seed := range seeds(300) {
		r := rand.New(rand.NewPCG(seed, 4))
		zone := pick(r, time.UTC, time.Local, time.FixedZone("", 3600))
		var files, keys []store.Object
		for _, key := range newScenario(r, slices.Concat(plainNames, awkwardNames)).keys {
			when := pick(r, time.Time{}, time.Unix(-1, 1), storetest.SeededTime, time.Unix(r.Int64N(1<<40), r.Int64N(1e9)))
			files = append(files, store.Object{Key: key, Size: pick(r, 0, -1, r.Int64()), ModTime: when.In(zone), ETag: pick(r, awkwardNames...)})
			keys = append(keys, store.Object{Key: key})
		}
		whole, bare := newPack(files, false, &buffer), newPack(files, true, &buffer)
		if !slices.Equal(whole.files(), files) || !slices.Equal(bare.files(), keys) {
			t.Fatalf("seed %d: the files have changed", seed)
		}
		if files[1].ModTime = files[1].ModTime.In(time.FixedZone("other", 60)); newPack(files, false, &buffer) != nil {
			t.Fatal("times of two zones were packed")
		}
	}
}

func TestFilesThatWaitAreUnchanged(t *testing.T) {
	keys := expand("<01..40>/<0001..2000>")
	synctest.Test(t, func(t *testing.T) {
		n := 0
		for file, err := range Files(t.Context(), storetest.NewMemory(likeS3, keys...), globs("**"), Options{}) {
			if want := (store.Object{Key: keys[n], Size: 7, ModTime: storetest.SeededTime, ETag: "0"}); err != nil || file != want {
				t.Fatalf("got %v and %v, want %v", file, err, want)
			}
			n++
		}
		if n != len(keys) {
			t.Errorf("got %d files of %d", n, len(keys))
		}
	})
}

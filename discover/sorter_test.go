package discover

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/sluice/store"
)

type namedJob struct {
	job
	folder string
}

func TestSorterEqualsPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for _, count := range []int{0, 1, 100, batchSize + 1, runSize, 2*runSize + 7} {
		for _, othersHold := range []int64{0, sortMemory} {
			space := new(spillSpace)
			defer space.close()
			space.inMemory.Store(othersHold)
			s := sorter{space: space}
			var want []string
			for range count {
				key := "k"
				for range r.IntN(8) {
					key += pick(r, "\x00", "\xff", "a", "/", "the same for long")
				}
				e := sortEntry{Object: store.Object{Key: key}, Subfolder: r.IntN(50) == 0}
				if r.IntN(500) == 0 {
					e.err = errors.New("unreadable")
				}
				if want = append(want, key); s.add(e) != nil {
					t.Fatal("could not add an entry")
				}
			}
			slices.Sort(want)

			var got []string
			for parts := s.parts(func(folder string) job { return namedJob{folder: folder} }); len(parts) > 0; parts = parts[1:] {
				for _, file := range parts[0].files {
					got = append(got, file.Key)
				}
				if parts[0].err != nil {
					got = append(got, parts[0].key)
				} else if named, ok := parts[0].job.(namedJob); ok {
					got = append(got, named.folder)
				} else if parts[0].job != nil {
					parts = append(parts, parts[0].job.run(t.Context())(0)...)
				}
			}
			if !slices.Equal(got, want) || space.inMemory.Load() != othersHold {
				t.Errorf("%d entries beside %d: got %d, and %d remain counted", count, othersHold, len(got), space.inMemory.Load())
			}
		}
	}
}

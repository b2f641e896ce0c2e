package discover

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestSortedEqualsAPlainSort(t *testing.T) {
	for _, count := range []int{0, 1, batchSize + 1, sortMemory + 2*runSize + 1} {
		random := rand.New(rand.NewPCG(1, uint64(count)))
		want := make([]store.Object, count)
		for i := range want {
			want[i] = store.Object{Key: fmt.Sprintf("%x\x00%d", random.IntN(1<<20), i), Size: int64(i), ModTime: storetest.SeededTime}
		}
		var got []store.Object
		for o, err := range Sorted(func(yield func(store.Object, error) bool) {
			for i := 0; i < count && yield(want[i], nil); i++ {
			}
		}) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, o)
		}
		if slices.SortFunc(want, compareKeys); !slices.EqualFunc(got, want, func(a, b store.Object) bool { return a.Key == b.Key && a.Version() == b.Version() }) {
			t.Errorf("%d files came back as %d, or in another order", count, len(got))
		}
	}
}

func TestJournalsAreNeverListed(t *testing.T) {
	folder, err := local.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	all, err := pattern.Compile(pattern.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []store.Store{folder, storetest.NewMemory(storetest.MemoryOptions{})} {
		for _, key := range []string{".sluice-journal/1", "t/.sluice-journal/1", "t/a", "t/my.sluice-journal/1"} {
			if err := s.Put(t.Context(), key, strings.NewReader(""), store.PutOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for o, err := range Files(t.Context(), s, all, Options{}) {
			got = append(got, fmt.Sprint(o.Key, err))
		}
		if want := []string{"t/a<nil>", "t/my.sluice-journal/1<nil>"}; !slices.Equal(got, want) {
			t.Errorf("%s gave %q", s.URL(""), got)
		}
	}
}

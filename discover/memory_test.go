package discover

import (
	"context"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"testing"

	"example.com/sluice/store"
)

// generated is a store of numbered files in one folder, which holds none of them in memory.
type generated struct {
	store.Store
	files int
}

func (generated) URL(key string) string { return key }

func (generated) file(i int) store.Object {
	return store.Object{Key: "big/" + strconv.Itoa(10_000_000+i), Size: int64(i)}
}

// shuffled returns each number below files once, as i goes through them.
func (g generated) shuffled(i int) int { return i * 7919 % g.files }

type generatedBucket struct {
	generated
	capabilities store.Capabilities
}

func (b generatedBucket) Capabilities() store.Capabilities { return b.capabilities }

func (b generatedBucket) List(_ context.Context, req store.ListRequest) (page store.Page, err error) {
	i := sort.Search(b.files, func(i int) bool { return b.file(i).Key >= max(req.Prefix, justAfter(req.StartAfter)) })
	if req.Token != "" {
		i = must(strconv.Atoi(req.Token))
	}
	for ; i < b.files && strings.HasPrefix(b.file(i).Key, req.Prefix); i++ {
		if len(page.Objects) == 1000 {
			page.Next = strconv.Itoa(i)
			break
		}
		if b.capabilities.Ordered {
			page.Objects = append(page.Objects, b.file(i))
		} else {
			page.Objects = append(page.Objects, b.file(b.shuffled(i)))
		}
	}
	return page, nil
}

type generatedTree struct{ generated }

func (g generatedTree) ReadFolder(_ context.Context, req store.FolderRequest, visit func(store.Entry) error) (err error) {
	if req.Folder == "" {
		return visit(store.Entry{Object: store.Object{Key: "big/"}})
	}
	for i := 0; i < g.files && err == nil; i++ {
		err = visit(store.Entry{Object: g.file(g.shuffled(i))})
	}
	return err
}

func TestMemoryStaysLevel(t *testing.T) {
	const limit = 60 << 20 // the smaller of these stores would take 80 MB to hold
	large, small := generated{files: 2_000_000}, generated{files: 1_000_000}
	for _, c := range []struct {
		name     string
		store    store.Store
		files    int
		unsorted bool
	}{
		{"seek", generatedBucket{large, store.Capabilities{Ordered: true, Seek: true}}, large.files, false},
		{"seek, unsorted", generatedBucket{large, store.Capabilities{Ordered: true, Seek: true}}, large.files, true},
		{"no seek", generatedBucket{small, store.Capabilities{Ordered: true}}, small.files, false},
		{"no order", generatedBucket{generated: small}, small.files, false},
		{"tree", generatedTree{small}, small.files, false},
		{"tree, unsorted", generatedTree{small}, small.files, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			n, sum := 0, int64(0)
			for file, err := range Files(t.Context(), c.store, globs("big/*"), Options{Unsorted: c.unsorted}) {
				if err != nil || !c.unsorted && file != large.file(n) {
					t.Fatalf("file %d is %v, %v", n, file, err)
				}
				if sum += file.Size; n%300_000 == 0 {
					var stats runtime.MemStats
					runtime.GC()
					if runtime.ReadMemStats(&stats); stats.HeapAlloc > limit {
						t.Fatalf("%d MB in use after %d files", stats.HeapAlloc>>20, n)
					}
				}
				n++
			}
			if n != c.files || sum != int64(n)*int64(n-1)/2 {
				t.Errorf("got %d files whose numbers add up to %d", n, sum)
			}
		})
	}
}

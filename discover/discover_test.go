package discover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestFolderMarkersAreNeverSelected(t *testing.T) {
	for _, opts := range bucketKinds {
		bucket := storetest.NewMemory(opts, "day/", "day/a.csv", "day/sub/")
		if err := bucket.Put(t.Context(), "day/none.csv", strings.NewReader(""), store.PutOptions{}); err != nil {
			t.Fatal(err)
		}
		for _, glob := range []string{"day/*", "**"} {
			expectKeys(t, bucket, globs(glob), Options{}, []string{"day/a.csv", "day/none.csv"})
		}
	}
}

func TestFailedListingCanBeResumed(t *testing.T) {
	keys := expand("<01..20>/<01..50>")
	for kind, opts := range bucketKinds {
		t.Run(kind, func(t *testing.T) {
			var requests atomic.Int64
			opts.PageSize = 20
			opts.OnList = func(store.ListRequest) error {
				if requests.Add(1) == 30 {
					return store.ErrTransient
				}
				return nil
			}
			bucket := storetest.NewMemory(opts, keys...)
			got, err := collect(t, bucket, globs(), Options{})
			if !errors.Is(err, store.ErrTransient) || !slices.Equal(got, keys[:len(got)]) {
				t.Fatalf("got %d keys and %v, want the first keys and the failure", len(got), err)
			}
			var resume Options
			if len(got) > 0 {
				resume.StartAfter = got[len(got)-1]
			}
			expectKeys(t, bucket, globs(), resume, keys[len(got):])
		})
	}
}

func TestThrottledPageIsRetried(t *testing.T) {
	keys := expand("<1..6>")
	for _, refusals := range []int64{2, 1 << 60} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int64
			bucket := store.Retrying(storetest.NewMemory(storetest.MemoryOptions{PageSize: 2, OnList: func(store.ListRequest) error {
				if n := requests.Add(1); n > 1 && n <= 1+refusals {
					return store.ErrThrottled
				}
				return nil
			}}, keys...))
			if refusals == 2 {
				expectKeys(t, bucket, globs(), Options{}, keys)
			} else if _, err := collect(t, bucket, globs(), Options{}); !errors.Is(err, store.ErrThrottled) {
				t.Errorf("when retries run out, got %v", err)
			}
		})
	}
}

// claimsSeek is a bucket for which someone has turned seeking on.
type claimsSeek struct{ store.Bucket }

func (claimsSeek) Capabilities() store.Capabilities {
	return store.Capabilities{Ordered: true, Seek: true}
}

func TestSeekingInAnotherOrderFails(t *testing.T) {
	for _, pageSize := range []int{1, 10} {
		bucket := storetest.NewMemory(storetest.MemoryOptions{Compare: slashFirst, PageSize: pageSize}, "a/b", "a-b")
		if _, err := collect(t, claimsSeek{bucket}, globs(), Options{}); err == nil || !strings.Contains(err.Error(), "byte order") {
			t.Errorf("pages of %d: got %v", pageSize, err)
		}
	}
}

// repeatsFolders begins each page with the folder that ended the one before.
type repeatsFolders struct{ store.Bucket }

func (b repeatsFolders) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	page, err := b.Bucket.List(ctx, req)
	if last := strings.TrimPrefix(req.Token, "@"); req.Folders && isFolder(last) {
		page.Folders = slices.Insert(page.Folders, 0, last)
	}
	return page, err
}

func TestRepeatedFolderIsListedOnce(t *testing.T) {
	keys := expand("<01..12>/<01..12>")
	for _, opts := range bucketKinds {
		opts.PageSize = 5
		expectKeys(t, repeatsFolders{storetest.NewMemory(opts, keys...)}, globs(), Options{Unsorted: true}, keys)
	}
}

func TestBudget(t *testing.T) {
	bucket := storetest.NewMemory(storetest.MemoryOptions{PageSize: 10}, expand("<01..30>/<01..30>")...)
	got, err := collect(t, bucket, globs(), Options{MaxRequests: 20})
	if !errors.Is(err, ErrBudget) || bucket.Lists() != 20 || len(got) < 100 {
		t.Errorf("got %d keys from %d requests, and %v", len(got), bucket.Lists(), err)
	}
}

func TestMaxFiles(t *testing.T) {
	keys := expand("<01..30>/<001..100>")
	for _, opts := range bucketKinds {
		expectKeys(t, storetest.NewMemory(opts, keys...), globs(), Options{MaxFiles: 50}, keys[:50])
	}
}

func TestStoppingEarly(t *testing.T) {
	keys := expand("<01..30>/<01..30>")
	tree, _ := newTree(t, keys...)
	for _, s := range []store.Store{tree, storetest.NewMemory(storetest.MemoryOptions{PageSize: 10}, keys...)} {
		for range Files(t.Context(), s, globs(), Options{}) {
			break // TestMain checks that no worker is left behind
		}
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range Files(ctx, s, globs(), Options{}) {
			cancel()
		}
		if cancel(); !errors.Is(last, context.Canceled) {
			t.Errorf("a cancelled listing of %s ended with %v", s.URL(""), last)
		}
	}
}

func TestPassedAndStats(t *testing.T) {
	keys := []string{"a.csv", "b.txt", "c.csv"}
	tree, _ := newTree(t, keys...)
	for _, s := range []store.Store{tree, storetest.NewMemory(storetest.MemoryOptions{}, keys...)} {
		var stats Stats
		var passed sync.Map
		opts := Options{Stats: &stats, Passed: func(o store.Object) { passed.Store(o.Key, true) }}
		expectKeys(t, s, globs("*.csv"), opts, []string{"a.csv", "c.csv"})
		if _, ok := passed.Load("b.txt"); !ok || stats.Requests.Load() != 1 || stats.Scanned.Load() != 3 {
			t.Errorf("%s: passed b.txt: %t, %d requests, %d scanned", s.URL(""), ok, stats.Requests.Load(), stats.Scanned.Load())
		}
	}
}

// lockedTree cannot read one folder.
type lockedTree struct {
	store.Tree
	locked string
}

func (l lockedTree) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if req.Folder == l.locked {
		return store.ErrDenied
	}
	return l.Tree.ReadFolder(ctx, req, visit)
}

func TestWalkNamesFailuresAndGoesOn(t *testing.T) {
	tree, _ := newTree(t, "a/1", "b/2", "d/3")
	if err := os.Symlink("..", tree.URL("c")); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	var got []string
	for file, err := range Files(t.Context(), lockedTree{tree, "b/"}, globs(), Options{}) {
		if err != nil && strings.Contains(err.Error(), tree.URL(strings.TrimSuffix(file.Key, "/"))) {
			file.Key += "!"
		}
		got = append(got, file.Key)
	}
	if want := []string{"a/1", "b/!", "c/!", "d/3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	expectKeys(t, lockedTree{tree, "b/"}, globs("**", "!{b,c}"), Options{}, []string{"a/1", "d/3"})
}

func TestMissingRootIsAnError(t *testing.T) {
	tree := must(local.Open(t.TempDir() + "/missing"))
	for _, glob := range []string{"**", "a/b"} {
		if _, err := collect(t, tree, globs(glob), Options{}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: got %v", glob, err)
		}
	}
}

func TestWalkLooksLiteralNamesUp(t *testing.T) {
	tree, _ := newTree(t, expand("shop=<1..200>/<a,b>.csv")...)
	var stats Stats
	expectKeys(t, tree, globs("shop={17,42}/a.csv"), Options{Stats: &stats}, []string{"shop=17/a.csv", "shop=42/a.csv"})
	if runtime.GOOS == "linux" && stats.Scanned.Load() != 4 {
		t.Errorf("scanned %d entries", stats.Scanned.Load())
	}
}

func TestBrowse(t *testing.T) {
	keys := expand("top/<a,a-b,b,c,d,e,f,g,h>.csv", "top/<a,z>/deep/file", "topless")
	tree, _ := newTree(t, keys...)
	stores := []store.Store{tree}
	for _, opts := range bucketKinds {
		opts.ShortPages = 0.3
		stores = append(stores, storetest.NewMemory(opts, append(keys, "top/")...))
	}
	for _, s := range stores {
		for _, limit := range []int{0, 1, 2, 11} {
			var got []string
			for cursor, more := "", true; more; more = cursor != "" {
				page := must(Browse(t.Context(), s, "top", cursor, limit))
				if n := len(page.Objects) + len(page.Folders); limit > 0 && n > limit {
					t.Errorf("a page of %d holds %d", limit, n)
				}
				for _, o := range page.Objects {
					got = append(got, fmt.Sprint(o.Key, " ", o.ModTime.Year()))
				}
				got, cursor = append(got, page.Folders...), page.Next
			}
			slices.Sort(got)
			if want := expand("top/<a,a-b,b,c,d,e,f,g,h>.csv 2026", "top/<a,z>/"); !slices.Equal(got, want) {
				t.Errorf("%s in pages of %d: got %q", s.URL(""), limit, got)
			}
		}
	}
}

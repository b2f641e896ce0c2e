package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/store"
)

// listKeys returns those of some keys that a listing shows, in order. It never
// asks for a file by name, as [discover.Files] may, since that is what is in doubt.
func (r *Run) listKeys(ctx context.Context, keys []string, stats *discover.Stats) (found []store.Object, err error) {
	bucket, isBucket := r.source.Store.(store.Bucket)
	wanted, prefixes := map[string]bool{}, map[string]bool{}
	for _, key := range keys {
		prefix, _ := path.Split(key)
		if isBucket && !bucket.Capabilities().FolderPrefixes {
			prefix = key
		}
		wanted[key], prefixes[prefix] = true, true
	}
	var mu sync.Mutex
	offer := func(o store.Object) {
		if stats.Scanned.Add(1); wanted[o.Key] {
			mu.Lock()
			defer mu.Unlock()
			o.Key, o.ETag = strings.Clone(o.Key), strings.Clone(o.ETag)
			found = append(found, o)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(statsAtOnce)
	for prefix := range prefixes {
		group.Go(func() error {
			if isBucket {
				return listLevel(ctx, bucket, prefix, stats, offer)
			}
			stats.Requests.Add(1)
			request := store.FolderRequest{Folder: prefix, Want: func(name string, isFolder bool) bool { return !isFolder && wanted[prefix+name] }}
			err := r.source.Store.(store.Tree).ReadFolder(ctx, request, func(entry store.Entry) error {
				if entry.Err == nil {
					offer(entry.Object)
				}
				return nil
			})
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("list again: %w", err)
	}
	slices.SortFunc(found, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(found, func(a, b store.Object) bool { return a.Key == b.Key }), nil
}

// listLevel lists the files of a folder or, given a key, as far as that key.
func listLevel(ctx context.Context, bucket store.Bucket, prefix string, stats *discover.Stats, offer func(store.Object)) error {
	isKey := prefix != "" && !strings.HasSuffix(prefix, "/")
	for request := (store.ListRequest{Prefix: prefix, Folders: true}); ; {
		stats.Requests.Add(1)
		page, err := bucket.List(ctx, request)
		if err != nil {
			return err
		}
		for _, o := range page.Objects {
			offer(o)
		}
		// A key sorts before all else that begins with it.
		if request.Token = page.Next; page.Next == "" || isKey && len(page.Objects) > 0 && bucket.Capabilities().Ordered {
			return nil
		}
	}
}

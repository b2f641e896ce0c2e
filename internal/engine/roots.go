package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// rootRun is how many entries of one source are read before the rest are jumped.
const rootRun = 2000

// rootOf returns what a file's ID has before its path.
func (r *Run) rootOf(o store.Object) string {
	return strings.TrimSuffix(r.source.Store.ID(o.Key), r.source.Below(o.Key))
}

// otherSources returns the roots of the sources that a target has had files from,
// or none if the source of this file is among them.
func (r *Run) otherSources(ctx context.Context, t *target, o store.Object) ([]string, error) {
	if t.followedLink.Load() {
		return nil, nil
	}
	own := r.rootOf(o)
	if known, err := t.hasEntries(ctx, own); known || err != nil {
		return nil, err
	}
	counts, err := t.scanRoots(ctx, func(string, ledger.Entry) {})
	if err != nil {
		return nil, err
	}
	roots := slices.Sorted(maps.Keys(counts))
	// A folder that has become a link to this one is this one, beyond any doubt.
	for _, root := range roots {
		now := followLinks(root)
		if now == root || !strings.HasPrefix(now, own) && !strings.HasPrefix(own, now) {
			continue
		}
		if t.followedLink.Store(true); r.opts.DryRun {
			t.former, t.present = root, now
		} else if _, err := t.Relocate(ctx, root, now); err != nil {
			return nil, fmt.Errorf("follow the link from %s to %s: %w", root, now, err)
		}
	}
	if t.followedLink.Load() {
		return nil, nil
	}
	return roots, nil
}

// followLinks returns the ID that a local folder has now.
func followLinks(root string) string {
	address, err := connect.ParseFolder(root)
	if err != nil || address.Scheme != "" {
		return root
	}
	folder, err := local.Open(filepath.FromSlash(address.Path))
	if err != nil {
		return root
	}
	defer folder.Close()
	return folder.ID("")
}

// scanRoots visits a ledger's entries, up to rootRun of each root, and counts those by root.
func (t *target) scanRoots(ctx context.Context, visit func(root string, e ledger.Entry)) (map[string]int, error) {
	counts := map[string]int{}
	for query, more := (ledger.Query{}), true; more; {
		more = false
		for entry, err := range t.entries(ctx, query) {
			if err != nil {
				return nil, err
			}
			root, ok := strings.CutSuffix(entry.ID, entry.Path)
			if !ok || !strings.HasSuffix(root, "/") {
				continue
			}
			visit(root, entry)
			if counts[root]++; counts[root] == rootRun {
				query.After, more = root[:len(root)-1]+"0", true // the byte after the slash
				break
			}
		}
	}
	return counts, nil
}

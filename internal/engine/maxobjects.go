package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/discover"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

const (
	// The largest prefixes are sought this many folders down, among this many
	// at each depth, and this many are named.
	countedDepth       = 6
	maxCountedPrefixes = 20_000
	shownPrefixes      = 5
)

func (r *Run) checkLimits(ctx context.Context) error {
	for _, p := range r.parts {
		if err := r.source.CheckLimit(r.files(ctx, p, p.polled, discover.Options{Unsorted: true, KeysOnly: true, Stats: &r.listing}), p.MaxObjects); err != nil {
			return err
		}
	}
	return nil
}

// CheckLimit goes through a listing, and fails if it holds more than maxObjects
// files. Zero means no limit, and lists nothing.
func (s *Source) CheckLimit(listing iter.Seq2[store.Object, error], maxObjects int) error {
	if maxObjects == 0 {
		return nil
	}
	var total int64
	var sizes folderCounts
	for object, err := range listing {
		if err != nil {
			return fmt.Errorf("count the selection for its limit: %w", err)
		}
		total++
		sizes.add(s.Below(object.Key))
	}
	if total <= int64(maxObjects) {
		return nil
	}
	var largest strings.Builder
	for _, folder := range sizes.largest() {
		fmt.Fprintf(&largest, "\n  %s  %s", s.Store.URL(s.folder()+folder.prefix), Count(folder.files, "file"))
	}
	return remedy.Errorf("the selection holds %s, over the limit of %d, so nothing was done; "+
		"narrow it or raise %v. Its largest prefixes:%s", Count(total, "file"), maxObjects, remedy.Option("maxObjects"), &largest)
}

// A folderCounts counts files by folder, at each of the first few depths. A file that
// lies higher up counts for its own folder.
type folderCounts [countedDepth]map[string]*prefixSize

type prefixSize struct {
	prefix string
	files  int64
}

func (c *folderCounts) add(path string) {
	end := 0
	for depth := range c {
		end += strings.IndexByte(path[end:], '/') + 1
		if c[depth] == nil {
			c[depth] = map[string]*prefixSize{}
		}
		if size := c[depth][path[:end]]; size != nil {
			size.files++
		} else if len(c[depth]) < maxCountedPrefixes {
			prefix := strings.Clone(path[:end])
			c[depth][prefix] = &prefixSize{prefix, 1}
		}
	}
}

// largest returns the fullest folders at the first depth that has a choice.
func (c *folderCounts) largest() []*prefixSize {
	depth := 0
	for depth < countedDepth-1 && len(c[depth]) < 2 {
		depth++
	}
	sorted := slices.SortedFunc(maps.Values(c[depth]), func(a, b *prefixSize) int {
		return cmp.Or(cmp.Compare(b.files, a.files), strings.Compare(a.prefix, b.prefix))
	})
	return sorted[:min(len(sorted), shownPrefixes)]
}

package engine

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// isMarker reports whether a key is a marker file. Those are never delivered:
// one that arrived ahead of its folder's files would mislead their consumer.
func (p *part) isMarker(key string) bool {
	return p.Marker != "" && path.Base(key) == p.Marker
}

// released returns the files that need not wait for a marker any longer.
//
// A marker releases the files in its own folder. Spark writes one marker above
// all its partitions, so it also releases the files further down, but only
// those that are no newer than itself: it cannot vouch for later ones.
func (r *Run) released(ctx context.Context, p *part, objects []store.Object) ([]store.Object, error) {
	if p.Marker == "" || p.MarkDelivered {
		return objects, nil
	}
	var keys []string
	for _, object := range objects {
		keys = append(keys, r.markerKeys(p, object.Key)...)
	}
	slices.Sort(keys)
	markers, err := r.stat(ctx, slices.Compact(keys))
	if err != nil {
		return nil, err
	}
	written := map[string]time.Time{}
	for _, marker := range markers {
		written[marker.Key] = marker.ModTime
	}
	return slices.DeleteFunc(objects, func(o store.Object) bool {
		for above, key := range r.markerKeys(p, o.Key) {
			// A lookup may give whole seconds where a listing gives more.
			if at, ok := written[key]; ok && (above == 0 || o.ModTime.Unix() <= at.Unix()) {
				return false
			}
		}
		r.keepOpenInDryRun(o.Key)
		return true
	}), nil
}

// markerKeys returns where a file's marker may be, nearest first.
func (r *Run) markerKeys(p *part, key string) []string {
	var keys []string
	for {
		folder, _ := path.Split(key)
		keys = append(keys, folder+p.Marker)
		if len(folder) <= len(r.source.folder()) {
			return keys
		}
		key = strings.TrimSuffix(folder, "/")
	}
}

// withMarkedFolders adds the selected files beneath each marker among the keys.
func (r *Run) withMarkedFolders(ctx context.Context, p *part, keys []string, objects []store.Object) ([]store.Object, error) {
	for _, key := range keys {
		if !p.isMarker(key) {
			continue
		}
		folder, _ := path.Split(key)
		if !p.whole.Live(folder) {
			continue
		}
		beneath, err := pattern.Compile(pattern.Options{Paths: []string{folder}})
		if err != nil {
			return nil, err
		}
		for object, err := range discover.Files(ctx, r.source.Store, beneath, discover.Options{Stats: &r.listing}) {
			if err != nil {
				return nil, err
			}
			if p.selects(object) {
				objects = append(objects, object)
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(objects, func(a, b store.Object) bool { return a.Key == b.Key }), nil
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/shell"
	"example.com/sluice/store"
)

// A file is known by its URL, so the same files under another would all be
// delivered again. A destination's first run from a source therefore looks for
// them among what other sources have brought.

const (
	// The first movedListed files are sought among the others, and movedCompared
	// of those that one source has too may each have to be read whole.
	movedListed, movedCompared = 100_000, 63
	// movedEnough equal files are no chance, however many others there are.
	movedEnough = 8
)

// ErrSourceMoved ends a run whose files seem to have been delivered from elsewhere.
var ErrSourceMoved = errors.New("the source seems to have moved")

// statuses is lookup for discovery, which must first be sure of the source.
func (r *Run) statuses(ctx context.Context, t *target, objects []store.Object) ([]ledger.Status, error) {
	statuses, err := r.lookup(ctx, t, objects)
	if err != nil || len(objects) == 0 || t.knowsSource.Load() {
		return statuses, err
	}
	if !slices.ContainsFunc(statuses, func(s ledger.Status) bool { return s.State != "" }) {
		others, err := r.otherSources(ctx, t, objects[0])
		if len(others) > 0 && !r.compared.Load() {
			err = r.checkMoved(ctx)
			r.compared.Store(err == nil)
		}
		if err != nil {
			return nil, err
		}
		if t.followedLink.Load() {
			if statuses, err = r.lookup(ctx, t, objects); err != nil {
				return nil, err
			}
		}
	}
	t.knowsSource.Store(true)
	return statuses, nil
}

// A newcomer is a selected file whose target has had files only from other sources.
type newcomer struct {
	store.Object
	part *part
	// lot orders them at random, but the same in every run.
	lot uint64
}

// newcomers returns the files that would be doubled if the source had moved, by target and path.
func (r *Run) newcomers(ctx context.Context) (map[*target]map[string]newcomer, error) {
	found := map[*target]map[string]newcomer{}
	for _, p := range r.parts {
		if p.NewSource || p.MarkDelivered || p.replaces() {
			continue
		}
		listed := 0
		for objects := range inBatches(r.files(ctx, p, p.whole, discover.Options{Stats: &r.listing}), func(error) {}) { // discovery reports those
			listed += len(objects)
			shares, err := r.route(ctx, p, slices.DeleteFunc(objects, func(o store.Object) bool { return o.Size == 0 || p.isMarker(o.Key) }), nil)
			if err != nil {
				return nil, err
			}
			for _, s := range shares {
				if found[s.target] == nil {
					found[s.target] = map[string]newcomer{}
				}
				for _, o := range s.objects {
					found[s.target][r.source.Below(o.Key)] = newcomer{o, p, xxh3.HashString(o.Key)}
				}
			}
			if listed >= movedListed {
				break
			}
		}
	}
	for t, files := range found {
		var roots []string
		for _, f := range files { // any one shows the source
			var err error
			if roots, err = r.otherSources(ctx, t, f.Object); err != nil {
				return nil, err
			}
			break
		}
		if len(roots) == 0 {
			delete(found, t)
		}
	}
	return found, context.Cause(ctx)
}

// A namesake is a newcomer with the path and size of a file from another source.
type namesake struct {
	newcomer
	target *target
	entry  ledger.Entry
}

// sameTime allows for a store that keeps only whole seconds.
func (n namesake) sameTime() bool {
	a, b := n.entry.ModTime, n.ModTime
	return a.UnixMicro() == b.UnixMicro() || a.Unix() == b.Unix() && (a.Nanosecond() == 0 || b.Nanosecond() == 0)
}

// A formerSource is another source, as far as the ledgers know it.
type formerSource struct {
	files     int
	namesakes []namesake
}

// trim keeps the namesakes that are most worth a read.
func (s *formerSource) trim() {
	priority := func(n namesake) uint64 {
		if n.sameTime() {
			return n.lot >> 1
		}
		return n.lot>>1 | 1<<63
	}
	slices.SortFunc(s.namesakes, func(a, b namesake) int { return cmp.Compare(priority(a), priority(b)) })
	s.namesakes = slices.CompactFunc(s.namesakes, func(a, b namesake) bool { return a.Key == b.Key && a.target == b.target })
	s.namesakes = slices.Clone(s.namesakes[:min(len(s.namesakes), movedCompared)])
}

// findNamesakes adds what one target's ledger knows to the sources, which are by root.
func (r *Run) findNamesakes(ctx context.Context, t *target, files map[string]newcomer, sources map[string]*formerSource) error {
	offer := func(root string, e ledger.Entry) {
		if withoutRows := t.table != "" && e.Hash != "" && e.Rows == 0; e.Size == 0 || withoutRows || !e.Holds() && !e.State.Received() {
			return // nothing of it can be doubled
		}
		if sources[root] == nil {
			sources[root] = &formerSource{}
		}
		s := sources[root]
		s.files++
		if f, ok := files[e.ID[len(root):]]; ok && f.Size == e.Size && !r.isOtherPartition(f.part, root) {
			if s.namesakes = append(s.namesakes, namesake{f, t, e}); len(s.namesakes) == 2*movedCompared {
				s.trim()
			}
		}
	}
	counts, err := t.scanRoots(ctx, offer)
	if err != nil {
		return err
	}
	// The rest of a large source was jumped, so some files are sought there by name.
	paths := slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Compare(files[a].lot, files[b].lot) })
	ids := make([]string, min(len(paths), batchSize))
	for root, count := range counts {
		if count < rootRun {
			continue
		}
		for i := range ids {
			ids[i] = root + paths[i]
		}
		entries, err := t.get(ctx, ids)
		if err != nil {
			return err
		}
		for _, e := range entries {
			offer(root, e)
		}
	}
	return nil
}

// isOtherPartition reports whether this source and a root differ in key=value
// folders that become columns, so that equal bytes are not equal rows.
func (r *Run) isOtherPartition(p *part, root string) bool {
	_, values, ok := strings.Cut(r.source.folder(), "=")
	return ok && p.hasPathColumns() && !strings.HasSuffix(root, "="+values)
}

// checkMoved fails if the selection has the path and bytes of enough files from one other source.
func (r *Run) checkMoved(ctx context.Context) error {
	byTarget, err := r.newcomers(ctx)
	if err != nil {
		return err
	}
	selected, sources := 0, map[string]*formerSource{}
	for t, files := range byTarget {
		selected += len(files)
		if err := r.findNamesakes(ctx, t, files, sources); err != nil {
			return err
		}
	}
	hashes := map[string]string{}
	for _, root := range slices.Sorted(maps.Keys(sources)) {
		s := sources[root]
		s.trim()
		// Two senders may share a few files by chance, but not their times, nor most of either's.
		lacking := min(min(selected, s.files)/2+1, movedEnough)
		for i, n := range s.namesakes {
			if !n.sameTime() && len(s.namesakes)-i < lacking {
				break
			}
			equal, err := r.wasDelivered(ctx, n, hashes)
			if err != nil && !dest.MovedOn(err) {
				return fmt.Errorf("compare this new source with %s: %w", root, err)
			}
			// A lone copy of a file is just what skipDuplicates is there to leave out.
			lone := n.part.SkipDuplicates && len(s.namesakes) == 1
			if equal && !lone {
				if lacking--; lacking == 0 || n.sameTime() {
					return r.movedFrom(root, n.Object)
				}
			}
		}
	}
	return nil
}

// wasDelivered reports whether a file has the bytes of its namesake. No hash is
// known of a file that was only marked, or that one server copied by itself.
// hashes has those of the files read so far, by key.
func (r *Run) wasDelivered(ctx context.Context, s namesake, hashes map[string]string) (_ bool, err error) {
	switch {
	case s.entry.Hash != "":
		if hashes[s.Key] == "" {
			hashes[s.Key], err = store.HashOf(ctx, r.source.Store, s.Object)
		}
		return err == nil && hashes[s.Key] == s.entry.Hash, err
	case s.entry.Version == s.Version() || s.entry.ModTime.Unix() == s.ModTime.Unix():
		return true, nil
	case s.target.table != "" || s.entry.Copy == "":
		return false, nil
	}
	place := s.target.place
	copied, err := place.Store.Stat(ctx, place.Path+s.entry.Copy)
	if err != nil {
		return false, nil //nolint:nilerr // a consumer has taken it, or we may only write there
	}
	return sameContent(ctx, r.source.Store, s.Object, place.Store, copied)
}

func (r *Run) movedFrom(root string, example store.Object) error {
	arguments := []string{connect.Redact(r.transfer.Destination.URL), root, r.source.url}
	for i, argument := range arguments {
		arguments[i] = shell.Word(argument)
	}
	return remedy.Errorf("%w, so its files were not delivered: %q has the path and bytes of a file that came from %s. "+
		"If that is the same source, use %v. If this is another, use %v", ErrSourceMoved, r.source.Below(example.Key), root,
		remedy.Remedy{Command: "relocate", Value: strings.Join(arguments, " ")}, remedy.Option("newSource"))
}

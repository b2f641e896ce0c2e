package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/shell"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// A file is known by its URL, so the same files under another would all be
// delivered again. A destination's first run from a source therefore looks for
// them among what other sources have brought.

const (
	// movedSample files are compared, out of the first movedListed. That many put a
	// clear majority beyond doubt, and may each have to be read whole.
	movedSample, movedListed = 63, 100_000
	// rootRun is how many entries of one source are read before the rest are jumped.
	rootRun = 2000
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
	roots, err := t.roots(ctx)
	if err != nil {
		return nil, err
	}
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

func (t *target) hasEntries(ctx context.Context, prefix string) (bool, error) {
	for _, err := range t.Entries(ctx, ledger.Query{Prefix: prefix}) {
		return err == nil, err
	}
	return false, nil
}

// roots returns the distinct roots of a ledger's entries, without reading all of a large one.
func (t *target) roots(ctx context.Context) ([]string, error) {
	counts := map[string]int{}
	for query, more := (ledger.Query{}), true; more; {
		more = false
		for entry, err := range t.Entries(ctx, query) {
			if err != nil {
				return nil, fmt.Errorf("read the ledger: %w", err)
			}
			root, ok := strings.CutSuffix(entry.ID, entry.Path)
			if !ok || !strings.HasSuffix(root, "/") {
				continue
			}
			if counts[root]++; counts[root] == rootRun {
				query.After, more = root[:len(root)-1]+"0", true // the byte after the slash
				break
			}
		}
	}
	return slices.Sorted(maps.Keys(counts)), nil
}

// A sampled file is one of a random few of the selection.
type sampled struct {
	store.Object
	part *part
	lot  uint64
	// target and entry say where another source may have brought it.
	target *target
	entry  ledger.Entry
}

// sample draws from the files that would be doubled if the source had moved.
func (r *Run) sample(ctx context.Context) ([]sampled, error) {
	var drawn []sampled
	trim := func() {
		slices.SortFunc(drawn, func(a, b sampled) int { return cmp.Compare(a.lot, b.lot) })
		drawn = slices.CompactFunc(drawn, func(a, b sampled) bool { return a.Key == b.Key })
		drawn = drawn[:min(len(drawn), movedSample)]
	}
	for _, p := range r.parts {
		if p.NewSource || p.MarkDelivered || p.replaces() {
			continue
		}
		listed := 0
		for o, err := range r.files(ctx, p, p.whole, discover.Options{Stats: &r.listing}) {
			if err != nil || p.isMarker(o.Key) { // discovery reports the error
				continue
			}
			if drawn = append(drawn, sampled{Object: o, part: p, lot: xxh3.HashString(o.Key)}); len(drawn) == batchSize {
				trim()
			}
			if listed++; listed == movedListed {
				break
			}
		}
	}
	trim()
	return drawn, context.Cause(ctx)
}

// checkMoved fails if most of the selection has the path and bytes of files that
// one other source has brought. Only the tables that could be harmed count.
func (r *Run) checkMoved(ctx context.Context) error {
	drawn, err := r.sample(ctx)
	if err != nil {
		return err
	}
	byTarget := map[*target][]sampled{}
	for _, s := range drawn {
		if s.target, err = r.targetFor(ctx, s.part, s.Key); err == nil {
			byTarget[s.target] = append(byTarget[s.target], s)
		} else if !errors.As(err, new(misnamedError)) {
			return err
		}
	}
	compared, namesakes := 0, map[string][]sampled{}
	for t, files := range byTarget {
		roots, err := r.otherSources(ctx, t, files[0].Object)
		if err != nil {
			return err
		}
		if len(roots) > 0 {
			compared += len(files)
		}
		for _, root := range roots {
			found, err := r.namesakes(ctx, t, root, files)
			if err != nil {
				return err
			}
			namesakes[root] = append(namesakes[root], found...)
		}
	}
	enough := max(compared/2+1, 2) // a lone match proves nothing
	for _, root := range slices.Sorted(maps.Keys(namesakes)) {
		same := 0
		for i, s := range namesakes[root] {
			if same+len(namesakes[root])-i < enough {
				break
			}
			equal, err := r.wasDelivered(ctx, s)
			if err != nil && !errors.Is(err, store.ErrChanged) && !errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("compare this new source with %s: %w", root, err)
			}
			if equal {
				if same++; same == enough {
					return r.movedFrom(root, s)
				}
			}
		}
	}
	return nil
}

// namesakes returns those files of whose path and size a target has one from this root.
func (r *Run) namesakes(ctx context.Context, t *target, root string, files []sampled) (found []sampled, err error) {
	ids := make([]string, len(files))
	for i, s := range files {
		ids[i] = root + r.source.Below(s.Key)
	}
	entries, err := t.Get(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	for i, s := range files {
		if s.entry = entries[ids[i]]; s.entry.Size == s.Size && (s.entry.Holds() || s.entry.State.Received()) {
			found = append(found, s)
		}
	}
	return found, nil
}

// wasDelivered reports whether a file has the bytes of its namesake. No hash is
// known of a file that was only marked, or that one server copied by itself.
func (r *Run) wasDelivered(ctx context.Context, s sampled) (bool, error) {
	switch {
	case s.entry.Hash != "":
		hash, err := store.HashOf(ctx, r.source.Store, s.Object)
		return hash == s.entry.Hash, err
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

func (r *Run) movedFrom(root string, example sampled) error {
	arguments := []string{connect.Redact(r.transfer.Destination.URL), root, r.source.url}
	for i, argument := range arguments {
		arguments[i] = shell.Word(argument)
	}
	return remedy.Errorf("%w, so its files were not delivered: most of them, such as %q, have the path and bytes of files that came from %s. "+
		"If they are those files, use %v. If they are others, use %v", ErrSourceMoved, r.source.Below(example.Key), root,
		remedy.Remedy{Command: "relocate", Value: strings.Join(arguments, " ")}, remedy.Option("newSource"))
}

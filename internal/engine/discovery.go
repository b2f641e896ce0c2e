package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

const (
	// batchesAhead is how far a listing may run ahead of the ledger.
	batchesAhead = 16
	// batchesRouted are divided among a template's tables together, so that each ledger is asked about many.
	batchesRouted = 8
	// statsAtOnce is how many files are looked up in the source at the same time.
	statsAtOnce = 64
)

// Discover lists the selection from a cursor on, and yields the files that are
// due. A batch may be empty, so that its cursor can be saved. What could not be
// listed goes into the summary; an error ends the run.
func (r *Run) Discover(ctx context.Context, from Cursor) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		r.discovering.Store(true)
		defer r.discovering.Store(false)
		if err := r.begin(ctx, from); err != nil {
			yield(Batch{}, err)
			return
		}
		for ; from.Entity < len(r.parts); from = (Cursor{Entity: from.Entity + 1}) {
			if !r.discoverPart(ctx, from, yield) {
				return
			}
		}
	}
}

// begin does what must come before the first file of a pass is looked at.
func (r *Run) begin(ctx context.Context, from Cursor) (err error) {
	if r.latest = from.Latest; from.Entity > 0 || len(from.After) > 0 {
		return nil
	}
	if r.latest == nil && r.transfer.anyEntity(func(e Entity) bool { return e.Latest }) {
		if r.latest, err = r.findLatest(ctx, &r.listing); err != nil {
			return err
		}
	}
	if err := r.checkLimits(ctx); err != nil || r.opts.DryRun {
		return err
	}
	if err := r.archiveReplaced(ctx, nil); err != nil {
		return fmt.Errorf("archive: %w", err)
	}
	return nil
}

func (r *Run) discoverPart(ctx context.Context, from Cursor, yield func(Batch, error) bool) bool {
	p := r.parts[from.Entity]
	emit := func(batch Batch, listed []store.Object, err error) bool {
		batch.Next = Cursor{Entity: from.Entity, After: []byte(listed[len(listed)-1].Key), Latest: r.latest}
		return yield(batch, err) && err == nil
	}
	for ready := range r.listAhead(ctx, p, string(from.After)) {
		if p.template != nil {
			for some := range slices.Chunk(ready, batchesRouted) {
				objects := slices.Concat(some...)
				if batch, err := r.due(ctx, from.Entity, objects); !emit(batch, objects, err) {
					return false
				}
			}
			continue
		}
		statuses, err := r.statuses(ctx, p.target, slices.Concat(ready...))
		for _, objects := range ready {
			batch := Batch{Entity: from.Entity, Listed: time.Now()}
			if err == nil {
				batch.Objects, err = r.dueAmong(ctx, from.Entity, targetFiles{p.target, objects}, statuses[:len(objects)])
				statuses = statuses[len(objects):]
			}
			if !emit(batch, objects, err) {
				return false
			}
		}
	}
	if ctx.Err() == nil && p.polled == p.whole {
		return true
	}
	batch, err := r.olderFailures(ctx, from.Entity)
	batch.Next = Cursor{Entity: from.Entity + 1, Latest: r.latest}
	return yield(batch, err) && err == nil
}

// listAhead goes on listing while its caller is busy, and then yields all the
// batches that are ready. A ledger that is slow to ask is so asked less often.
func (r *Run) listAhead(ctx context.Context, p *part, after string) iter.Seq[[][]store.Object] {
	return func(yield func([][]store.Object) bool) {
		ctx, cancel := context.WithCancel(ctx)
		listed := make(chan []store.Object, batchesAhead)
		go func() {
			defer close(listed)
			listing := r.files(ctx, p, p.polled, r.withHints(ctx, p, discover.Options{StartAfter: after, Stats: &r.listing}))
			for objects := range inBatches(listing, r.listingErrors(ctx, p)) {
				if listed <- objects; ctx.Err() != nil {
					return
				}
			}
		}()
		defer func() {
			for cancel(); <-listed != nil; {
			}
		}()
		for first := range listed {
			ready := [][]store.Object{first}
			for range len(listed) {
				ready = append(ready, <-listed)
			}
			if !yield(ready) {
				return
			}
		}
	}
}

// listingErrors returns a function that records a part's listing errors, apart
// from those that only echo the end of ctx.
func (r *Run) listingErrors(ctx context.Context, p *part) func(error) {
	return func(err error) {
		if ctx.Err() == nil {
			r.failListing(p, err)
		}
	}
}

// olderFailures returns failed files that a narrowed poll has not listed, since
// every run tries a failed file again. Beyond one batch, they wait for the sweep.
func (r *Run) olderFailures(ctx context.Context, entity int) (Batch, error) {
	if ctx.Err() != nil {
		return Batch{}, context.Cause(ctx)
	}
	p, root := r.parts[entity], r.source.Store.ID("")
	targets := []*target{p.target}
	if p.template != nil {
		history, err := r.historyOf(ctx, p)
		if err != nil {
			return Batch{}, err
		}
		defer history.Close()
		targets = history.targets
	}
	var keys []string
	for _, t := range targets {
		for entry, err := range t.Entries(ctx, ledger.Query{Prefix: root + r.source.path, State: ledger.Failed}) {
			if err != nil {
				return Batch{}, err
			}
			if len(keys) == batchSize {
				break
			}
			if key := strings.TrimPrefix(entry.ID, root); p.whole.Select(key, entry.ModTime) && !p.polled.Select(key, entry.ModTime) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	objects, err := r.stat(ctx, keys)
	if err != nil {
		return Batch{}, err
	}
	return r.due(ctx, entity, slices.DeleteFunc(objects, func(o store.Object) bool {
		return !p.whole.Select(o.Key, o.ModTime) || p.polled.Select(o.Key, o.ModTime)
	}))
}

// Check is Discover for keys that are already known, as from events. A key is
// only a hint: the globs, the store and the ledger decide whether it is due.
// The key of a marker file stands for the files of its folder.
func (r *Run) Check(ctx context.Context, keys []string) ([]Batch, error) {
	if r.transfer.NeedsListing() {
		return nil, errors.New("mode replace and latest need the whole selection, so they cannot take files by name")
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	var batches []Batch
	for entity, p := range r.parts {
		objects, err := r.stat(ctx, slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			return !p.whole.Match(key) || strings.HasSuffix(key, "/") || store.InJournal(key)
		}))
		if err != nil {
			return nil, err
		}
		if objects, err = r.withMarkedFolders(ctx, p, keys, objects); err != nil {
			return nil, err
		}
		objects = slices.DeleteFunc(objects, func(o store.Object) bool { return !p.whole.Select(o.Key, o.ModTime) })
		for some := range slices.Chunk(objects, batchSize) {
			batch, err := r.due(ctx, entity, some)
			if err != nil {
				return nil, err
			}
			if len(batch.Objects) > 0 {
				batches = append(batches, batch)
			}
		}
	}
	return batches, nil
}

// stat returns the current versions of those keys that exist, in the same order.
func (r *Run) stat(ctx context.Context, keys []string) ([]store.Object, error) {
	objects := make([]store.Object, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(statsAtOnce)
	for i, key := range keys {
		group.Go(func() error {
			object, err := r.source.Store.Stat(ctx, key)
			if err == nil {
				objects[i] = object
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(objects, func(o store.Object) bool { return o.Key == "" }), err
}

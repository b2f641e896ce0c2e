package engine

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

const (
	// batchesAhead is how far a listing may run ahead of the ledger.
	batchesAhead = 64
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
		if from.Entity == 0 && len(from.After) == 0 {
			if err := r.checkLimits(ctx); err != nil {
				yield(Batch{}, err)
				return
			}
		}
		for ; from.Entity < len(r.parts); from = (Cursor{Entity: from.Entity + 1}) {
			if !r.discoverPart(ctx, from, yield) {
				return
			}
		}
	}
}

func (r *Run) discoverPart(ctx context.Context, from Cursor, yield func(Batch, error) bool) bool {
	p := r.parts[from.Entity]
	for ready := range r.listAhead(ctx, p, string(from.After)) {
		objects := slices.Concat(ready...)
		statuses, err := r.lookup(ctx, p.target, objects)
		for _, objects := range ready {
			var batch Batch
			if err == nil {
				next := Cursor{Entity: from.Entity, After: []byte(objects[len(objects)-1].Key)}
				batch, err = r.dueAmong(ctx, from.Entity, objects, statuses[:len(objects)])
				batch.Next, statuses = next, statuses[len(objects):]
			}
			if !yield(batch, err) || err != nil {
				return false
			}
		}
	}
	if ctx.Err() == nil && p.polled == p.whole {
		return true
	}
	batch, err := r.olderFailures(ctx, from.Entity)
	batch.Next = Cursor{Entity: from.Entity + 1}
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
			listing := discover.Files(ctx, r.source.Store, p.polled, discover.Options{StartAfter: after, Stats: &r.listing})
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
	var keys []string
	for entry, err := range p.target.Entries(ctx, ledger.Query{Prefix: root + r.source.path, State: ledger.Failed}) {
		if err != nil {
			return Batch{}, err
		}
		if key := strings.TrimPrefix(entry.ID, root); p.whole.Select(key, entry.ModTime) && !p.polled.Select(key, entry.ModTime) {
			if keys = append(keys, key); len(keys) == batchSize {
				break
			}
		}
	}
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
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	var batches []Batch
	for entity, p := range r.parts {
		objects, err := r.stat(ctx, slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			return !p.whole.Match(key) || strings.HasSuffix(key, "/")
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

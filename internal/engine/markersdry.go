package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/internal/dest/files"
	"example.com/sluice/store"
)

// dryMarkers is what a dry run knows of the markers that come last. A real run has that from its ledger.
type dryMarkers struct {
	mu   sync.Mutex
	held map[string]heldMarker // by key
	// open has the source folders with a file in or beneath them that would not be delivered.
	open map[string]bool
}

// hold takes the markers out of an entity's pending files. The first entity that selects one takes it.
func (d *dryMarkers) hold(entity int, p *part, pending []store.Object) []store.Object {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held == nil {
		d.held = map[string]heldMarker{}
	}
	return slices.DeleteFunc(pending, func(o store.Object) bool {
		if earlier, ok := d.held[o.Key]; p.comesLast(o.Key) && (!ok || entity < earlier.entity) {
			d.held[o.Key] = heldMarker{o, entity}
		}
		return p.comesLast(o.Key)
	})
}

func (d *dryMarkers) holds(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, ok := d.held[key]
	return ok
}

// keepOpenInDryRun notes that a file would wait or fail, and so hold back the markers above it.
func (r *Run) keepOpenInDryRun(key string) {
	if !r.opts.DryRun || r.transfer.Destination.TakesRows() {
		return
	}
	d := &r.dryMarkers
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == nil {
		d.open = map[string]bool{}
	}
	addFoldersAbove(d.open, key)
}

// releaseDryMarkers is a dry run's [marking.copyHeld]. All of its other files must have had their turn.
func (r *Run) releaseDryMarkers(ctx context.Context) error {
	held := slices.Collect(maps.Values(r.dryMarkers.held))
	for _, level := range files.DeepestFirst(held, func(h heldMarker) string { return h.Key }) {
		batches := make([]Batch, len(r.parts))
		for _, h := range level {
			if t := r.parts[h.entity].target; r.dryMarkers.open[folderOf(h.Key)] {
				r.count(t, Tally{Selected: 1, Waiting: 1})
			} else {
				r.count(t, Tally{Selected: 1, Due: 1, DueBytes: h.Size})
				batches[h.entity] = Batch{Entity: h.entity, Listed: time.Now(), Objects: append(batches[h.entity].Objects, h.Object)}
			}
		}
		for _, batch := range batches {
			slices.SortFunc(batch.Objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
		}
		if err := r.Deliver(ctx, slices.Values(batches)); err != nil {
			return err
		}
	}
	return nil
}

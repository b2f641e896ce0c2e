package engine

import (
	"context"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// Without date tokens, the latest file is the one that was modified last. Touching or
// sending again an old one would make it that, which a date in its name gives away.

// cutDate returns what precedes the first date in a key, such as 20260131 or
// 2026-01-31, and that date. It is zero if there is none.
func cutDate(key string) (before string, date time.Time) {
	for i := range len(key) {
		if i > 0 && key[i-1]-'0' <= 9 || !strings.HasPrefix(key[i:], "20") {
			continue
		}
		for _, layout := range []string{"20060102", "2006-01-02", "2006_01_02", "2006.01.02", "2006/01/02"} {
			if date, err := time.Parse(layout, key[i:min(i+len(layout), len(key))]); err == nil {
				return key[:i], date
			}
		}
	}
	return "", time.Time{}
}

// checkNameDate fails if the newest file of a series is yet to be delivered, and
// another whose name begins alike has a later date there.
func (r *Run) checkNameDate(ctx context.Context, series string, c contender, stats *discover.Stats) error {
	p := c.part
	prefix, date := cutDate(c.key)
	if date.IsZero() || p.OrderBy != "" || p.whole.HasDates() {
		return nil
	}
	isLater := func(o store.Object) bool {
		before, other := cutDate(o.Key)
		return before == prefix && other.After(date) && p.selects(o) && r.seriesOf(p, o.Key) == series
	}
	if c.target != nil {
		objects, err := r.stat(ctx, []string{c.key})
		if err != nil || len(objects) == 0 {
			return err
		}
		if statuses, err := r.lookup(ctx, c.target, objects); err != nil || !statuses[0].Due(objects[0].Version()) {
			return err
		}
	}
	later, err := r.findInSource(ctx, c, prefix, isLater, stats)
	if later == "" && err == nil && c.target != nil {
		later, err = r.findDelivered(ctx, c, prefix, isLater)
	}
	if later == "" || err != nil {
		return err
	}
	return remedy.Errorf("%s was modified last, but %s has a later date in its name, so nothing was done; pass %v to go by the names, or %v to go by the times",
		r.source.Store.URL(c.key), r.source.Store.URL(later), remedy.Set("orderBy", load.ByName), remedy.Set("orderBy", load.ByModified))
}

// findInSource returns a key after the contender's that has the prefix, is wanted and is not set aside, or "".
func (r *Run) findInSource(ctx context.Context, c contender, prefix string, wanted func(store.Object) bool, stats *discover.Stats) (string, error) {
	for o, err := range discover.Files(ctx, r.source.Store, c.part.whole, discover.Options{StartAfter: c.key, Stats: stats, MaxRequests: r.opts.maxRequests}) {
		if err != nil || !strings.HasPrefix(o.Key, prefix) {
			return "", err
		}
		if !wanted(o) {
			continue
		}
		if c.target == nil {
			return o.Key, nil
		}
		if statuses, err := r.lookup(ctx, c.target, []store.Object{o}); err != nil || !statuses[0].State.SetAside() || statuses[0].Due(o.Version()) {
			return o.Key, err
		}
	}
	return "", nil
}

// findDelivered is findInSource for the files that the contender's target holds.
func (r *Run) findDelivered(ctx context.Context, c contender, prefix string, wanted func(store.Object) bool) (string, error) {
	root := r.idsIn(c.target, []store.Object{{}})[0]
	for e, err := range c.target.entries(ctx, ledger.Query{Prefix: root + prefix, After: root + c.key}) {
		if err != nil {
			return "", err
		}
		if key := strings.TrimPrefix(e.ID, root); e.Held != "" && !e.State.SetAside() && wanted(store.Object{Key: key, ModTime: e.ModTime}) {
			return key, nil
		}
	}
	return "", nil
}

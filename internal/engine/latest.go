package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

const day = 24 * time.Hour

// lookbacks are the ever longer stretches in which the newest period is sought,
// before the whole window is. Each costs a request or so if it is empty.
var lookbacks = [...]time.Duration{2 * day, 10 * day, 70 * day, 800 * day}

// A Rank says how new a file is. All the files of one period have the same.
type Rank struct {
	// Start and End are those of the period. Without date tokens, End is the
	// modification time, unless files are ordered by name.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Key is set only without date tokens. It is bytes because keys need not be UTF-8.
	Key []byte `json:"key,omitempty"`
	// Empty says that no file of this rank has a byte. It plays no part in the order.
	Empty bool `json:"empty,omitempty"`
}

func (a Rank) compare(b Rank) int {
	return cmp.Or(a.End.Compare(b.End), a.Start.Compare(b.Start), bytes.Compare(a.Key, b.Key))
}

func (p *part) rank(key string, modified time.Time) Rank {
	if p.whole.HasDates() {
		period, _ := p.whole.Date(key)
		return Rank{Start: period.Start, End: period.End}
	}
	if p.OrderBy == load.ByName {
		return Rank{Key: []byte(key)}
	}
	return Rank{End: modified, Key: []byte(key)}
}

// seriesOf names the files among which a key may be the latest: those of one
// table, or of one entity that copies.
func (r *Run) seriesOf(p *part, key string) string {
	switch {
	case p.template != nil:
		_, kind, _ := r.tableOf(p, key)
		return p.Table + " " + kind
	case p.Table == "":
		return fmt.Sprint(slices.Index(r.parts, p))
	}
	return p.Table
}

// isLatest reports whether a file is among those that findLatest has chosen.
func (r *Run) isLatest(p *part, o store.Object) bool {
	latest, ok := r.latest[r.seriesOf(p, o.Key)]
	if !ok || latest.Key != nil {
		return ok && string(latest.Key) == o.Key // even if it has changed since
	}
	return p.rank(o.Key, o.ModTime).compare(latest) == 0
}

// findLatest returns the rank of the newest files of each series that has any to deliver.
func (r *Run) findLatest(ctx context.Context, stats *discover.Stats) (map[string]Rank, error) {
	newest := map[string]contender{}
	for _, p := range r.parts {
		if !p.Latest {
			continue
		}
		for selection, err := range p.fromNewest(r.opts.Now) {
			var found bool
			if err == nil {
				found, err = r.searchLatest(ctx, p, selection, newest, stats)
			}
			if err != nil {
				return nil, fmt.Errorf("find the latest files: %w", err)
			}
			if found {
				break
			}
		}
	}
	ranks := map[string]Rank{}
	for series, c := range newest {
		outdated, err := r.isOutdated(ctx, series, c)
		if err == nil && !outdated {
			ranks[series], err = c.Rank, cmp.Or(r.checkNotMisdated(c), r.checkNameDate(ctx, series, c, stats))
		}
		if err != nil {
			return nil, err
		}
	}
	return ranks, nil
}

// maxDaysAhead is how early a file may come, as next quarter's prices do. A longer period may come one period early.
const maxDaysAhead = 100

// checkNotMisdated refuses a date so far ahead that every real file until then would count as older.
func (r *Run) checkNotMisdated(c contender) error {
	if c.Start.Sub(r.opts.Now) <= max(maxDaysAhead*day, c.End.Sub(c.Start)) || !c.part.options.Window.Before.IsZero() {
		return nil
	}
	return remedy.Errorf("%s is dated %s, and would stay the latest until then, so nothing was done; rename it, or set %v to say how far ahead a date may be",
		r.source.Store.URL(c.key), c.Start.Format(time.DateOnly), remedy.Option("modifiedBefore"))
}

// A contender is the newest file of a series so far.
type contender struct {
	Rank
	key    string
	part   *part
	target *target // nil if there is no ledger to ask
}

// fromNewest yields ever more of a selection, from its end back. A template needs
// all of it, since any kind of file may have stopped coming long ago.
func (p *part) fromNewest(now time.Time) iter.Seq2[*pattern.Pattern, error] {
	return func(yield func(*pattern.Pattern, error) bool) {
		if end := p.options.Window.Before; !end.IsZero() && end.Before(now) {
			now = end
		}
		for _, back := range lookbacks {
			if start := now.Add(-back); p.whole.HasDates() && p.template == nil && start.After(p.options.Window.After) && !yield(p.since(start)) {
				return
			}
		}
		yield(p.whole, nil)
	}
}

// searchLatest lists a selection, and reports whether it has a file that is not set aside.
func (r *Run) searchLatest(ctx context.Context, p *part, selection *pattern.Pattern, newest map[string]contender, stats *discover.Stats) (found bool, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	followed := map[*target]bool{}
	beats := func(o store.Object) (string, Rank, bool) {
		series, rank := r.seriesOf(p, o.Key), p.rank(o.Key, o.ModTime)
		best, ok := newest[series]
		order := rank.compare(best.Rank)
		rank.Empty = o.Size == 0
		return series, rank, !ok || order > 0 || order == 0 && best.Empty && !rank.Empty
	}
	offer := func(t *target, o store.Object) {
		if series, rank, better := beats(o); better {
			newest[series] = contender{rank, o.Key, p, t}
		}
		found = true
	}
	for objects := range inBatches(discover.Files(ctx, r.source.Store, selection, discover.Options{Unsorted: true, Stats: stats, MaxRequests: r.opts.maxRequests}), fail) {
		objects = slices.DeleteFunc(objects, func(o store.Object) bool {
			if p.isMarker(o.Key) {
				return true
			}
			_, _, better := beats(o)
			found = found || !better
			return !better
		})
		shares, err := r.route(ctx, p, objects, func(o store.Object, _ error) { offer(nil, o) }) // it fails when its turn comes
		if err != nil {
			return false, err
		}
		for _, s := range shares {
			statuses := make([]ledger.Status, len(s.objects))
			if s.target != nil {
				s.objects = r.withoutLinks(p, s.target, s.objects)
				if len(s.objects) > 0 && !followed[s.target] {
					followed[s.target] = true
					if _, err := r.otherSources(ctx, s.target, s.objects[0]); err != nil { // the ledger may know it by a link
						return false, err
					}
				}
				if statuses, err = r.lookup(ctx, s.target, s.objects); err != nil {
					return false, err
				}
			}
			for i, o := range s.objects {
				if !statuses[i].State.SetAside() || statuses[i].Due(o.Version()) {
					offer(s.target, o)
				}
			}
		}
	}
	return found, context.Cause(ctx)
}

// isOutdated reports whether the destination has had a newer file than the source
// now has, so that a late one cannot take the place of a snapshot that is gone.
func (r *Run) isOutdated(ctx context.Context, series string, c contender) (bool, error) {
	if c.target == nil {
		return false, nil
	}
	root := r.idsIn(c.target, []store.Object{{}})[0]
	for entry, err := range c.target.entries(ctx, ledger.Query{Prefix: root + r.source.path}) {
		if err != nil {
			return false, err
		}
		o := store.Object{Key: strings.TrimPrefix(entry.ID, root), ModTime: entry.ModTime}
		// Setting a later version aside leaves the earlier one delivered, unless the table is replaced.
		if entry.Held == "" || entry.State.SetAside() && c.part.replaces() || o.Key == c.key {
			continue
		}
		for _, p := range r.parts {
			if p.Latest && p.selects(o) && p.rank(o.Key, o.ModTime).compare(c.Rank) > 0 && r.seriesOf(p, o.Key) == series {
				r.count(c.target, Tally{Selected: 1, Outdated: 1})
				r.note(remedy.Sprintf("%s is left out, since the newer %s was delivered; to go back to it, use %v on that one",
					r.source.Store.URL(c.key), r.source.Store.URL(o.Key), remedy.Command("forget")))
				return true, nil
			}
		}
	}
	return false, nil
}

// files lists what a part takes: the selection or, under latest, its newest files.
func (r *Run) files(ctx context.Context, p *part, selection *pattern.Pattern, opts discover.Options) iter.Seq2[store.Object, error] {
	if !p.Latest {
		return discover.Files(ctx, r.source.Store, selection, opts)
	}
	return func(yield func(store.Object, error) bool) {
		opts.KeysOnly = false
		for o, err := range r.nearLatest(ctx, p, opts) {
			if (err != nil || (p.selects(o) || p.comesLast(o.Key)) && r.isLatest(p, o)) && !yield(o, err) {
				return
			}
		}
	}
}

// nearLatest yields a part's latest files, and as few others as it can.
func (r *Run) nearLatest(ctx context.Context, p *part, opts discover.Options) iter.Seq2[store.Object, error] {
	var keys []string
	var start time.Time
	for _, rank := range r.latest {
		if key := string(rank.Key); key > opts.StartAfter {
			keys = append(keys, key)
		} else if !rank.Start.IsZero() && (start.IsZero() || rank.Start.Before(start)) {
			start = rank.Start
		}
	}
	var objects []store.Object
	var err error
	if !p.whole.HasDates() {
		slices.Sort(keys)
		objects, err = r.listKeys(ctx, slices.Compact(keys), opts.Stats)
	} else if !start.IsZero() {
		var recent *pattern.Pattern
		if recent, err = p.since(start); err == nil {
			return discover.Files(ctx, r.source.Store, recent, opts)
		}
	}
	return func(yield func(store.Object, error) bool) {
		if err != nil {
			yield(store.Object{}, err)
			return
		}
		for _, o := range objects {
			if !yield(o, nil) {
				return
			}
		}
	}
}

// Latest lists the newest files of a selection, as a first run with latest would take them.
func (s *Source) Latest(ctx context.Context, sel Selection, orderBy string, stats *discover.Stats) (iter.Seq2[store.Object, error], error) {
	p := &part{Entity: Entity{Selection: sel, Handling: Handling{Latest: true}, Loading: Loading{OrderBy: orderBy}}}
	r := &Run{opened: &opened{source: s, parts: []*part{p}}, opts: Options{Now: time.Now()}}
	err := p.compile(s, nil, r.opts)
	if err == nil {
		err = checkLatest(p.Entity, p.whole)
	}
	if err == nil {
		r.latest, err = r.findLatest(ctx, stats)
	}
	return r.files(ctx, p, p.whole, discover.Options{Stats: stats}), err
}

func checkLatest(e Entity, selection *pattern.Pattern) error {
	switch {
	case !e.Latest:
		return nil
	case e.OrderBy != "" && e.OrderBy != load.ByModified && e.OrderBy != load.ByName:
		return invalid.Fieldf("orderBy", "%q is not one of %s, %s", e.OrderBy, load.ByModified, load.ByName)
	case e.OrderBy != "" && selection.HasDates() && !e.ordersRows():
		return invalid.Fieldf("orderBy", "the date tokens say which files are the latest; leave this out")
	case e.ArchiveTo != "":
		return invalid.Fieldf("archiveTo", "cannot be combined with %v, which would leave the older files in the source for good", remedy.Option("latest"))
	}
	return nil
}

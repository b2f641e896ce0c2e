package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// previewPrefixes is how many of the prefixes to be listed a preview shows.
const previewPrefixes = 40

// A Budget bounds a preview. Its zero fields have defaults.
type Budget struct {
	Time     time.Duration
	Requests int
	// Samples is how many matches, and how many near misses, are kept.
	Samples int
}

func (b Budget) time() time.Duration { return cmp.Or(b.Time, 2*time.Second) }
func (b Budget) requests() int       { return cmp.Or(b.Requests, 200) }
func (b Budget) samples() int        { return cmp.Or(b.Samples, 50) }

// A Preview shows what a selection would pick, without delivering anything.
type Preview struct {
	// Matches are selected files, with those that a run would deliver first.
	Matches []Sample `json:"matches"`
	// Misses are files that the listing came across and did not select.
	Misses       []Sample `json:"nearMisses"`
	Prefixes     []string `json:"prefixes"`
	Selected     int64    `json:"selected"`
	Bytes        int64    `json:"bytes"`
	Pending      int64    `json:"pending" doc:"how many of the selected files the next run would deliver"`
	PendingBytes int64    `json:"pendingBytes"`
	Waiting      int64    `json:"waiting,omitempty" doc:"how many of the selected files wait for a marker"`
	NoLedger     string   `json:"noLedger,omitempty" doc:"why the ledger could not be read; pending then counts delivered files too"`
	Scanned      int64    `json:"keysScanned"`
	Requests     int64    `json:"listRequests"`
	// Cost is the usual price of those requests, in US dollars.
	Cost float64 `json:"cost"`
	// Partial says that the budget ran out, or that part of the listing failed,
	// so the counts are lower bounds.
	Partial bool     `json:"partial"`
	Advice  []string `json:"advice,omitempty"`
}

// A Sample is one file of a preview.
type Sample struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// Reason names the glob or the window that decided.
	Reason     string `json:"reason"`
	NotPending string `json:"notPending,omitempty" doc:"why the next run would not deliver this selected file"`

	key string
}

// Preview lists as much of a selection as the budget allows. It asks no ledger.
func (s *Source) Preview(ctx context.Context, sel Selection, budget Budget) (Preview, error) {
	p, err := s.Compile(sel, time.Now())
	if err != nil {
		return Preview{}, err
	}
	l := s.newListing(p, budget)
	for objects := range l.batches(ctx, s.plainListing(p)) {
		for _, o := range objects {
			l.Selected, l.Bytes = l.Selected+1, l.Bytes+o.Size
			l.matches.offer(o)
		}
	}
	return l.end(ctx)
}

// A boundedListing lists within a budget, and gathers a preview.
type boundedListing struct {
	Preview
	source          *Source
	pattern         *pattern.Pattern
	budget          Budget
	stats           discover.Stats
	matches, misses *sampler
	// missed, if set, says which of the files that the listing does not select are misses.
	missed  func(store.Object) bool
	failure error
}

func (s *Source) newListing(p *pattern.Pattern, budget Budget) *boundedListing {
	l := &boundedListing{source: s, pattern: p, budget: budget, matches: &sampler{limit: budget.samples()}, misses: &sampler{limit: budget.samples()}}
	l.Prefixes, l.Advice = []string{}, p.Advice()
	for _, prefix := range p.Prefixes("", previewPrefixes) {
		l.Prefixes = append(l.Prefixes, s.Store.URL(prefix))
	}
	return l
}

type lister func(context.Context, discover.Options) iter.Seq2[store.Object, error]

func (s *Source) plainListing(p *pattern.Pattern) lister {
	return func(ctx context.Context, opts discover.Options) iter.Seq2[store.Object, error] {
		return discover.Files(ctx, s.Store, p, opts)
	}
}

// batches yields what list finds until the budget runs out.
func (l *boundedListing) batches(ctx context.Context, list lister) iter.Seq[[]store.Object] {
	return func(yield func([]store.Object) bool) {
		ctx, cancel := context.WithTimeout(ctx, l.budget.time())
		defer cancel()
		listing := list(ctx, discover.Options{Unsorted: true, MaxRequests: l.budget.requests(), Stats: &l.stats, Passed: func(o store.Object) {
			if l.missed == nil || l.missed(o) {
				l.misses.offer(o)
			}
		}})
		for objects := range inBatches(listing, func(err error) {
			if l.Partial = true; ctx.Err() == nil && !errors.Is(err, discover.ErrBudget) {
				l.failure = cmp.Or(l.failure, err)
			}
		}) {
			// One local folder can yield a million files without a look at the time.
			if !yield(objects) || len(objects) == batchSize && ctx.Err() != nil {
				l.Partial = true
				return
			}
		}
	}
}

// end returns the preview, or an error if nothing could be listed.
func (l *boundedListing) end(ctx context.Context) (Preview, error) {
	l.Scanned, l.Requests = l.stats.Scanned.Load(), l.stats.Requests.Load()
	if ctx.Err() != nil || l.failure != nil && l.Scanned == 0 {
		return Preview{}, cmp.Or(context.Cause(ctx), l.failure)
	}
	if l.failure != nil {
		l.Advice = append(l.Advice, l.failure.Error())
	}
	l.Cost = l.source.ListingCost(l.Requests)
	l.Matches, l.Misses = l.source.samples(l.pattern, l.matches), l.source.samples(l.pattern, l.misses)
	return l.Preview, nil
}

// ListingCost returns the usual price of some listing requests, in US dollars.
func (s *Source) ListingCost(requests int64) float64 {
	if bucket, ok := s.Store.(store.Bucket); ok {
		return float64(requests) * bucket.Capabilities().ListPrice
	}
	return 0
}

func (s *Source) samples(p *pattern.Pattern, from *sampler) []Sample {
	from.mu.Lock()
	defer from.mu.Unlock()
	samples := make([]Sample, len(from.kept))
	for i, o := range from.kept {
		samples[i] = Sample{
			Path: s.Below(o.Key), Size: o.Size, Modified: o.ModTime, Reason: p.Decide(o.Key, o.ModTime).String(), key: o.Key,
		}
	}
	return samples
}

// A sampler keeps the first few objects in key order, whatever order they come in.
type sampler struct {
	limit int
	mu    sync.Mutex
	kept  []store.Object
}

// offer reports whether the object is kept, so far.
func (s *sampler) offer(o store.Object) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasSuffix(o.Key, "/") || len(s.kept) == s.limit && o.Key > s.kept[s.limit-1].Key {
		return false
	}
	at, seen := slices.BinarySearchFunc(s.kept, o.Key, func(kept store.Object, key string) int { return strings.Compare(kept.Key, key) })
	if !seen {
		o.Key = strings.Clone(o.Key)
		s.kept = slices.Insert(s.kept, at, o)
		s.kept = s.kept[:min(len(s.kept), s.limit)]
	}
	return true
}

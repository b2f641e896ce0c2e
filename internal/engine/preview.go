package engine

import (
	"cmp"
	"context"
	"errors"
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

func (b Budget) samples() int { return cmp.Or(b.Samples, 50) }

// A Preview shows what a selection would pick, without delivering anything.
type Preview struct {
	Matches []Sample `json:"matches"`
	// Misses are files that the listing came across and did not select.
	Misses   []Sample `json:"nearMisses"`
	Prefixes []string `json:"prefixes"`
	Selected int64    `json:"selected"`
	Bytes    int64    `json:"bytes"`
	Scanned  int64    `json:"keysScanned"`
	Requests int64    `json:"listRequests"`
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
	Reason string `json:"reason"`

	key string
}

// Preview lists as much of a selection as the budget allows.
func (s *Source) Preview(ctx context.Context, sel Selection, budget Budget) (Preview, error) {
	p, err := s.Compile(sel, time.Now())
	if err != nil {
		return Preview{}, err
	}
	all := func(store.Object) bool { return true }
	return s.preview(ctx, p, budget, all, all)
}

// preview leaves out the selected files that do not count, and the others that are not missed.
func (s *Source) preview(ctx context.Context, p *pattern.Pattern, budget Budget, counts, missed func(store.Object) bool) (Preview, error) {
	preview := Preview{Prefixes: []string{}, Advice: p.Advice()}
	for _, prefix := range p.Prefixes("", previewPrefixes) {
		preview.Prefixes = append(preview.Prefixes, s.Store.URL(prefix))
	}
	limit := budget.samples()
	matches, misses := &sampler{limit: limit}, &sampler{limit: limit}
	var stats discover.Stats
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(budget.Time, 2*time.Second))
	defer cancel()
	var failure error
	passed := func(o store.Object) {
		if missed(o) {
			misses.offer(o)
		}
	}
	for object, err := range discover.Files(bounded, s.Store, p, discover.Options{
		Unsorted: true, MaxRequests: cmp.Or(budget.Requests, 200), Stats: &stats, Passed: passed,
	}) {
		if err == nil {
			if !counts(object) {
				continue
			}
			preview.Selected++
			preview.Bytes += object.Size
			matches.offer(object)
		} else if preview.Partial = true; bounded.Err() == nil && !errors.Is(err, discover.ErrBudget) {
			failure = cmp.Or(failure, err)
		}
	}
	preview.Scanned, preview.Requests = stats.Scanned.Load(), stats.Requests.Load()
	if ctx.Err() != nil || failure != nil && preview.Scanned == 0 {
		return Preview{}, cmp.Or(context.Cause(ctx), failure)
	}
	if failure != nil {
		preview.Advice = append(preview.Advice, failure.Error())
	}
	preview.Cost = s.ListingCost(preview.Requests)
	preview.Matches, preview.Misses = s.samples(p, matches), s.samples(p, misses)
	return preview, nil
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

func (s *sampler) offer(o store.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasSuffix(o.Key, "/") || len(s.kept) == s.limit && o.Key > s.kept[s.limit-1].Key {
		return
	}
	at, seen := slices.BinarySearchFunc(s.kept, o.Key, func(kept store.Object, key string) int { return strings.Compare(kept.Key, key) })
	if !seen {
		o.Key = strings.Clone(o.Key)
		s.kept = slices.Insert(s.kept, at, o)
		s.kept = s.kept[:min(len(s.kept), s.limit)]
	}
}

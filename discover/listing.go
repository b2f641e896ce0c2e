package discover

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/fault"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// How many requests are in flight at most. A bucket answers in tens of
// milliseconds however many there are; a tree is one disk or one connection.
const (
	bucketWorkers = 128
	treeWorkers   = 32
)

// A listing is what the jobs of one call to [Files] share.
type listing struct {
	store   store.Store
	pattern *pattern.Pattern
	opts    Options
	// whole is what Options.StartAfter leaves of the key space.
	whole span
	out   chan part

	requests atomic.Int64
	spill    spillSpace
	survey   survey
}

func newListing(s store.Store, p *pattern.Pattern, opts Options) *listing {
	if opts.Stats == nil {
		opts.Stats = new(Stats)
	}
	l := &listing{store: s, pattern: p, opts: opts, out: make(chan part, 8)}
	if opts.StartAfter != "" {
		l.whole.from = justAfter(opts.StartAfter)
	}
	return l
}

// run sends the listing to l.out, and reports whether it got to the end.
func (l *listing) run(ctx context.Context) bool {
	defer l.spill.close()
	s := scheduler{unsorted: l.opts.Unsorted, keysOnly: l.opts.KeysOnly, out: l.out, workers: l.workers()}
	switch st := l.store.(type) {
	case store.Bucket:
		return s.run(ctx, newBucketListing(l, st).openingJobs())
	case store.Tree:
		s.workers = min(s.workers, treeWorkers)
		return s.run(ctx, []part{{job: l.newFolderJob(st, "")}})
	}
	return s.run(ctx, []part{{err: errNotListable(l.store)}})
}

func (l *listing) workers() int {
	if l.opts.MaxRequests > 0 {
		// Spend a small budget on the first keys, not on guesses all over the store.
		return min(bucketWorkers, 1+l.opts.MaxRequests/4)
	}
	return bucketWorkers
}

// countRequest is called before each request, which it may forbid.
func (l *listing) countRequest() error {
	if l.opts.MaxRequests > 0 && l.requests.Add(1) > int64(l.opts.MaxRequests) {
		return ErrBudget
	}
	l.opts.Stats.Requests.Add(1)
	return fault.At("discover.request")
}

func (l *listing) errOutOfOrder(key string) error {
	return fmt.Errorf("listing %s: the server does not keep keys in byte order, so files could be missed; add ?seek=false to its URL", l.store.URL(key))
}

// selects reports whether file is to be yielded.
func (l *listing) selects(file store.Object) bool {
	if isMarker(file) || store.InJournal(file.Key) {
		return false
	}
	selected := l.pattern.Select(file.Key, file.ModTime)
	if !selected && l.opts.Passed != nil {
		l.opts.Passed(file)
	}
	return selected
}

// selectFrom returns the selected objects that lie in a span.
func (l *listing) selectFrom(objects []store.Object, within span) []store.Object {
	var files []store.Object
	for i, o := range objects {
		if within.holds(o.Key) && l.selects(o) {
			if i == 8 && len(files) == 8 {
				files = append(make([]store.Object, 0, len(objects)), files...) // it looks as if all will be
			}
			files = append(files, o)
		}
	}
	if len(files) < len(objects)/2 {
		// A few files that wait their turn must not keep a whole page alive.
		few := make([]store.Object, len(files))
		for i, f := range files {
			f.Key, f.ETag = strings.Clone(f.Key), strings.Clone(f.ETag)
			few[i] = f
		}
		return few
	}
	return files
}

// liveIn moves the start of a span up to its first live string, if it has one.
func (l *listing) liveIn(s span) (span, bool) {
	from, ok := l.pattern.Seek(s.from)
	s.from = from
	return s, ok && s.holds(from)
}

// isMarker reports whether o only stands for a folder.
func isMarker(o store.Object) bool { return o.Size == 0 && isFolder(o.Key) }

func compareKeys(a, b store.Object) int { return strings.Compare(a.Key, b.Key) }

package discover

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/spare"
	"example.com/sluice/store"
)

// A bucketListing is what the jobs that list a bucket share.
type bucketListing struct {
	*listing
	bucket   store.Bucket
	pageSize int
	paths    []string
	credit   credit
	thrift   thrift
	flatness flatness
	cuts     []string // from Options.Hints
	harvest  harvest
	ceilings ceilings

	// ignoresStartKey is set once a reply shows that the bucket cannot seek after all.
	ignoresStartKey atomic.Bool
	// begun is set by the first request.
	begun atomic.Bool
}

func newBucketListing(l *listing, bucket store.Bucket) *bucketListing {
	pageSize := cmp.Or(bucket.Capabilities().PageSize, 1000)
	l.survey.pageSize = pageSize
	return &bucketListing{
		listing: l, bucket: bucket, pageSize: pageSize, paths: l.pattern.Paths(), credit: openingCredit, ceilings: ceilings{}, cuts: parseHints(l.opts.Hints),
	}
}

// capabilities asks each time, since a bucket may learn them from its first reply.
func (l *bucketListing) capabilities() store.Capabilities {
	c := l.bucket.Capabilities()
	c.Seek = c.Seek && !c.FolderPrefixes && !l.ignoresStartKey.Load()
	return c
}

// openingJobs gives each source path jobs of its own. No job ever widens its
// prefix, so a policy that allows listing only beneath those paths is enough.
func (l *bucketListing) openingJobs() []part {
	var starts []string
	for _, path := range l.paths {
		if starts = append(starts, path); isBare(path) {
			starts = append(starts, path+"/")
		}
	}
	slices.Sort(starts)
	var parts []part
	for _, start := range starts {
		if !isBare(start) {
			parts = append(parts, part{job: &openingJob{l, start}})
		} else if l.whole.holds(start) {
			parts = append(parts, part{job: &fileJob{l, start}})
		}
	}
	return parts
}

// isBare reports whether a source path may be either a file or a folder.
func isBare(path string) bool { return path != "" && !isFolder(path) }

const (
	// fewBranches is how many of a pattern's branches are listed at once, on the
	// pattern's word alone. More than that wait to see if one page holds them all.
	fewBranches = 8
	// manyBranches is how many suggest a large selection.
	manyBranches = 64
)

// An openingJob sends no request. It works out the first jobs for a source folder.
type openingJob struct {
	*bucketListing
	folder string
}

func (j *openingJob) run(context.Context) plan {
	all := under(j.folder).clip(j.whole)
	spans, limit := []span{all}, 0
	folderPrefixes := j.capabilities().FolderPrefixes
	if live, ok := j.liveIn(all); ok && len(cutsIn(j.cuts, live)) > 0 && !folderPrefixes {
		return j.openByHints(live)
	}
	if few := branches(j.pattern, j.folder, fewBranches); len(few) > 1 && !folderPrefixes {
		spans = nil
		for _, prefix := range j.pattern.Prefixes(j.folder, len(few)) {
			spans = append(spans, under(prefix).clip(all))
		}
	}
	if len(branches(j.pattern, j.folder, maxBranches)) > manyBranches {
		limit = j.pageSize / 10 // this page will hardly be the last, and all else waits for it
	} else if live, ok := j.liveIn(all); ok && len(spans) == 1 && narrowsFurtherDown(j.pattern.Start().Walk(j.cover(live))) {
		limit = j.pageSize / 4 // most of a full page would likely be jumped over
	} else if j.opts.MaxFiles < j.pageSize {
		limit = j.opts.MaxFiles
	}
	return func(int) (parts []part) {
		for _, s := range spans {
			j.credit++ // these are no guesses
			if folderPrefixes {
				parts = j.addPrefix(parts, s)
			} else {
				// A range turns into a prefix if the bucket proves unable to seek.
				parts = j.addRange(parts, rangeJob{span: s, limit: limit})
			}
		}
		return parts
	}
}

func (j *openingJob) openByHints(all span) plan {
	return func(int) []part {
		if j.capabilities().Seek {
			return j.addHinted(nil, all, bucketWorkers)
		}
		// The bucket may learn from a first reply that it can seek.
		return j.addRange(nil, rangeJob{span: all, limit: max(j.pageSize/100, 1), awaitsHints: true})
	}
}

// cover returns the longest prefix that all the live keys of a span share. The span starts at a live string.
func (l *bucketListing) cover(s span) string {
	short, long := 0, len(s.from)
	for short < long {
		middle := (short + long + 1) / 2
		if l.liveBeyond(s.from[:middle], s) {
			long = middle - 1
		} else {
			short = middle
		}
	}
	return s.from[:short]
}

func (l *bucketListing) liveBeyond(prefix string, s span) bool {
	if s.from = beyond(prefix); s.from == "" || s.empty() {
		return false
	}
	_, live := l.liveIn(s)
	return live
}

// forecast says what may follow the first request.
func (l *bucketListing) forecast(first store.ListRequest) spare.Forecast {
	short := first.Limit > 0 // asked for where many pages are expected
	switch {
	case len(l.cuts) > 0 && short:
		return spare.Forecast{Requests: min(l.workers(), len(l.cuts)+1), Likely: true}
	case len(l.cuts) == 0 && l.opts.ConnectAhead:
		return spare.Forecast{Requests: l.workers(), Likely: short}
	}
	return spare.Forecast{}
}

// list sends one request.
func (l *bucketListing) list(ctx context.Context, req store.ListRequest) (store.Page, error) {
	if err := l.countRequest(); err != nil {
		return store.Page{}, err
	}
	if !l.begun.Swap(true) {
		var answered func()
		ctx, answered = spare.Expect(ctx, l.forecast(req))
		defer answered()
	}
	page, err := l.bucket.List(ctx, req)
	if errors.Is(err, store.ErrBadKey) && hasOddFolder(req.Prefix) {
		return store.Page{}, nil // what a server cannot hold, it does not hold
	}
	if path := strings.TrimSuffix(req.Prefix, "/"); errors.Is(err, store.ErrDenied) && isBare(path) && slices.Contains(l.paths, path) {
		// One file was named, by someone who may read it and list nothing.
		if _, statErr := l.bucket.Stat(ctx, path); statErr == nil {
			return store.Page{}, nil
		}
	}
	l.opts.Stats.Scanned.Add(int64(len(page.Objects) + len(page.Folders)))
	return page, err
}

// A fileJob looks for the file that a source path may name.
type fileJob struct {
	*bucketListing
	key string
}

func (j *fileJob) run(ctx context.Context) plan {
	if err := j.countRequest(); err != nil {
		return just(part{err: err})
	}
	file, err := j.bucket.Stat(ctx, j.key)
	found := []store.Object{file}
	if errors.Is(err, store.ErrDenied) {
		// That is also how S3 says "no such file" to those who may not list
		// beside it. Those who may list but not read find it this way.
		var page store.Page
		page, err = j.bucket.List(ctx, store.ListRequest{Prefix: j.key, Folders: true})
		found = page.Objects
	}
	switch {
	case err == nil:
		return just(part{files: j.selectFrom(found, span{j.key, justAfter(j.key)})})
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrBadKey), errors.Is(err, store.ErrDenied):
		return just() // the job for the folder of this name reports a denial
	}
	return just(part{err: err})
}

package discover

import (
	"context"

	"example.com/sluice/store"
)

// A rangeJob reads the next page of a span of keys, in a bucket that can seek.
//
// The spans of all jobs are disjoint and cover every live key that has not been
// listed. A job keeps only the keys of its own span, and hands the rest of that
// span on, whole or in pieces. So a bad cut wastes a request, and loses nothing.
type rangeJob struct {
	*bucketListing
	span

	// byFolder rolls subfolders up, to learn their names.
	byFolder bool
	// limit, if set, asks for a short page.
	limit int
	// hinted says that hints gave the span, and awaitsHints that they will cut it after this page.
	hinted, awaitsHints bool
	// resume, if set, continues an earlier request by its token.
	resume       *store.ListRequest
	resumedAfter string // the last entry of that request's page

	// The rest is what is known for splitting the span.

	marks  marks
	shape  *shape // of a page nearby
	origin string // the key from which the span's bounds were guessed
	pages  int    // read since the last split
	stuck  int    // of those, the latest ones that met no other mark
	waited int    // of those, the ones after which a guess made no cut
	jumped bool   // over dead keys, after the last page
}

// addRange appends a job for the live keys of j's span, if there are any.
func (l *bucketListing) addRange(parts []part, j rangeJob) []part {
	var live bool
	if j.span, live = l.liveIn(j.span); !live {
		return parts
	}
	j.bucketListing = l
	l.credit--
	l.thrift.asked++
	return append(parts, part{job: &j})
}

func (j *rangeJob) request() store.ListRequest {
	if j.resume != nil {
		return *j.resume
	}
	cover := j.cover(j.span)
	req := store.ListRequest{Prefix: requestPrefix(cover), Limit: j.limit}
	// A folder that no request can name has to be listed from above.
	req.Folders = folderOf(req.Prefix) == folderOf(cover) && (j.byFolder || j.flatness.isFlat(j.pattern, req.Prefix))
	if !j.capabilities().Seek {
		return req
	}
	start := startKey(j.from)
	if req.Folders {
		// S3 leaves out a folder that does not itself sort after the start key.
		start = childOf(req.Prefix, max(req.Prefix, startKey(childOf(req.Prefix, j.from))))
	} else if sendable(j.to) == j.to {
		req.EndBefore = j.to
	}
	if start > req.Prefix {
		req.StartAfter = start
	}
	return req
}

func (j *rangeJob) run(ctx context.Context) plan {
	req := j.request()
	page, err := j.list(ctx, req)
	if err != nil {
		return just(part{err: err})
	}
	if j.capabilities().Seek {
		if !isSorted(page) || !startsFrom(page, j.resumedAfter) {
			// Other ranges may have lost keys already, so there is no way to go on.
			return just(part{err: j.errOutOfOrder(req.Prefix)})
		}
		if req.Token == "" && !startsFrom(page, req.StartAfter) {
			j.ignoresStartKey.Store(true)
		}
	}
	if !j.capabilities().Seek {
		fallback := prefixJob{bucketListing: j.bucketListing, span: j.span, req: req}
		if req.StartAfter == "" && req.Token == "" {
			return fallback.take(page)
		}
		return func(int) []part { return j.addPrefix(nil, j.span) }
	}

	read, rest := j.divide(page)
	var subfolders []string
	for _, folder := range page.Folders {
		if _, live := j.liveIn(under(folder).clip(read)); live {
			subfolders = append(subfolders, folder)
		}
	}
	var parts []part
	if len(subfolders) == 0 {
		parts = []part{{files: j.selectFrom(page.Objects, read)}}
	}
	var seen sighting
	if j.opts.Remember != nil {
		seen = j.sight(req, page, read)
	}
	return func(idle int) []part {
		j.count(entriesIn(page, read) - len(subfolders))
		j.survey.add(seen)
		j.noteCeiling(page, read)
		if len(subfolders) > 0 {
			parts = j.enter(subfolders, page.Objects, read, idle)
		}
		if rest == nil {
			return parts
		}
		if j.awaitsHints {
			return j.addHinted(parts, *rest, bucketWorkers)
		}
		return append(parts, j.goOn(*rest, req, page, idle-len(parts)+1)...)
	}
}

// count adds the keys that a page had of its span to the listing's accounts.
func (j *rangeJob) count(keys int) {
	j.credit.earn(keys, j.pageSize)
	j.thrift.answer(float64(keys)/float64(j.pageSize), j.jumped || j.shape.isPruned())
	if j.hinted {
		j.harvest.ranges++
		j.harvest.keys += keys
	}
}

// divide returns the part of the span that a page has shown, and what is left of it, if anything is live there.
func (j *rangeJob) divide(page store.Page) (read span, rest *span) {
	if page.Next == "" {
		return j.span, nil
	}
	reached := justAfter(lastEntry(page))
	if n := len(page.Folders); n > 0 {
		reached = max(reached, beyond(page.Folders[n-1]))
	}
	if left, live := j.liveIn(j.clip(span{from: reached})); live {
		rest = &left
	}
	return j.clip(span{to: reached}), rest
}

// goOn returns the jobs for the rest of the span.
func (j *rangeJob) goOn(rest span, req store.ListRequest, page store.Page, idle int) []part {
	next := rangeJob{bucketListing: j.bucketListing, span: rest, marks: j.marks, shape: j.shape, origin: j.origin, waited: j.waited, stuck: j.stuck, pages: j.pages + 1}
	if last := lastEntry(page); last != "" {
		fresh := next.request()
		jumps, advanced := max(fresh.Prefix, fresh.StartAfter) > last, rest.from > j.from
		if next.jumped = jumps; jumps || advanced {
			if pieces := next.split(req, page, idle); len(pieces) > 0 {
				return pieces
			}
		}
		if jumps || advanced && fresh.Folders != req.Folders {
			return j.addRange(nil, next)
		}
	}
	// Only a token is sure to make progress, as after an empty page.
	req.Token, req.Limit = page.Next, 0
	next.resume, next.resumedAfter = &req, lastEntry(page)
	return j.addRange(nil, next)
}

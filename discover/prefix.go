package discover

import (
	"context"
	"slices"

	"example.com/sluice/store"
)

// A prefixJob reads the next page of a whole prefix, in a bucket that cannot
// seek. Such a listing cannot be cut in the middle. It can only be given up
// after its first page, for listings of the prefixes beneath.
type prefixJob struct {
	*bucketListing
	span  // the keys to keep
	req   store.ListRequest
	shape *shape
	// held gathers the pages of a bucket that gives them in no order.
	held *sorter
	// lastFolder ended the page before. Some services repeat it at the start of the next.
	lastFolder string
}

// addPrefix appends a job for the live keys of a span, if there are any.
func (l *bucketListing) addPrefix(parts []part, s span) []part {
	if next := l.newPrefixJob(s, nil); next != nil {
		l.credit--
		parts = append(parts, part{job: next})
	}
	return parts
}

func (l *bucketListing) newPrefixJob(s span, nearby *shape) *prefixJob {
	s, live := l.liveIn(s)
	if !live {
		return nil
	}
	cover := l.cover(s)
	prefix := requestPrefix(cover)
	if l.capabilities().FolderPrefixes {
		prefix = folderOf(prefix)
	}
	j := &prefixJob{bucketListing: l, span: s, req: store.ListRequest{Prefix: prefix}, shape: nearby}
	j.req.Folders = j.canRollUp() && (nearby.hasLargeFolders(depthOf(prefix)) || l.flatness.isFlat(l.pattern, prefix))
	return j
}

// canRollUp is false in a folder that no request can name, which has to be listed from above.
func (j *prefixJob) canRollUp() bool { return folderOf(j.req.Prefix) == folderOf(j.cover(j.span)) }

func (j *prefixJob) run(ctx context.Context) plan {
	page, err := j.list(ctx, j.req)
	if err != nil {
		return just(part{err: err})
	}
	return j.take(page)
}

func (j *prefixJob) take(page store.Page) plan {
	if j.req.Token != "" || page.Next == "" || len(page.Objects)+len(page.Folders) == 0 {
		return just(j.keep(page)...)
	}
	return func(idle int) []part {
		if parts, ok := j.descend(page, idle); ok {
			return parts
		}
		return j.keep(page)
	}
}

// descend gives up a truncated first page where narrower listings promise to be quicker.
func (j *prefixJob) descend(page store.Page, idle int) (parts []part, ok bool) {
	seen := shapeOf(namesOf(page), j.pattern, j.pageSize)
	if !seen.pruned && (idle < minIdle || j.req.Folders) {
		return nil, false
	}
	// Each folder will cost a request, so they must not be small.
	const smallest = 2 * smallFolder
	perPage, isKnown := seen.foldersPerPage(depthOf(j.req.Prefix))
	if !j.req.Folders && isKnown && perPage <= max(j.pageSize/smallest, 1) && j.canRollUp() {
		j.req, j.shape = store.ListRequest{Prefix: j.req.Prefix, Folders: true}, seen
		return []part{{job: j}}, true
	}
	if j.capabilities().FolderPrefixes {
		return nil, false
	}
	narrower := j.pattern.Prefixes(sendable(j.cover(j.span)), j.credit.allows(bucketWorkers))
	if len(narrower) < 2 || slices.ContainsFunc(narrower, func(p string) bool { return requestPrefix(p) != p }) {
		return nil, false
	}
	for _, prefix := range narrower {
		parts = j.addPrefix(parts, under(prefix).clip(j.span))
	}
	return parts, true
}

// keep returns the files of a page, jobs for its subfolders, and a job for the next page.
func (j *prefixJob) keep(page store.Page) []part {
	ordered := j.capabilities().Ordered && isSorted(page)
	if j.held == nil {
		j.held = &sorter{space: &j.spill}
	}
	var parts []part
	files := j.selectFrom(page.Objects, j.span)
	if j.opts.Unsorted {
		parts, files = []part{{files: files}}, nil
	}
	var err error
	for i := 0; i < len(files) && err == nil; i++ {
		err = j.held.add(sortEntry{Object: files[i]})
	}
	for _, folder := range page.Folders {
		if _, live := j.liveIn(under(folder).clip(j.span)); live && folder != j.lastFolder && err == nil {
			err = j.held.add(sortEntry{Object: store.Object{Key: folder}, Subfolder: true})
		}
		j.lastFolder = folder
	}
	if err != nil {
		return []part{{err: err}}
	}

	finished := page.Next == ""
	if ordered && !finished {
		_, live := j.liveIn(j.clip(span{from: lastEntry(page)}))
		finished = !live
	}
	if finished || ordered || j.opts.Unsorted {
		parts, j.held = append(parts, j.held.parts(j.subfolder)...), nil
	}
	if finished {
		return parts
	}
	j.req.Token, j.req.Limit = page.Next, 0
	return append(parts, part{job: j})
}

func (j *prefixJob) subfolder(folder string) job {
	return j.newPrefixJob(under(folder).clip(j.span), j.shape)
}

package discover

import (
	"cmp"
	"strings"

	"example.com/sluice/store"
)

const (
	// minIdle is how many workers must be idle before a split is worth its waste.
	minIdle = 8
	// smallFolder is how many keys a folder must hold before it pays to ask for its name.
	smallFolder = 32
)

// split cuts j's span, which is what remains after a truncated page, into
// several jobs. It returns none where the span had better stay whole.
//
// Cuts come from known marks if there are any, then from the pattern's
// branches, then from folder listings, and last from guesses at names.
func (j *rangeJob) split(req store.ListRequest, page store.Page, idle int) []part {
	size := len(page.Objects) + len(page.Folders)
	if size < cmp.Or(req.Limit, j.pageSize)/8 {
		return nil // a page that the server cut short shows too little
	}
	names, last := namesOf(page), lastEntry(page)
	if !req.Folders {
		j.shape = shapeOf(names, j.pattern, j.pageSize)
	}
	if len(j.marks.prefixes) > 1 {
		if j.stuck++; j.marks.passedBy(names) > 0 {
			j.stuck = 0
		}
		if j.endsSoon() {
			return nil
		}
	}
	known, sampled := j.marks, true
	if len(overlapping(known.prefixes, j.span)) < 2 && idle >= minIdle {
		known, sampled = marks{prefixes: branches(j.pattern, req.Prefix, maxBranches)}, false
	}
	if ahead := overlapping(known.prefixes, j.span); len(ahead) > 1 {
		moves := known.passedBy(names)
		perPage := perFullPage(moves, size, j.pageSize)
		if sampled {
			perPage = moves * j.pageSize / size // it began at a mark, so even one move is no chance
		}
		return j.regroup(marks{ahead, known.complete}, density{perPage: perPage, sampled: sampled}, idle)
	}

	cover := j.cover(j.span)
	switch {
	case !strings.HasPrefix(last, cover):
		return nil // all that is left lies somewhere else, about which this page says nothing
	case !req.Folders && j.shape.glimpse && !j.shape.pruned && j.origin == "" && !j.worthNaming(depthOf(cover)):
		return nil // the next page may well be the last
	case req.Folders:
		// Unless these folders are known to be worth naming, each piece must look for itself.
		perPage, _ := j.shape.foldersPerPage(depthOf(req.Prefix))
		return j.splitByName(rangeJob{span: j.span, byFolder: perPage > 1, shape: j.shape}, folderOf(req.Prefix), names, idle)
	}
	return j.splitByFolder(folderOf(cover), names, idle)
}

// endsSoon reports whether j is at the last mark of its group, after others of two pages or so at most.
func (j *rangeJob) endsSoon() bool {
	passed := len(j.marks.prefixes) - 1
	return len(overlapping(j.marks.prefixes, j.span)) == 1 && j.stuck < largeMark && 2*j.pages < 5*passed && !j.shape.isPruned()
}

// splitByFolder goes down the folders of a page's last key. At each level, one
// job asks for the names of the later folders. At the bottom, where the folders
// are small or there are only files, it guesses names instead.
func (j *rangeJob) splitByFolder(folder string, keys []string, idle int) []part {
	last := keys[len(keys)-1]
	var levels []span // outermost first
	inner, atBottom := j.span, true
	for j.worthNaming(depthOf(folder)) {
		if !j.shape.hasLargeFolders(depthOf(folder)) {
			levels, inner, atBottom = append(levels, inner), span{}, false
			break
		}
		folder = childOf(folder, last)
		levels = append(levels, inner.clip(span{from: beyond(folder)}))
		inner = inner.clip(under(folder))
		if live, ok := j.liveIn(inner); !ok || !strings.HasPrefix(last, j.cover(live)) {
			atBottom = false
			break
		}
	}
	if len(levels) > 0 && !j.worthAsking(len(levels), idle) {
		return nil
	}

	var parts []part
	if atBottom {
		parts = j.splitByName(rangeJob{span: inner}, folder, keys, idle-len(levels))
	}
	if len(parts) == 0 && len(levels) > 0 && inner != (span{}) {
		parts = j.addRange(nil, rangeJob{span: inner})
	}
	for i := len(levels) - 1; i >= 0; i-- {
		parts = j.addRange(parts, rangeJob{span: levels[i], byFolder: true, shape: j.shape, origin: j.origin})
	}
	return parts
}

// worthNaming reports whether the latest page had folders at a depth, and not small ones.
func (j *rangeJob) worthNaming(depth int) bool {
	perPage, isKnown := j.shape.foldersPerPage(depth)
	return isKnown && perPage <= max(j.pageSize/smallFolder, 1)
}

// worthAsking reports whether to spend requests on the names of folders.
func (j *rangeJob) worthAsking(requests, idle int) bool {
	if j.credit < credit(requests) {
		return false
	}
	if j.shape.pruned && j.shape.hasLargeFolders(depthOf(j.cover(j.span))) {
		return true // without its name, each folder costs a wasted page
	}
	if j.pages < j.rangePages() {
		return false
	}
	// The busier the workers, the longer a span must have run, as a sign that it will run on.
	return idle >= minIdle && j.pages*idle >= 3*(bucketWorkers-idle)
}

// splitByName cuts a job inside one folder into jobs like it, where names are
// likely to be. It returns none if it makes no cut.
func (j *rangeJob) splitByName(whole rangeJob, folder string, names []string, idle int) (parts []part) {
	s, live := j.liveIn(whole.span)
	if !live || idle < minIdle {
		return nil
	}
	pages := j.rangePages()
	if whole.byFolder { // a page of folders stands for many of keys
		pages = 1
	}
	guess := j.newGuess(names, folder, len(j.cover(s)))
	candidates := [][]cut{guess.outerCuts(), guess.endCuts(), guess.pageCuts(pages, s.to)}
	// Most spans end within a long range, so until this one has not, only sure cuts are made.
	if j.waited++; j.waited < pages {
		if j.origin == "" && !guess.random {
			return nil
		}
		candidates[1] = nil
	}
	limit := j.ceilings.limit(folder, guess.last)
	cuts := chooseCuts(candidates, j.credit.allows(idle)-1, func(at string) (string, bool) {
		piece, live := j.liveIn(span{at, s.to})
		return piece.from, live && at > s.from && (limit == "" || at <= limit)
	})
	if len(cuts) == 0 {
		return nil
	}
	piece := whole
	piece.origin = guess.last
	// While most workers wait for coarse pieces to be cut in turn, a short page tells as much, and sooner.
	hurry := pages == 1 && idle-len(cuts) > bucketWorkers/2 && j.pattern.Live(guess.last)
	for _, c := range append(cuts, cut{at: s.to}) {
		piece.span, s.from = span{s.from, c.at}, c.at
		parts = j.addRange(parts, piece)
		if piece.limit = 0; c.coarse && hurry {
			piece.limit = j.pageSize / 4
		}
	}
	return parts
}

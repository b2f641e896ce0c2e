package discover

import (
	"slices"

	"example.com/sluice/store"
)

// marks are good places to cut a span: its folders, or the pattern's branches.
type marks struct {
	prefixes []string // in order
	// complete says that no selected key lies between them.
	complete bool
}

// passedBy returns how often some sorted keys move on to another mark. If they
// meet none, it counts the prefixes that are as long as one.
func (m marks) passedBy(keys []string) (moves int) {
	if met := overlapping(m.prefixes, span{keys[0], justAfter(keys[len(keys)-1])}); len(met) > 0 {
		return len(met) - 1
	}
	for i, key := range keys[1:] {
		if sharedLength(keys[i], key) < len(m.prefixes[0]) {
			moves++
		}
	}
	return moves
}

// A density estimates how many marks one page gets past.
type density struct {
	perPage int
	// sampled says that it was measured among these very marks. The first folder
	// that a listing meets may be a giant among thousands of small ones.
	sampled bool
	// named says that the marks are folders that a listing has shown. Branches may all be empty.
	named bool
}

const (
	// samples is how many groups test a density that is in doubt.
	samples = 8
	// largeMark is how many pages in a row prove a mark large.
	largeMark = 2
	// maxPerSample is how many folders one sample may stand for.
	maxPerSample = 256
)

// groupSizes divides n marks among jobs, so that each reads about a page if there are workers enough.
// Under thrift they read several, unless j has just shown that one mark holds as many.
func (j *rangeJob) groupSizes(n int, d density, idle int) []int {
	size := max(1, d.perPage-d.perPage/8)
	if size == 1 && j.shape.isPruned() {
		return j.prunedGroupSizes(n, d, idle)
	}
	if pages := j.rangePages(); pages > 1 && j.stuck < largeMark {
		size = max(d.perPage, 1) * pages
	}
	wanted := (n + size - 1) / size
	groups := wanted
	if wanted > idle {
		groups = max(idle, 0) + 1
	}
	if d.sampled {
		return evenSizes(n, groups) // these will earn what they cost
	}
	if groups = j.credit.allows(groups); groups < wanted && size == 1 && (!d.named || j.shape.isGlimpse()) {
		groups = min(groups, samples)
	}
	return evenSizes(n, groups)
}

// prunedGroupSizes is for large folders of which little is live. One on its own
// costs a short request, while a group wastes a page on each. So those that
// cannot be afforded yet form a few groups, which serve as samples.
func (l *bucketListing) prunedGroupSizes(n int, d density, idle int) []int {
	alone := l.credit.allows(n)
	if d.sampled && d.perPage <= 1 {
		alone = min(n, maxPerSample)
		l.credit += credit(alone) // for the pages that they skip
	} else if alone < n {
		alone = max(0, min(alone, idle)-samples) // so that the samples start at once
	}
	return append(evenSizes(alone, alone), evenSizes(n-alone, (n-alone+maxPerSample-1)/maxPerSample)...)
}

func evenSizes(n, groups int) []int {
	sizes := make([]int, groups)
	for i := range sizes {
		sizes[i] = (i+1)*n/groups - i*n/groups
	}
	return sizes
}

// regroup cuts j's span at some of its marks, or returns nothing.
func (j *rangeJob) regroup(m marks, d density, idle int) []part {
	if idle < minIdle && (!j.shape.isPruned() || d.perPage > 1) {
		return nil
	}
	sizes := j.groupSizes(len(m.prefixes), d, idle)
	if len(sizes) < 2 {
		return nil
	}
	var parts []part
	rest, later := j.span, m.prefixes
	for _, size := range sizes {
		group, piece := later[:size], rest
		if later = later[size:]; len(later) > 0 {
			piece.to, rest.from = later[0], later[0]
		}
		if m.complete {
			piece = piece.clip(around(group)) // a narrower prefix keeps a page from running on
		}
		parts = j.addRange(parts, rangeJob{span: piece, marks: marks{group, m.complete}})
	}
	return parts
}

// enter returns the files of a page that was listed by folder, and jobs for its
// live subfolders. A job for a group of them also takes the files in between.
func (j *rangeJob) enter(folders []string, objects []store.Object, read span, idle int) []part {
	depth := depthOf(folders[0]) - 1
	perPage, _ := j.shape.foldersPerPage(depth)
	pruned := j.shape.isPruned()
	sizes := j.groupSizes(len(folders), density{perPage: perPage, named: true}, idle)
	// Where they will be cut by their subfolders in turn, go straight on to ask for those.
	descend := pruned || len(sizes) < idle/2
	if j.shape.isGlimpse() && j.credit < credit(2*len(sizes)) {
		descend = false
	}
	few := !pruned && perPage == 0 && j.thrift.isQuiet() // large folders, and nothing else to read

	var parts []part
	for _, size := range sizes {
		group := rangeJob{span: read.clip(around(folders[:size])), shape: j.shape}
		hasFiles := slices.ContainsFunc(objectsIn(objects, group.span), func(o store.Object) bool { return j.pattern.Match(o.Key) })
		group.marks = marks{folders[:size], !hasFiles}
		if size == 1 && descend {
			if live, ok := j.liveIn(group.span); ok {
				below := depthOf(j.cover(live))
				group.byFolder = j.shape.hasLargeFolders(below) || few && j.worthNaming(below)
			}
		} else if size > 1 && pruned && perPage <= 1 {
			group.limit = j.pageSize / 2 // enough to tell whether its folders are large
		}
		parts = j.addFiles(parts, objects, span{read.from, folders[0]})
		parts = j.addRange(parts, group)
		read.from, folders = beyond(folders[size-1]), folders[size:]
	}
	return j.addFiles(parts, objects, read)
}

func (l *listing) addFiles(parts []part, sorted []store.Object, s span) []part {
	if files := l.selectFrom(objectsIn(sorted, s), s); len(files) > 0 {
		return append(parts, part{files: files})
	}
	return parts
}

// around returns the span from the first of some sorted prefixes to the end of the last.
func around(prefixes []string) span { return span{prefixes[0], beyond(prefixes[len(prefixes)-1])} }

package load

import (
	"slices"
	"strings"
	"time"
)

// A group takes files until their rows have groupBytes of memory, until there are
// groupFiles of them, or until the first has waited for groupWait.
const (
	groupBytes = 24 << 20
	groupFiles = 16 << 10
	groupWait  = time.Second
)

// A group is the files that are written at once, in the order of their IDs so that
// their rows lie in the table in that order.
type group struct {
	jobs []*job
	// rows and size also count the groups before it in its transaction.
	rows int
	size int64
	// full says that it ended for its size, so more files are likely to follow.
	full bool
}

// isWhole reports whether one transaction can take all of its files.
func (g group) isWhole() bool { return together(g.jobs) == len(g.jobs) && !g.jobs[0].large }

// together counts the first of some sorted files that can share a transaction.
func together(jobs []*job) int {
	n := 1
	for n < len(jobs) && !jobs[0].large && !jobs[n].large && jobs[n].file != jobs[n-1].file {
		n++
	}
	return n
}

// A gatherer groups the files that are ready.
type gatherer struct {
	ready <-chan *job
	// spare was taken from ready, but left for the next group.
	spare *job
	// headStart is taken off the size of the first group, for which the writer waits idle.
	headStart int64
}

// A cut reports whether a group should end before a file, though it has room for it.
type cut func(g group, next *job) bool

func never(group, *job) bool { return false }

// beforeRowGroup ends a transaction's last group where its rows nearly fill some row
// groups. DuckDB would compress a row group that is far from full a second time, to merge it.
func beforeRowGroup(rowGroup, minRows int) cut {
	return func(g group, next *job) bool {
		return rowGroup > 0 && g.rows >= minRows && g.size > groupBytes*2/3 && (g.rows+next.rowCount())/rowGroup > g.rows/rowGroup
	}
}

// wait reports whether any files are left, once one is ready.
func (g *gatherer) wait() bool {
	if g.spare == nil {
		g.spare = <-g.ready
	}
	return g.spare != nil
}

// next returns the group that follows another in its transaction, or else the zero
// group. It has no files if none came in time.
func (g *gatherer) next(after group, enough <-chan time.Time, ends cut) group {
	next, limit := group{rows: after.rows, size: after.size}, after.size+groupBytes-g.headStart
	g.headStart = 0
	for j := g.take(enough); j != nil; j = g.take(enough) {
		if ends(next, j) {
			g.spare = j
			break
		}
		next.jobs, next.rows, next.size = append(next.jobs, j), next.rows+j.rowCount(), next.size+j.reserved
		if next.full = next.size >= limit; next.full || len(next.jobs) == groupFiles {
			break
		}
	}
	slices.SortStableFunc(next.jobs, func(a, b *job) int { return strings.Compare(a.file, b.file) })
	return next
}

func (g *gatherer) take(enough <-chan time.Time) (j *job) {
	if j, g.spare = g.spare, nil; j == nil {
		select {
		case j = <-g.ready:
		case <-enough:
		}
	}
	return j
}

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
	// unfilled says that it ran out of memory before it had filled the table's row groups.
	unfilled bool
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
	ready    <-chan *job
	rowGroup int
	// chains says that a transaction may take several groups.
	chains bool
	// spare was taken from ready, but left for the next group.
	spare *job
}

// first returns the first group of a transaction, which has no files once there are no more.
func (g *gatherer) first() group {
	if g.spare == nil {
		if g.spare = <-g.ready; g.spare == nil {
			return group{}
		}
	}
	return g.next(group{}, groupWait)
}

// next returns the group that follows another in its transaction. It may have no files.
func (g *gatherer) next(after group, patience time.Duration) group {
	next := group{rows: after.rows, size: after.size}
	enough := time.NewTimer(patience)
	defer enough.Stop()
	for j := g.take(enough.C); j != nil; j = g.take(enough.C) {
		if g.overfills(next, j) {
			g.spare = j
			break
		}
		next.jobs, next.rows, next.size = append(next.jobs, j), next.rows+j.rowCount(), next.size+j.reserved
		if next.size-after.size >= groupBytes || len(next.jobs) == groupFiles {
			next.unfilled = g.wantsMore(next)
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

// wantsMore reports whether a full group is worth following with another before it
// is committed. Tiny files would keep a transaction open for long, with few rows to show for it.
func (g *gatherer) wantsMore(full group) bool {
	if !g.chains || g.rowGroup == 0 || len(full.jobs) >= groupFiles/4 {
		return false
	}
	return full.rows < g.rowGroup || full.rows%g.rowGroup < g.rowGroup*7/8
}

// overfills reports whether a file would begin a new row group, at a good point to
// commit. DuckDB logs a transaction of less than one row group before it compresses
// it, and later compresses row groups again to merge those that are far from full.
func (g *gatherer) overfills(with group, j *job) bool {
	if g.rowGroup == 0 || with.size <= groupBytes*2/3 {
		return false
	}
	filled := with.rows / g.rowGroup
	return (with.rows+j.rowCount())/g.rowGroup > filled && (filled > 0 || !g.chains)
}

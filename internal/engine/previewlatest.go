package engine

import (
	"slices"
	"strings"
	"sync"

	"example.com/sluice/store"
)

// A latestPreview picks the latest files out of a preview's own listing, so that they cost no more than its budget.
type latestPreview struct {
	run *Run
	mu  sync.Mutex
	// leading holds the files of each series that nothing listed so far outranks.
	leading map[string][]rankedFile
}

type rankedFile struct {
	store.Object
	part *part
	rank Rank
}

func (l *latestPreview) offer(p *part, o store.Object) {
	o.Key = strings.Clone(o.Key)
	series, rank := l.run.seriesOf(p, o.Key), p.rank(o.Key, o.ModTime)
	l.mu.Lock()
	defer l.mu.Unlock()
	best, ok := l.run.latest[series]
	order := rank.compare(best)
	if ok && order < 0 {
		return
	}
	if (!ok || order > 0) && !p.isMarker(o.Key) {
		l.run.latest[series] = rank
		l.leading[series] = slices.DeleteFunc(l.leading[series], func(f rankedFile) bool { return f.rank.compare(rank) < 0 })
	}
	l.leading[series] = append(l.leading[series], rankedFile{o, p, rank})
}

// narrow cuts the previews of whole selections down to their latest files.
func (l *latestPreview) narrow(previews []Preview, limit int) {
	r := l.run
	taken := map[[2]string]bool{}
	for i, p := range r.parts {
		if !p.Latest {
			continue
		}
		v, matches := &previews[i], &sampler{limit: limit}
		v.Selected, v.Bytes = 0, 0
		for _, files := range l.leading {
			for _, f := range files {
				id := [2]string{p.Table, f.Key}
				if f.part != p || taken[id] || !r.isLatest(p, f.Object) || takenWhole(r.parts, p.Table, f.Object) {
					continue
				}
				taken[id] = true
				v.Selected++
				v.Bytes += f.Size
				matches.offer(f.Object)
			}
		}
		for _, older := range v.Matches {
			o := store.Object{Key: older.key, ModTime: older.Modified}
			if !slices.ContainsFunc(r.parts, func(q *part) bool { return q.selects(o) && (!q.Latest || r.isLatest(q, o)) }) {
				older.Reason = "left out as there is a newer file"
				v.Misses = append(v.Misses, older)
			}
		}
		slices.SortFunc(v.Misses, func(a, b Sample) int { return strings.Compare(a.key, b.key) })
		v.Matches, v.Misses = r.source.samples(p.whole, matches), v.Misses[:min(len(v.Misses), limit)]
		if v.Partial {
			v.Advice = append(v.Advice, "These are the latest of the files listed so far, and a run may find newer ones.")
		}
	}
}

// takenWhole reports whether one of the parts gives a file to a table, whether or not it is the latest.
func takenWhole(parts []*part, table string, o store.Object) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return p.Table == table && !p.Latest && p.selects(o) })
}

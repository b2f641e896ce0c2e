package discover

import (
	"math"
	"slices"
	"strings"
)

// A guess extrapolates from one page of a folder to where its other names lie.
//
// It reads names as numbers, each place of which has its own values. The page
// shows the place that changes within a page, and how fast. Some places before
// that one are likely to take all their values, and are cut by the page as well.
// Any other may hide any number of names, or none: one cut sets it apart, and if
// a full page turns up there, it is cut at every value.
type guess struct {
	first, last string  // of the names on the page, with their folder
	fullness    float64 // of the page, counting only those names
	random      bool
	// outer are the places of the last name that come before the scale, and may vary.
	outer []place
	scale scale
	// widened says that the scale starts before the place that changes.
	widened bool
	// proven is an offset at which names are known to vary, or -1.
	proven int
}

// newGuess takes the sorted entries of j's page, of which the last is in folder.
// The first fixed bytes of a name cannot vary.
func (j *rangeJob) newGuess(entries []string, folder string, fixed int) *guess {
	start, _ := slices.BinarySearch(entries, folder)
	var names []string
	for _, entry := range entries[start:] {
		names = append(names, childOf(folder, entry))
	}
	g := &guess{first: names[0], last: names[len(names)-1], fullness: float64(len(names)) / float64(j.pageSize), proven: -1}
	if j.origin != "" {
		g.proven = sharedLength(j.origin, g.first) // the page came from beyond its origin
	}
	changing := len(sendable(g.last[:sharedLength(g.first, g.last)]))
	nearby := alphabetOf(slices.Compact(names), changing)
	var inner []place
	for _, p := range placesOf(g.last, len(folder), nearby) {
		if p.holds(changing) || p.start > changing && p.counts {
			inner = append(inner, p)
		} else if fixed < p.end && p.end <= changing {
			g.outer = append(g.outer, p)
		}
	}
	g.random, g.scale = nearby.random, newScale(inner)
	for i := g.nextOuter(); i >= 0 && len(g.scale) > 0; i = g.nextOuter() {
		d := newDigit(g.outer[i])
		if !g.takesEveryValue(d, j.thrift.pages) {
			break
		}
		g.outer, g.scale, g.widened = g.outer[:i], slices.Insert(g.scale, 0, d), true
	}
	return g
}

// nextOuter returns the index of the place that counts on when the scale runs out, or -1.
func (g *guess) nextOuter() int {
	switch last := len(g.outer) - 1; {
	case last >= 0 && g.outer[last].counts:
		return last
	case last >= 1 && g.outer[last-1].isDate: // the last is a separator
		return last - 1
	}
	return -1
}

// takesEveryValue reports whether the place before the scale is likely to, or costs
// little if it does not, in a listing that has read so many pages.
func (g *guess) takesEveryValue(d digit, read float64) bool {
	const fewPages, maxGrowth = 24, 10
	pages := float64(len(d.values)) / g.pageWidth()
	switch {
	case len(d.values) == 0:
		return false
	case 0 <= g.proven && g.proven < d.start && pages <= maxGrowth*read: // it has come round once already
		return true
	case g.random && !d.isDate && (d.values[0] == g.last[d.start:d.end] || d.holds(g.proven)):
		return true
	}
	return !g.widened && (pages <= fewPages || d.isDate && !g.scaleIsLong())
}

// pageWidth returns how much of the scale a full page spans.
func (g *guess) pageWidth() float64 {
	return (g.scale.position(g.last) - g.scale.position(g.first)) / g.fullness
}

// scaleIsLong reports whether the names of the whole scale would fill several pages.
func (g *guess) scaleIsLong() bool { return g.pageWidth() < 0.4 }

// A cut is where a range begins. After a coarse one there are several pages of names, if any.
type cut struct {
	at     string
	coarse bool
}

// outerCuts returns a cut at every later value of the outer places that are likely to vary.
func (g *guess) outerCuts() (cuts []cut) {
	next, coarse := g.nextOuter(), g.scaleIsLong()
	for i, p := range g.outer {
		if i == next && (p.isDate || !g.widened) || p.holds(g.proven) {
			values := p.values()
			later, _ := slices.BinarySearch(values, justAfter(g.last[p.start:p.end]))
			for _, value := range values[later:] {
				cuts = append(cuts, cut{g.last[:p.start] + value, coarse})
			}
		}
	}
	return cuts
}

// endCuts returns the cuts that only test whether a place hides more names.
func (g *guess) endCuts() (cuts []cut) {
	const maxPlaces = 6 // those before share one cut
	coarse := g.scaleIsLong()
	for _, p := range g.outer {
		if p.counts || p.holds(g.proven) {
			cuts = append(cuts, cut{beyond(g.last[:p.start]), coarse})
		}
	}
	if len(g.scale) > 0 {
		cuts = append(cuts, cut{beyond(g.last[:g.scale[0].start]), coarse})
	}
	return cuts[max(0, len(cuts)-maxPlaces):]
}

// pageCuts returns cuts up to a limit, so far apart that each piece nearly fills
// so many pages if the names go on as densely as on this one.
func (g *guess) pageCuts(pages int, limit string) (cuts []cut) {
	const maxPageCuts = 1000
	if len(g.scale) == 0 {
		return nil
	}
	margin := 0.04 // the part of a page that is left for chance
	if g.random {
		margin = min(0.1*math.Sqrt(float64(pages)/g.fullness), 0.3)
	}
	at, end := g.scale.position(g.last), 1.0
	if limit != "" && strings.HasPrefix(limit, g.last[:g.scale[0].start]) {
		end = g.scale.position(limit)
	}
	step := max((float64(pages)-margin)*g.pageWidth(), (end-at)/maxPageCuts)
	for at += step; at < end && len(cuts) < maxPageCuts; at += step {
		cuts = append(cuts, cut{at: g.scale.name(at, g.last)})
	}
	return cuts
}

// chooseCuts returns up to n cuts, in order. It takes them from the first groups, and evenly from
// one that has too many. Live moves a cut up to the next live string, or rejects it.
func chooseCuts(groups [][]cut, n int, live func(string) (string, bool)) (cuts []cut) {
	taken := map[string]bool{}
	for _, candidates := range groups {
		var fresh []cut
		for _, c := range candidates {
			if start, ok := live(c.at); ok && !taken[start] {
				taken[start], fresh = true, append(fresh, c)
			}
		}
		some := min(len(fresh), n-len(cuts))
		for i := range some {
			cuts = append(cuts, fresh[(i+1)*(len(fresh)+1)/(some+1)-1])
		}
	}
	slices.SortFunc(cuts, func(a, b cut) int { return strings.Compare(a.at, b.at) })
	return cuts
}

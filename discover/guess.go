package discover

import (
	"math"
	"slices"
	"strings"
)

// A guess extrapolates from one page of a folder to where its other names lie.
//
// It reads names as numbers, each place of which has its own values. The page
// shows the place that changes within a page, and how fast. Each place before
// that one may hide any number of names, or none: one cut sets it apart, and if
// a full page turns up there, it is cut at every value.
type guess struct {
	first, last string // of the names on the page, with their folder
	// places are those of the last name, up to the one that changes.
	places []place
	// scale starts at the place that changes. A full page spans pageWidth of its positions.
	scale     scale
	pageWidth float64
	// pages is how many each piece should hold.
	pages int
	// cautious leaves out the cuts that only test whether a place hides more names.
	cautious bool
}

// maxPlaces is how many places get a cut of their own. Those before share one.
const maxPlaces = 6

// newGuess takes the sorted entries of a page, of which the last is in folder.
func newGuess(entries []string, folder string, pageSize, pages int) guess {
	start, _ := slices.BinarySearch(entries, folder)
	var names []string
	for _, entry := range entries[start:] {
		names = append(names, childOf(folder, entry))
	}
	g := guess{first: names[0], last: names[len(names)-1], pages: pages}
	changing := len(sendable(g.last[:sharedLength(g.first, g.last)]))
	var finer []place
	for _, p := range placesOf(g.last, len(folder), sampledAlphabet(names, changing)) {
		if p.start <= changing {
			g.places = append(g.places, p)
		} else if p.counts {
			finer = append(finer, p)
		}
	}
	g.scale = newScale(slices.Concat(g.places[max(len(g.places)-1, 0):], finer))
	g.pageWidth = float64(g.scale.position(g.last)-g.scale.position(g.first)) * float64(pageSize) / float64(len(names))
	return g
}

// cuts returns up to most cut points, in order. The first fixed bytes of a name
// cannot vary. Origin is the name from which the span itself was guessed, if it
// was. Live moves a cut up to the next live string, or rejects it.
func (g guess) cuts(fixed int, origin string, most int, live func(string) (string, bool)) []string {
	var cuts []string
	taken := map[string]bool{}
	for _, candidates := range g.candidates(fixed, origin) {
		var fresh []string
		for _, cut := range candidates {
			if start, ok := live(cut); ok && !taken[start] {
				taken[start], fresh = true, append(fresh, cut)
			}
		}
		n := min(len(fresh), most-len(cuts))
		for i := range n {
			cuts = append(cuts, fresh[(2*i+1)*len(fresh)/(2*n)])
		}
	}
	slices.Sort(cuts)
	return cuts
}

// candidates returns groups of cuts, those that divide the most keys first.
func (g guess) candidates(fixed int, origin string) (groups [][]string) {
	// This page came from beyond its origin, so the place where they part does vary.
	proven := -1
	if origin != "" {
		proven = sharedLength(origin, g.first)
	}
	var ends, pages []string
	for i, p := range g.places {
		switch fromEnd := len(g.places) - 1 - i; {
		case p.end <= fixed:
			continue
		case fromEnd == 0:
			pages = g.pageCuts()
		case fromEnd == 1 && p.counts:
			groups = append(groups, g.every(p, g.outerStride()))
		case p.start <= proven && proven < p.end:
			groups = append(groups, g.every(p, 1))
		case !p.counts:
			continue
		}
		ends = append(ends, beyond(g.last[:p.start]))
	}
	if g.cautious {
		ends = nil
	}
	return append(groups, ends[max(0, len(ends)-maxPlaces):], pages)
}

// pageCuts returns cuts at the changing place and those after it, so far apart that
// each piece nearly fills its pages if the names go on as densely as on this one.
func (g guess) pageCuts() (cuts []string) {
	const margin, maxPageCuts = 0.1, 1000 // the margin is a part of a page, left for chance
	step := max(int(math.Ceil((float64(g.pages)-margin)*g.pageWidth)), g.scale.size/maxPageCuts, 1)
	for at := g.scale.position(g.last) + step; at < g.scale.size; at += step {
		cuts = append(cuts, g.scale.name(at, g.last))
	}
	return cuts
}

// isCounter reports whether a decimal digit changes. Random names go on to the last
// value of that place, but a counter may stop anywhere.
func (g guess) isCounter() bool {
	return len(g.scale.values) > 0 && strings.Join(g.scale.values[0], "") == usualAlphabet('0')
}

// outerStride returns how many values of the place before the changing one make a piece.
func (g guess) outerStride() int {
	return max(1, int(float64(g.pages)*g.pageWidth/float64(g.scale.size)))
}

// every returns a cut at each stride of the values that follow the last name's, at one place.
func (g guess) every(p place, stride int) (cuts []string) {
	values := p.values()
	next, _ := slices.BinarySearch(values, justAfter(g.last[p.start:p.end]))
	for i := next + stride - 1; i < len(values); i += stride {
		cuts = append(cuts, g.last[:p.start]+values[i])
	}
	return cuts
}

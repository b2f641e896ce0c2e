package discover

import "slices"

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
	// share is the part of a full page that the names make up.
	share float64
}

// mostPlaces is how many places get a cut of their own. Those before share one.
const mostPlaces = 6

// newGuess takes the sorted entries of a page, of which the last is in folder.
func newGuess(entries []string, folder string, pageSize int) guess {
	start, _ := slices.BinarySearch(entries, folder)
	var names []string
	for _, entry := range entries[start:] {
		names = append(names, childOf(folder, entry))
	}
	g := guess{first: names[0], last: names[len(names)-1], share: float64(len(names)) / float64(pageSize)}
	changing := len(sendable(g.last[:sharedLength(g.first, g.last)]))
	g.places = placesOf(g.last, len(folder), sampledAlphabet(names, changing))
	g.places = slices.DeleteFunc(g.places, func(p place) bool { return p.start > changing })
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
			pages = g.every(p, g.stride(p))
		case p.start <= proven && proven < p.end, fromEnd == 1 && p.counts:
			groups = append(groups, g.every(p, 1))
		case !p.counts:
			continue
		}
		ends = append(ends, beyond(g.last[:p.start]))
	}
	return append(groups, ends[max(0, len(ends)-mostPlaces):], pages)
}

// stride returns how many values of the changing place one page gets past.
func (g guess) stride(p place) int {
	values := p.values()
	from, _ := slices.BinarySearch(values, g.first[min(p.start, len(g.first)):min(p.end, len(g.first))])
	to, _ := slices.BinarySearch(values, g.last[p.start:p.end])
	if to-from <= 1 {
		return 1
	}
	return max(1, int(0.9*float64(to-from)/g.share))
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

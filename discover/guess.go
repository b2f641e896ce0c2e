package discover

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A guess extrapolates from one page of a folder to where its other names lie.
//
// It reads names as numbers, each place of which has its own alphabet. The page
// shows the place that changes within a page, and how fast. Each place before
// that one may hide any number of names, or none: one cut sets it apart, and if
// a full page turns up there, it is cut at every character.
type guess struct {
	first, last string // of the names on the page, with their folder
	// changing is the offset of the first character in which they differ.
	changing int
	// alphabet holds the characters seen at that place and just after it, in order.
	alphabet []rune
	// share is the part of a full page that the names make up.
	share float64
}

const (
	// placesSampled is how many characters, from the changing one on, are taken to share an alphabet.
	placesSampled = 3
	// mostPlaces is how many of the places before the changing one get a cut of their own.
	mostPlaces = 6
)

// newGuess takes the sorted entries of a page, of which the last is in folder.
func newGuess(entries []string, folder string, pageSize int) guess {
	start, _ := slices.BinarySearch(entries, folder)
	entries = entries[start:]
	g := guess{
		first: childOf(folder, entries[0]),
		last:  childOf(folder, entries[len(entries)-1]),
		share: float64(len(entries)) / float64(pageSize),
	}
	g.changing = len(sendable(g.last[:sharedLength(g.first, g.last)]))

	var seen [placesSampled][]rune
	for _, entry := range entries {
		rest := childOf(folder, entry)[g.changing:]
		for place := 0; place < placesSampled && rest != ""; place++ {
			c, size := utf8.DecodeRuneInString(rest)
			seen[place], rest = append(seen[place], c), rest[size:]
		}
	}
	for _, chars := range seen {
		slices.Sort(chars)
		// A place with few characters is more likely a separator or a word than a counter.
		if chars = slices.Compact(chars); len(chars) >= 8 {
			g.alphabet = append(g.alphabet, chars...)
		}
	}
	slices.Sort(g.alphabet)
	g.alphabet = slices.Compact(g.alphabet)
	return g
}

// cuts returns up to most cut points, in order. The first fixed bytes of a name
// cannot vary. Origin is the name from which the span itself was guessed, if it
// was. Live moves a cut up to the next live string, or rejects it.
func (g guess) cuts(fixed int, origin string, most int, live func(string) (string, bool)) []string {
	var cuts []string
	taken := map[string]bool{}
	// Earlier places come first, since they divide more keys.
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

// candidates returns the cuts for each place that may vary.
func (g guess) candidates(fixed int, origin string) (places [][]string) {
	// This page came from beyond its origin, so the place where they part does vary.
	proven := -1
	if origin != "" {
		proven = len(sendable(g.first[:sharedLength(origin, g.first)]))
	}
	var doubtful []int
	for at, c := range g.last[:g.changing] {
		_, isLearned := slices.BinarySearch(g.alphabet, c)
		switch isNext := at+utf8.RuneLen(c) == g.changing; {
		case at < fixed:
		case at == proven, isNext && isLearned:
			doubtful = append(doubtful, at)
			places = append(places, g.every(at, 1))
		case isLearned, unicode.IsDigit(c):
			doubtful = append(doubtful, at)
		}
	}
	if g.changing >= fixed && g.changing < len(g.last) {
		doubtful = append(doubtful, g.changing)
		places = append(places, g.every(g.changing, g.stride()))
	}
	var ends []string
	for _, at := range doubtful[max(0, len(doubtful)-mostPlaces):] {
		ends = append(ends, beyond(g.last[:at]))
	}
	return slices.Insert(places, max(0, len(places)-1), ends)
}

// stride returns how many characters of the changing place one page gets past.
func (g guess) stride() int {
	first, _ := utf8.DecodeRuneInString(g.first[g.changing:])
	last, _ := utf8.DecodeRuneInString(g.last[g.changing:])
	alphabet := g.alphabetOf(last)
	from, _ := slices.BinarySearch(alphabet, first)
	to, _ := slices.BinarySearch(alphabet, last)
	if to-from <= 1 {
		return 1
	}
	return max(1, int(0.9*float64(to-from)/g.share))
}

// every returns a cut at each stride of the characters that may follow the last name's, at one place.
func (g guess) every(at, stride int) (cuts []string) {
	c, _ := utf8.DecodeRuneInString(g.last[at:])
	alphabet := g.alphabetOf(c)
	i, _ := slices.BinarySearch(alphabet, c)
	for i += stride; i < len(alphabet); i += stride {
		cuts = append(cuts, g.last[:at]+string(alphabet[i]))
	}
	return cuts
}

// alphabetOf returns the characters that are likely in a place where c stands.
func (g guess) alphabetOf(c rune) []rune {
	if _, ok := slices.BinarySearch(g.alphabet, c); ok {
		return g.alphabet
	}
	for _, usual := range []string{"0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"} {
		if strings.ContainsRune(usual, c) {
			return []rune(usual)
		}
	}
	if c < utf8.RuneSelf || !unicode.IsLetter(c) {
		return nil
	}
	const script = 32 // most alphabets have about this many letters, side by side
	var neighbours []rune
	for next := c; next < c+script && unicode.IsLetter(next); next++ {
		neighbours = append(neighbours, next)
	}
	return neighbours
}

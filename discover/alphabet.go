package discover

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An alphabet is the characters of the names on a page, where they begin to differ.
type alphabet struct {
	chars []rune // in order
	// random says that the names are hashes or words, which use every place. A counter may stop anywhere.
	random bool
	// weights say how common each character is, unless all are alike.
	weights []float64
}

func (a alphabet) has(c rune) bool {
	_, found := slices.BinarySearch(a.chars, c)
	// A script with thousands of characters is only ever sampled.
	return found || c >= utf8.RuneSelf && len(a.chars) > 200
}

// minAlphabet is how many characters a place must have, not to be a separator or part of a word.
const minAlphabet = 8

// alphabetOf samples some sorted names, which differ from an offset on.
func alphabetOf(names []string, offset int) alphabet {
	if a, ok := randomAlphabet(names, offset); ok {
		return a
	}
	var seen [3][]rune
	for _, name := range names {
		rest := name[offset:]
		for i := 0; i < len(seen) && rest != ""; i++ {
			c, size := utf8.DecodeRuneInString(rest)
			if isSeparator(c) {
				break
			}
			seen[i], rest = append(seen[i], c), rest[size:]
		}
	}
	var all []rune
	for i, chars := range slices.Backward(seen[:]) {
		if i == 0 && len(all) > 0 {
			break // a page shows only a sliver of the first place, which would skew the others
		}
		slices.Sort(chars)
		if chars = slices.Compact(chars); len(chars) >= minAlphabet {
			all = append(all, chars...)
		}
	}
	slices.Sort(all)
	return alphabet{chars: slices.Compact(all)}
}

// randomAlphabet counts the characters just after those that set each name apart from
// the one before, since sorting has no say in them. After a counter they are all alike.
func randomAlphabet(names []string, offset int) (a alphabet, ok bool) {
	const perName = 5
	counts, total, previous := map[rune]int{}, 0, names[0]
	for _, name := range names[1:] {
		differs, taken := sharedLength(previous, name), 0
		for i, c := range name[offset:] {
			if taken == perName || isSeparator(c) {
				break
			}
			if offset+i <= differs {
				continue
			}
			if taken++; taken > 1 { // the first tends to be low, since this is the first name to begin so
				counts[c]++
				total++
			}
		}
		previous = name
	}
	if len(counts) < minAlphabet || total < len(names) {
		return a, false
	}
	a = alphabet{chars: slices.Sorted(maps.Keys(counts)), random: true}
	mean, chiSquare := float64(total)/float64(len(counts)), 0.0
	for _, c := range a.chars {
		n := float64(counts[c])
		if n > float64(total)/3 {
			return a, false
		}
		a.weights, chiSquare = append(a.weights, n), chiSquare+(n-mean)*(n-mean)/mean
	}
	if chiSquare < 3*float64(len(counts)) { // no more than chance
		a.weights = nil
	}
	return a, true
}

func isSeparator(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }

const decimal = "0123456789"

// usualAlphabet returns the characters that tend to stand where c does.
func usualAlphabet(c rune) string {
	for _, usual := range []string{decimal, "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"} {
		if strings.ContainsRune(usual, c) {
			return usual
		}
	}
	const script = 32 // most alphabets have about this many letters, side by side
	var neighbours []rune
	for next := c; next < c+script && unicode.IsLetter(next); next++ {
		neighbours = append(neighbours, next)
	}
	return string(neighbours)
}

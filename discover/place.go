package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A place is a part of a name that counts up as one: a character, or a field of a date.
type place struct {
	start, end int
	// values returns what may stand there, in order.
	values func() []string
	// counts is false for what looks like part of a fixed word.
	counts bool
}

var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)(?:[-_T ]?([0-2]\d)(?:[-_:.]?([0-5]\d)(?:[-_:.]?([0-5]\d))?)?)?`)
})

// placesOf divides a key from an offset on. The alphabet is that of names nearby.
func placesOf(key string, offset int, alphabet []rune) (places []place) {
	fields := dateFields(key, offset)
	for at := offset; at < len(key); at = places[len(places)-1].end {
		if len(fields) > 0 && fields[0].start == at {
			places, fields = append(places, fields[0]), fields[1:]
			continue
		}
		c, size := utf8.DecodeRuneInString(key[at:])
		_, learned := slices.BinarySearch(alphabet, c)
		// A script with thousands of characters is only ever sampled.
		learned = learned || c >= utf8.RuneSelf && len(alphabet) > 200
		values := func() []string {
			if learned {
				return strings.Split(string(alphabet), "")
			}
			return strings.Split(usualAlphabet(c), "")
		}
		places = append(places, place{at, at + size, values, learned || unicode.IsDigit(c)})
	}
	return places
}

// dateFields returns the year, month, day and so on of the first date in a key, from an offset on.
func dateFields(key string, offset int) (fields []place) {
	match := timestamp().FindStringSubmatchIndex(key[offset:])
	for i, bounds := range [][2]int{{}, {1, 12}, {1, 31}, {0, 23}, {0, 59}, {0, 59}} {
		if match == nil || match[2*i+2] < 0 {
			break
		}
		start, end := offset+match[2*i+2], offset+match[2*i+3]
		if i == 0 {
			const yearsAhead = 7
			year, _ := strconv.Atoi(key[start:end])
			bounds = [2]int{year - 1, year + yearsAhead}
		}
		values := func() (numbers []string) {
			for n := bounds[0]; n <= bounds[1]; n++ {
				numbers = append(numbers, fmt.Sprintf("%02d", n))
			}
			return numbers
		}
		fields = append(fields, place{start, end, values, true})
	}
	return fields
}

// usualAlphabet returns the characters that tend to stand where c does.
func usualAlphabet(c rune) string {
	for _, usual := range []string{"0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"} {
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

// sampledAlphabet returns, in order, the characters that names have just after an offset.
func sampledAlphabet(names []string, offset int) (alphabet []rune) {
	var seen [3][]rune
	for _, name := range names {
		rest := name[offset:]
		for i := 0; i < len(seen) && rest != ""; i++ {
			c, size := utf8.DecodeRuneInString(rest)
			seen[i], rest = append(seen[i], c), rest[size:]
		}
	}
	for i, chars := range slices.Backward(seen[:]) {
		if i == 0 && len(alphabet) > 0 {
			break // a page shows only a sliver of the first place, which would skew the others
		}
		slices.Sort(chars)
		// A place with few characters is more likely a separator or a word than a counter.
		if chars = slices.Compact(chars); len(chars) >= 8 {
			alphabet = append(alphabet, chars...)
		}
	}
	slices.Sort(alphabet)
	return slices.Compact(alphabet)
}

package discover

import (
	"fmt"
	"regexp"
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
	// weights say how common each value is, unless all are alike.
	weights []float64
	// counts is false for what looks like part of a fixed word.
	counts, isDate bool
}

func (p place) holds(offset int) bool { return p.start <= offset && offset < p.end }

var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)(?:[-_T ]?([0-2]\d)(?:[-_:.]?([0-5]\d)(?:[-_:.]?([0-5]\d))?)?)?`)
})

// placesOf divides a key from an offset on.
func placesOf(key string, offset int, nearby alphabet) (places []place) {
	learned := sync.OnceValue(func() []string { return strings.Split(string(nearby.chars), "") })
	fields := dateFields(key, offset)
	for at := offset; at < len(key); at = places[len(places)-1].end {
		if len(fields) > 0 && fields[0].start == at {
			places, fields = append(places, fields[0]), fields[1:]
			continue
		}
		c, size := utf8.DecodeRuneInString(key[at:])
		p := place{start: at, end: at + size, counts: unicode.IsDigit(c), values: func() []string { return strings.Split(usualAlphabet(c), "") }}
		if nearby.has(c) {
			p.values, p.weights, p.counts = learned, nearby.weights, true
		}
		places = append(places, p)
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
		fields = append(fields, place{start: start, end: end, values: values, counts: true, isDate: true})
	}
	return fields
}

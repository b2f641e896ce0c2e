package pattern

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A class is a set of code points as written. Negation is kept apart, since case folding comes before it.
type class struct {
	spans   []span
	negated bool
}

// A span is the code points from lo to hi, inclusive.
type span struct{ lo, hi rune }

// classSyntax is what differs between a class in a glob and one in a wildcard.
type classSyntax struct {
	dashes     []string
	shorthands bool // \d and its kin
}

var (
	globClass     = classSyntax{dashes: []string{"-"}, shorthands: true}
	wildcardClass = classSyntax{dashes: []string{"-", "–"}} // word processors turn 0-9 into 0–9
)

// posixClasses gives each class as pairs of bounds.
var posixClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "ascii": "\x00\x7f", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ",
	"upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
}

func posixSpans(name string) []span {
	var spans []span
	for bounds := posixClasses[name]; bounds != ""; bounds = bounds[2:] {
		spans = append(spans, span{rune(bounds[0]), rune(bounds[1])})
	}
	return spans
}

// shorthand takes \d, \w or \s, or a capital for the opposite.
func (s *scanner) shorthand() (class, bool) {
	if !s.sees(`\`) {
		return class{}, false
	}
	for _, name := range []string{"digit", "word", "space"} {
		if negated := s.take(`\` + strings.ToUpper(name[:1])); negated || s.take(`\`+name[:1]) {
			return class{posixSpans(name), negated}, true
		}
	}
	return class{}, false
}

// class parses […].
func (s *scanner) class(syntax classSyntax) (class, error) {
	start := s.pos
	s.take("[")
	c := class{negated: s.take("!") || s.take("^")}
	for len(c.spans) == 0 || !s.take("]") {
		if s.done() {
			return c, s.unclosed(start, "]")
		}
		spans, err := s.classMember(syntax)
		if err != nil {
			return c, err
		}
		c.spans = append(c.spans, spans...)
	}
	return c, nil
}

func (s *scanner) classMember(syntax classSyntax) ([]span, error) {
	start := s.pos
	if after, ok := strings.CutPrefix(s.rest(), "[:"); ok {
		name := after[:len(after)-len(strings.TrimLeftFunc(after, unicode.IsLetter))]
		if s.take("[:" + name + ":]") {
			if posixClasses[name] == "" {
				return nil, s.fail(start, "there is no such POSIX class", "Use alnum, alpha, ascii, blank, cntrl, digit, graph, lower, print, punct, space, upper, word or xdigit.")
			}
			return posixSpans(name), nil
		}
	}
	if syntax.shorthands {
		if c, ok := s.shorthand(); ok {
			return c.members(false), nil
		}
	}
	lo, err := s.classChar(syntax)
	if err != nil {
		return nil, err
	}
	isRange := slices.ContainsFunc(syntax.dashes, func(dash string) bool {
		return s.rest() != dash && !s.sees(dash+"]") && s.take(dash)
	})
	if !isRange {
		return []span{{lo, lo}}, nil
	}
	hi, err := s.classChar(syntax)
	if err == nil && hi < lo {
		err = s.fail(start, "this range runs backwards", "Put the lower character first, or put - last in the class if it stands for itself.")
	}
	return []span{{lo, hi}}, err
}

func (s *scanner) classChar(syntax classSyntax) (rune, error) {
	if slices.ContainsFunc(syntax.dashes, s.take) {
		return '-', nil
	}
	char, err := s.char()
	if err == nil && !utf8.ValidString(char) {
		err = s.fail(s.pos-1, "a class cannot hold a byte that is not UTF-8", "Write the byte outside the class, or let * take it.")
	}
	r, _ := utf8.DecodeRuneInString(char)
	return r, err
}

// members returns the code points of the class as sorted, disjoint spans. "/" is never among them.
func (c class) members(ignoreCase bool) []span {
	spans := slices.Clone(c.spans)
	if ignoreCase {
		spans = append(spans, otherCases(complement(complement(spans)))...)
	}
	if !c.negated {
		spans = complement(spans)
	}
	const firstSurrogate, lastSurrogate = 0xD800, 0xDFFF
	return complement(append(spans, span{'/', '/'}, span{firstSurrogate, lastSurrogate}))
}

// complement returns the code points outside the spans, sorted and disjoint. It sorts its argument.
func complement(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	var outside []span
	var next rune
	for _, s := range spans {
		if s.lo > next {
			outside = append(outside, span{next, s.lo - 1})
		}
		next = max(next, s.hi+1)
	}
	if next <= unicode.MaxRune {
		outside = append(outside, span{next, unicode.MaxRune})
	}
	return outside
}

// otherCases returns the code points that simple folding joins to those in the spans.
func otherCases(spans []span) []span {
	var others []span
	for _, s := range spans {
		for _, r := range foldCandidates(s) {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other < s.lo || other > s.hi {
					others = append(others, span{other, other})
				}
			}
		}
	}
	return others
}

// foldCandidates includes every code point of s that has another case, without visiting all of a wide span.
func foldCandidates(s span) []rune {
	if s.hi-s.lo > 256 {
		cased := casedRunes()
		from, _ := slices.BinarySearch(cased, s.lo)
		to, _ := slices.BinarySearch(cased, s.hi+1)
		return cased[from:to]
	}
	var all []rune
	for r := s.lo; r <= s.hi; r++ {
		all = append(all, r)
	}
	return all
}

var casedRunes = sync.OnceValue(func() []rune {
	var cased []rune
	for r := range rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi + 1) {
		if unicode.SimpleFold(r) != r {
			cased = append(cased, r)
		}
	}
	return cased
})

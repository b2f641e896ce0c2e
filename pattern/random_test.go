package pattern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"
)

// A scenario is a random selection with keys that it matches or nearly matches.
type scenario struct {
	*rand.Rand
	opts       Options
	globs      []plainGlob
	uncaptured []string // opts.Globs without their captures
	keys       []string
	moment     time.Time // the window and the keys' dates lie around it
}

// awkwardMoments are clock changes and the ends of months and years.
var awkwardMoments = []struct{ zone, instant string }{
	{"UTC", "2024-02-29T12:00:00Z"},
	{"UTC", "2100-03-01T00:00:00Z"},
	{"Asia/Kathmandu", "1999-12-31T18:15:00Z"},
	{"America/New_York", "2026-03-08T07:00:00Z"},    // an hour is skipped
	{"America/New_York", "2026-11-01T06:00:00Z"},    // an hour comes twice
	{"America/Sao_Paulo", "2017-10-15T03:00:00Z"},   // midnight is skipped
	{"America/St_Johns", "2006-10-29T02:31:00Z"},    // the clocks go back into the day before
	{"Australia/Lord_Howe", "2026-10-03T15:30:00Z"}, // half an hour is skipped
	{"Pacific/Apia", "2011-12-30T10:00:00Z"},        // a day is skipped
	{"Europe/Berlin", "2040-12-31T23:00:00Z"},       // beyond the zone's table of changes
}

// keyPieces include letters with three cases, and bytes that are not UTF-8.
var keyPieces = []string{"a", "b", "a", "b", "A", ".", "/", "/", "0", "1", "9", "-", "é", "É", "k", "\u212a", "東", "😀", "\xff", "\xb5", "\x00"}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func newScenario(seed uint64) *scenario {
	s := &scenario{Rand: rand.New(rand.NewPCG(seed, 1))}
	awkward := pick(s.Rand, awkwardMoments...)
	s.moment, _ = time.Parse(time.RFC3339, awkward.instant)
	s.opts = Options{NoDot: s.IntN(4) == 0, IgnoreCase: s.IntN(4) == 0}
	s.opts.Window.Location, _ = time.LoadLocation(awkward.zone)
	s.opts.Paths = pick(s.Rand, []string{""}, []string{""}, []string{"a"}, []string{"é/", "b/"}, []string{"a/", "a/b", "a-b"})
	s.opts.Exclude = pick(s.Rand, nil, nil, nil, []string{"a/b/"}, []string{"b"})
	if s.IntN(3) > 0 {
		s.opts.Window.After = s.nearTime()
	}
	if s.IntN(3) > 0 {
		s.opts.Window.Before = s.nearTime()
	}
	for want := 1 + s.IntN(3); len(s.globs) < want; {
		g := plainGlob{terms: s.sequence(1+s.IntN(6), 0, false), negated: len(s.globs) > 0 && s.IntN(2) == 0}
		s.uncaptured = append(s.uncaptured[:len(s.globs)], strings.Repeat("!", int(bit(g.negated)))+spell(g.terms))
		captures := 0
		g.terms = s.withCaptures(g.terms, &captures)
		text := spell(g.terms)
		if strings.HasPrefix(spell(unmarked(g.terms)), "./") || len(expand(g.terms)) > 20 {
			continue
		}
		if _, err := Compile(globs(text)); err != nil && strings.Contains(err.Error(), "too many ways") {
			continue
		}
		if g.negated {
			text = "!" + text
		}
		s.globs, s.opts.Globs = append(s.globs, g), append(s.opts.Globs, text)
		for range 12 {
			key := folderOf(pick(s.Rand, s.opts.Paths...)) + s.example(g.terms) + pick(s.Rand, "", "", "", "/a", "/.a")
			s.keys = append(s.keys, key, s.mutate(key))
		}
	}
	slices.Sort(s.keys)
	return s
}

// withCaptures puts captures around some runs of terms, and into alternatives. They are numbered from the left.
func (s *scenario) withCaptures(terms []term, count *int) (marked []term) {
	varies := func(t term) bool {
		return t.op == "*" || t.op == "**" || t.op == "class" || t.op == "date" || t.op == "!("
	}
	for len(terms) > 0 {
		t, run := terms[0], terms[:1+s.IntN(len(terms))]
		if *count < plainCaptures && s.IntN(4) == 0 && slices.ContainsFunc(run, varies) {
			number := *count
			*count++
			opening, closing := term{text: fmt.Sprintf("{c%d:", number), op: "open", capture: number}, term{text: "}", op: "close", capture: number}
			marked, terms = slices.Concat(marked, []term{opening}, s.withCaptures(run, count), []term{closing}), terms[len(run):]
			continue
		}
		if t.op == "braces" {
			t = group(t.op, s.withCaptures(t.choices[0], count), s.withCaptures(t.choices[1], count))
		}
		marked, terms = append(marked, t), terms[1:]
	}
	return marked
}

func group(op string, a, b []term) term {
	text := op + spell(a) + "|" + spell(b) + ")"
	if op == "braces" {
		text = "{" + spell(a) + "," + spell(b) + "}"
	}
	return term{text: text, op: op, choices: [][]term{a, b}}
}

func (s *scenario) nearTime() time.Time {
	unit := pick(s.Rand, 20*time.Minute, time.Hour, time.Hour, 12*time.Hour, 24*time.Hour, 240*time.Hour)
	return s.moment.Add(unit * time.Duration(s.IntN(7)-3))
}

func (s *scenario) mutate(key string) string {
	chars := strings.Split(key, "")
	i := s.IntN(len(chars) + 1)
	return strings.Join(chars[:i], "") + pick(s.Rand, keyPieces...) + strings.Join(chars[min(i+s.IntN(2), len(chars)):], "")
}

func (s *scenario) sequence(length, depth int, inGroup bool) []term {
	var terms []term
	for len(terms) < length {
		more := s.terms(depth, inGroup)
		starsMerge := strings.HasSuffix(spell(terms), "*") && strings.HasPrefix(spell(more), "*")
		if !starsMerge && (!inGroup || !strings.ContainsAny(spell(more), "/YMDH")) {
			terms = append(terms, more...)
		}
	}
	return terms
}

func (s *scenario) terms(depth int, inGroup bool) []term {
	switch n := s.IntN(22); {
	case n < 5:
		return []term{{text: pick(s.Rand, "a", "b", ".", "-", "1", "é", "K"), op: "char"}}
	case n < 7:
		return []term{slashTerm}
	case n < 9:
		return []term{{text: "*", op: "*"}}
	case n < 11:
		return pick(s.Rand, []term{globstarTerm}, []term{globstarTerm, slashTerm}, []term{slashTerm, globstarTerm})
	case n < 13:
		return []term{s.class()}
	case n < 14:
		return []term{s.numbers()}
	case n < 17 || depth > 1:
		return s.date()
	}
	op := pick(s.Rand, "braces", "braces", "braces", "@(", "?(", "*(", "+(", "!(", "!(", "(?=", "(?!", "(?<=", "(?<!")
	looks := strings.HasPrefix(op, "(?")
	choice := func() []term {
		for {
			terms := s.sequence(max(s.IntN(3), int(bit(looks))), depth+1, inGroup || op != "braces")
			opensLookahead := strings.HasPrefix(spell(terms), "?!(")
			if !opensLookahead && (!strings.HasPrefix(op, "(?<") || !holdsLookaround(withLookaheads(terms))) {
				return terms
			}
		}
	}
	terms := []term{group(op, choice(), choice())}
	if (looks || op == "!(") && s.IntN(2) == 0 {
		terms = append(terms, term{text: "*", op: "*"})
	}
	return terms
}

func holdsLookaround(terms []term) bool {
	return slices.ContainsFunc(terms, func(t term) bool {
		return strings.HasPrefix(t.op, "(?") || slices.ContainsFunc(t.choices, holdsLookaround)
	})
}

func (s *scenario) class() term {
	between := func(lo, hi rune) func(rune) bool { return func(r rune) bool { return lo <= r && r <= hi } }
	t := pick(s.Rand,
		term{text: "?", in: between(1, 0), negated: true},
		term{text: "[a-k]", in: between('a', 'k')},
		term{text: "[!a]", in: between('a', 'a'), negated: true},
		term{text: "[^[:upper:]]", in: between('A', 'Z'), negated: true},
		term{text: `\d`, in: between('0', '9')},
		term{text: "[--0]", in: between('-', '0')},
		term{text: "[é-東]", in: between('é', '東')})
	t.op = "class"
	return t
}

func (s *scenario) numbers() term {
	from, to, step, width := s.IntN(30)-10, s.IntN(130)-10, pick(s.Rand, 1, 1, 2, 7), pick(s.Rand, 0, 0, 4)
	if s.IntN(2) == 0 {
		from, to = to, from
	}
	t := term{text: fmt.Sprintf("{%0*d..%d..%d}", width, from, to, step), op: "numbers"}
	for n := min(from, to); n <= max(from, to); n++ {
		if (n-from)%step == 0 {
			t.values = append(t.values, fmt.Sprintf("%0*d", width, n))
		}
	}
	return t
}

// date returns some tokens, in the usual order or another.
func (s *scenario) date() []term {
	var terms []term
	separator := pick(s.Rand, nil, []term{slashTerm}, []term{{text: "-", op: "char"}})
	for i, f := range pick(s.Rand, []int{0}, []int{0, 1}, []int{0, 1, 2}, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}, []int{2, 1, 0}, []int{3, 1}, []int{2}) {
		t := term{text: plainTokens[f], op: "date"}
		for n := []int{1, 1, 1, 0}[f]; n <= []int{0, 12, 31, 23}[f]; n++ {
			t.values = append(t.values, fmt.Sprintf("%02d", n))
		}
		if i > 0 {
			terms = append(terms, separator...)
		}
		terms = append(terms, t)
	}
	return terms
}

// example returns a key that the terms are likely to match.
func (s *scenario) example(terms []term) (key string) {
	date := s.nearTime().In(pick(s.Rand, s.opts.Window.Location, s.opts.Window.Location, time.UTC))
	for _, t := range terms {
		switch t.op {
		case "char":
			key += t.text
		case "open", "close", "(?=", "(?!", "(?<=", "(?<!":
		case "date":
			key += date.Format([]string{"2006", "01", "02", "15"}[slices.Index(plainTokens, t.text)])
		case "numbers":
			key += pick(s.Rand, t.values...)
		case "class":
			key += pick(s.Rand, keyPieces...)
		case "*", "**", "!(":
			for range s.IntN(3) {
				key += pick(s.Rand, pick(s.Rand, keyPieces...), pick(s.Rand, keyPieces...), s.nearTime().Format("2006010215"))
			}
		default:
			key += s.example(pick(s.Rand, t.choices...))
		}
	}
	return key
}

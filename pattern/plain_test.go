package pattern

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// This file is a second, plain reading of docs/patterns.md that shares no code with the package: it expands braces
// and backtracks. It needs no parser, since random_test.go builds each glob's terms along with its text.

type term struct {
	text    string
	op      string // "char", "class", "*", "**", "braces", "numbers", "date", "open", "close", or a group's opener
	in      func(rune) bool
	negated bool
	values  []string
	choices [][]term
	capture int // for "open" and "close"
}

type plainGlob struct {
	terms   []term
	negated bool
}

func spell(terms []term) (text string) {
	for _, t := range terms {
		text += t.text
	}
	return text
}

// withLookaheads reads each !(…) before a star as a lookahead and a star.
func withLookaheads(terms []term) (read []term) {
	for i, t := range terms {
		t.choices = slices.Clone(t.choices)
		for j := range t.choices {
			t.choices[j] = withLookaheads(t.choices[j])
		}
		if next := unmarked(terms[i+1:]); t.op == "!(" && len(next) > 0 && (next[0].op == "*" || next[0].op == "**") {
			t.op = "(?!"
			read, t = append(read, t), term{op: "*"}
		}
		read = append(read, t)
	}
	return read
}

func (t term) isMark() bool { return t.op == "open" || t.op == "close" }

func unmarked(terms []term) []term { return slices.DeleteFunc(slices.Clone(terms), term.isMark) }

func expand(terms []term) [][]term {
	i := slices.IndexFunc(terms, func(t term) bool { return t.op == "braces" })
	if i < 0 {
		return [][]term{terms}
	}
	var all [][]term
	for _, choice := range terms[i].choices {
		all = append(all, expand(slices.Concat(terms[:i], choice, terms[i+1:]))...)
	}
	return all
}

// withContents adds the glob that a named folder stands for.
func withContents(terms []term) [][]term {
	plain := unmarked(terms)
	if len(plain) == 0 {
		return nil
	}
	if plain[len(plain)-1].text == "/" {
		return [][]term{append(slices.Clone(terms), globstarTerm)}
	}
	for _, t := range slices.Backward(plain) {
		if t.text == "/" {
			break
		}
		if t.op != "char" && t.op != "numbers" && t.op != "date" {
			return [][]term{terms}
		}
	}
	return [][]term{terms, append(slices.Clone(terms), slashTerm, globstarTerm)}
}

// offsets holds where the first {YYYY}, {MM}, {DD} and {HH} matched, and then where each capture starts and ends.
type offsets [4 + 2*plainCaptures]int

const absent, plainCaptures = 1 << 20, 3

// rank is least for the fit that counts.
func (at offsets) rank() []int {
	rank := slices.Clone(at[:4])
	for i := 4; i < len(at); i += 2 {
		if at[i] == absent {
			rank = append(rank, absent, absent)
		} else {
			rank = append(rank, at[i]-at[i+1], at[i])
		}
	}
	return rank
}

var (
	plainTokens  = []string{"{YYYY}", "{MM}", "{DD}", "{HH}"}
	slashTerm    = term{text: "/", op: "char"}
	globstarTerm = term{text: "**", op: "**"}
)

type plainMatcher struct {
	Options
	key string

	looking bool // within a lookaround, where wildcards see a leading dot
}

func (m plainMatcher) hidden(i int) bool {
	return m.NoDot && !m.looking && strings.HasPrefix(m.key[i:], ".") && (i == 0 || m.key[i-1] == '/')
}

// stops lists the ends of characters from i to the end of its name.
func (m plainMatcher) stops(i int) []int {
	stops := []int{i}
	for i < len(m.key) && m.key[i] != '/' {
		_, size := utf8.DecodeRuneInString(m.key[i:])
		i += size
		stops = append(stops, i)
	}
	return stops
}

func (m plainMatcher) holds(in func(rune) bool, r rune) bool {
	for other := unicode.SimpleFold(r); m.IgnoreCase && other != r; other = unicode.SimpleFold(other) {
		if in(other) {
			return true
		}
	}
	return in(r)
}

// match calls done for each way that terms match from offset i.
func (m plainMatcher) match(terms []term, i int, startsSegment bool, at offsets, done func(int, offsets)) {
	if len(terms) == 0 {
		done(i, at)
		return
	}
	t, rest := terms[0], terms[1:]
	then := func(j int, at offsets) { m.match(rest, j, t.text == "/", at, done) }
	r, size := utf8.DecodeRuneInString(m.key[i:])
	isChar := size > 1 || size == 1 && r != utf8.RuneError
	following := unmarked(rest)
	switch {
	case t.isMark():
		at[4+2*t.capture+int(bit(t.op == "close"))] = i
		m.match(rest, i, startsSegment, at, done)
	case strings.HasPrefix(t.op, "(?"):
		if m.looksAround(t, i) != strings.HasSuffix(t.op, "!") {
			then(i, at)
		}
	case t.op == "char":
		if isChar && m.holds(func(r rune) bool { return string(r) == t.text }, r) {
			then(i+size, at)
		}
	case t.op == "class":
		if isChar && r != '/' && !m.hidden(i) && m.holds(t.in, r) != t.negated {
			then(i+size, at)
		}
	case t.op == "**" && startsSegment && (len(following) == 0 || following[0].text == "/"):
		if marks := slices.IndexFunc(rest, func(t term) bool { return !t.isMark() }); marks >= 0 {
			m.match(slices.Concat(rest[:marks], rest[marks+1:]), i, true, at, done)
		}
		for j := i; j <= len(m.key) && !m.hidden(j); j++ {
			then(j, at)
		}
	case t.op == "*" || t.op == "**" || t.op == "!(":
		for _, j := range m.stops(i) {
			if !m.hidden(i) && !m.takesExactly(t.choices, i, j) {
				then(j, at)
			}
		}
	case t.op == "numbers" || t.op == "date":
		if f := slices.Index(plainTokens, t.text); f >= 0 {
			at[f] = min(at[f], i)
		}
		for _, value := range t.values {
			if strings.HasPrefix(m.key[i:], value) {
				then(i+len(value), at)
			}
		}
		if digits := m.key[i:min(i+4, len(m.key))]; t.text == "{YYYY}" && len(digits) == 4 && strings.Trim(digits, "0123456789") == "" {
			then(i+4, at)
		}
	case t.op == "*(" || t.op == "+(":
		m.repeat(t, i, at, then)
	default:
		if t.op == "?(" {
			then(i, at)
		}
		for _, choice := range t.choices {
			m.match(choice, i, false, at, then)
		}
	}
}

// takesExactly reports whether one of the choices matches from i to j, seeing nothing beyond j.
func (m plainMatcher) takesExactly(choices [][]term, i, j int) (found bool) {
	m.key = m.key[:j]
	for _, choice := range choices {
		m.match(choice, i, false, offsets{}, func(end int, _ offsets) { found = found || end == j })
	}
	return found
}

func (m plainMatcher) looksAround(t term, i int) bool {
	m.looking = true
	if strings.HasPrefix(t.op, "(?<") {
		return slices.ContainsFunc(m.stops(strings.LastIndex(m.key[:i], "/")+1), func(from int) bool { return from <= i && m.takesExactly(t.choices, from, i) })
	}
	found := false
	for _, choice := range t.choices {
		m.match(choice, i, false, offsets{}, func(int, offsets) { found = true })
	}
	return found
}

func (m plainMatcher) repeat(t term, i int, at offsets, then func(int, offsets)) {
	ends := map[int]bool{}
	var again func(int, offsets)
	again = func(from int, _ offsets) {
		for _, choice := range t.choices {
			m.match(choice, from, false, at, func(j int, _ offsets) {
				if !ends[j] {
					ends[j] = true
					again(j, at)
				}
			})
		}
	}
	again(i, at)
	if t.op == "*(" {
		ends[i] = true
	}
	for j := range ends {
		then(j, at)
	}
}

// date returns the year, month, day and hour at the offsets, as far as they go, and whether that date exists.
func (m plainMatcher) date(at offsets) (parts []int, exists bool) {
	for f := 0; f < 4 && at[f] != absent; f++ {
		value, _ := strconv.Atoi(m.key[at[f] : at[f]+len(plainTokens[f])-2])
		parts = append(parts, value)
	}
	return parts, len(parts) < 3 || plainReading(parts).Day() == parts[2]
}

func plainReading(parts []int) time.Time {
	all := append(slices.Clone(parts), []int{0, 1, 1, 0}[len(parts):]...)
	return time.Date(all[0], time.Month(all[1]), all[2], all[3], 0, 0, 0, time.UTC)
}

// plainStart steps through time until the local clock shows the date.
func plainStart(parts []int, loc *time.Location) time.Time {
	reading := plainReading(parts)
	for t := reading.Add(-16 * time.Hour); ; t = t.Add(15 * time.Minute) {
		if _, offset := t.In(loc).Zone(); !t.Add(time.Duration(offset) * time.Second).Before(reading) {
			return t
		}
	}
}

// bestFit returns the offsets of least rank at which g matches the whole key.
func (m plainMatcher) bestFit(g plainGlob) (best offsets, found bool) {
	text := spell(g.terms)
	none := offsets(slices.Repeat([]int{absent}, len(best)))
	for _, path := range m.Paths {
		if path != "" {
			path = strings.TrimSuffix(path, "/") + "/"
		}
		if !strings.HasPrefix(m.key, path) {
			continue
		}
		if text == "**" || strings.HasPrefix(text, "**/") {
			path = ""
		}
		for _, expansion := range expand(withLookaheads(g.terms)) {
			for _, terms := range withContents(expansion) {
				m.match(terms, len(path), true, none, func(end int, at offsets) {
					if _, exists := m.date(at); end == len(m.key) && exists && (!found || slices.Compare(at.rank(), best.rank()) < 0) {
						best, found = at, true
					}
				})
			}
		}
	}
	return best, found
}

// captures returns those of the last glob that matches.
func (m plainMatcher) captures(globs []plainGlob) (captures []Capture) {
	for _, g := range slices.Backward(globs) {
		if at, found := m.bestFit(g); found {
			for i := range plainCaptures {
				if start, end := at[4+2*i], at[5+2*i]; start != absent {
					captures = append(captures, Capture{"c" + strconv.Itoa(i), m.key[start:end]})
				}
			}
			break
		}
	}
	return captures
}

// decide returns whether the globs select the key, and whether the window then does.
func (m plainMatcher) decide(globs []plainGlob, t time.Time) (matches, selects bool) {
	if m.key == "" || slices.ContainsFunc(m.Exclude, func(prefix string) bool { return strings.HasPrefix(m.key, prefix) }) {
		return false, false
	}
	for _, g := range slices.Backward(globs) {
		at, found := m.bestFit(g)
		if !found {
			continue
		}
		if parts, _ := m.date(at); len(parts) > 0 {
			start := plainStart(parts, m.Window.Location)
			parts[len(parts)-1]++
			if end := plainStart(parts, m.Window.Location); !t.Before(end) {
				t = end.Add(-1)
			}
			if t.Before(start) {
				t = start
			}
		}
		within := (m.Window.After.IsZero() || !t.Before(m.Window.After)) && (m.Window.Before.IsZero() || t.Before(m.Window.Before))
		return !g.negated, !g.negated && within
	}
	return false, false
}

package pattern

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"
)

// Date returns the period that the date tokens of the deciding glob name in key. It returns false if no glob
// decides the key, or if that glob has no {YYYY}.
func (p *Pattern) Date(key string) (Period, bool) {
	return p.fit(key).period(p.opts.Window.location())
}

// A fit is where the date tokens and captures of the deciding glob lie in a key.
type fit struct {
	key   string
	names []string // of the captures
	tracker
}

func (p *Pattern) fit(key string) fit {
	end := p.m.walk(p.m.initial, key)
	if end.rule == noRule || !p.m.rules[end.rule].hasFields() {
		return fit{key: key}
	}
	return fit{key, p.m.rules[end.rule].captures, p.m.locate(key, end.rule)}
}

// token returns the digits that a date token took.
func (f fit) token(of field) (string, bool) {
	if f.date.read&(1<<of) == 0 {
		return "", false
	}
	return f.key[f.ends[of]-(of.end()-of.start()) : f.ends[of]], true
}

func (f fit) period(loc *time.Location) (Period, bool) {
	tokens := f.date.tokens()
	if tokens == 0 {
		return Period{}, false
	}
	values := [fields]int{month: 1, day: 1}
	for of := range field(tokens) {
		digits, _ := f.token(of)
		values[of], _ = strconv.Atoi(digits)
	}
	reading := time.Date(values[year], time.Month(values[month]), values[day], values[hour], 0, 0, 0, time.UTC)
	return periodOf(reading, tokens, loc), true
}

func (f fit) captures() []Capture {
	var captures []Capture
	for i, e := range f.extents {
		if e != notTaken {
			captures = append(captures, Capture{f.names[i], f.key[e.start:e.end]})
		}
	}
	return captures
}

// A tracker is a thread with the offsets at which its date tokens ended, and the extents of its rule's captures.
// The ends that it has not reached lie beyond the key.
type tracker struct {
	thread
	ends    [fields]int
	extents []extent // shared between trackers, so never changed in place
}

type extent struct{ start, end int }

// notTaken is shorter than any text.
var notTaken = extent{0, -1}

// compareFits puts the better fit first. Two trackers with equal threads have the same future, so the better of them
// stays the better.
func compareFits(a, b tracker) int {
	if c := slices.Compare(a.ends[:], b.ends[:]); c != 0 {
		return c
	}
	return slices.CompareFunc(a.extents, b.extents, func(a, b extent) int {
		return cmp.Or(cmp.Compare(b.end-b.start, a.end-a.start), cmp.Compare(a.start, b.start))
	})
}

// A locator finds the best fit of a rule to a key that the rule matches. States forget where they read a token, so it
// runs the threads themselves: in linear time still, but far slower than a walk.
type locator struct {
	stepper
	rule   int32
	beyond int
	took   []tracker // those that took the input
	marked []tracker // those that stand at a capture's mark, and have yet to take it
}

func (m *machine) locate(key string, rule int32) tracker {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := locator{rule: rule, beyond: len(key) + 1}
	trackers := []tracker{{
		thread{pc: m.start}, [fields]int{l.beyond, l.beyond, l.beyond, l.beyond},
		slices.Repeat([]extent{notTaken}, len(m.rules[rule].captures)),
	}}
	at := m.initial.at
	for i := 0; i <= len(key); i++ {
		input := endOfKey
		if i < len(key) {
			input = int(key[i])
		}
		m.trim()
		for len(trackers) > 0 { // a mark changes the order, so those that pass one go on in a round of their own
			s := m.stepper(at, input)
			s.stopsAtMarks, s.stack, s.out, s.atMarks = true, l.stack, l.out, l.atMarks
			l.stepper = s
			for _, from := range bestFirst(trackers) { // so that where threads merge, the best goes on
				l.follow(from, i)
			}
			trackers = l.passFirstMark(trackers[:0])
		}
		trackers, l.took, at = l.took, trackers, m.after(at, byte(input))
	}
	return slices.MinFunc(trackers, compareFits)
}

// follow runs one tracker over the input at offset.
func (l *locator) follow(from tracker, offset int) {
	l.out, l.atMarks = l.out[:0], l.atMarks[:0]
	l.run(from.thread)
	for _, t := range l.out {
		if in := &l.insts[t.pc]; in.lastRule < l.rule || t.pc < l.pathsEnd && in.op == opAnything || l.input == endOfKey && in.arg != l.rule {
			continue
		}
		next := tracker{t, from.ends, from.extents}
		if completed := t.date.read &^ from.date.read; completed != 0 {
			next.ends[bits.TrailingZeros8(completed)] = offset + 1
		}
		l.took = append(l.took, next)
	}
	for _, t := range l.atMarks {
		in := &l.insts[t.pc]
		i := slices.Index(l.rules[l.rule].captures, l.markNames[in.arg])
		if i < 0 { // it is on its way to another rule
			continue
		}
		extents := slices.Clone(from.extents)
		if extents[i].end = offset; in.op == opOpen {
			extents[i] = extent{offset, l.beyond}
		}
		l.marked = append(l.marked, tracker{t, from.ends, extents})
	}
}

// passFirstMark moves on the trackers at the earliest mark, and appends them to passed. No other can come to that mark
// any more, so each mark takes one round. Programs are compiled from the end, so the earliest has the highest number.
func (l *locator) passFirstMark(passed []tracker) []tracker {
	var first int32
	for _, t := range l.marked {
		first = max(first, t.pc)
	}
	l.marked = slices.DeleteFunc(l.marked, func(t tracker) bool {
		if t.pc != first {
			return false
		}
		t.pc = l.insts[first].next
		passed = append(passed, t)
		return true
	})
	return passed
}

// bestFirst sorts the trackers, keeping only the best of those with equal threads.
func bestFirst(trackers []tracker) []tracker {
	slices.SortFunc(trackers, func(a, b tracker) int {
		if c := compareThreads(a.thread, b.thread); c != 0 {
			return c
		}
		return compareFits(a, b)
	})
	trackers = slices.CompactFunc(trackers, func(a, b tracker) bool { return a.thread == b.thread })
	slices.SortStableFunc(trackers, compareFits)
	return trackers
}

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
	end := p.m.walk(p.m.initial, key)
	if end.rule == noRule || !p.m.rules[end.rule].dated {
		return Period{}, false
	}
	found := p.m.locate(key, end.rule)
	tokens := found.date.tokens()
	if tokens == 0 {
		return Period{}, false
	}
	values := [fields]int{month: 1, day: 1}
	for f := range field(tokens) {
		digits := f.end() - f.start()
		values[f], _ = strconv.Atoi(key[found.ends[f]-digits : found.ends[f]])
	}
	reading := time.Date(values[year], time.Month(values[month]), values[day], values[hour], 0, 0, 0, time.UTC)
	return periodOf(reading, tokens, p.opts.Window.location()), true
}

// A tracker is a thread with the offsets at which its date tokens ended. Those not yet read lie beyond the key.
type tracker struct {
	thread
	ends [fields]int
}

// locate finds the leftmost place where the tokens of a rule fit a key that the rule matches. States forget where
// they read a token, so this runs the threads themselves: in linear time still, but far slower than a walk.
func (m *machine) locate(key string, rule int32) tracker {
	m.mu.Lock()
	defer m.mu.Unlock()
	beyond := len(key) + 1
	trackers := []tracker{{thread{pc: m.start}, [fields]int{beyond, beyond, beyond, beyond}}}
	var next []tracker
	var out, stack []thread
	at := m.initial.at
	for i := 0; i <= len(key); i++ {
		input := endOfKey
		if i < len(key) {
			input = int(key[i])
		}
		m.trim()
		s := m.stepper(at, input)
		s.stack = stack
		for _, from := range trackers { // leftmost first, so that where threads merge, the leftmost goes on
			s.out = out[:0]
			s.run(from.thread)
			for _, t := range s.out {
				if in := &m.insts[t.pc]; input == endOfKey && in.arg == rule {
					return from
				} else if in.lastRule >= rule {
					next = append(next, from.movedTo(t, i+1))
				}
			}
			out = s.out
		}
		trackers, next, stack, at = leftmostFirst(next), trackers[:0], s.stack, m.after(at, byte(input))
	}
	return tracker{}
}

func (from tracker) movedTo(t thread, offset int) tracker {
	if completed := t.date.read &^ from.date.read; completed != 0 {
		from.ends[bits.TrailingZeros8(completed)] = offset
	}
	return tracker{t, from.ends}
}

// leftmostFirst sorts the trackers, keeping only the leftmost of those with equal threads.
func leftmostFirst(trackers []tracker) []tracker {
	byEnds := func(a, b tracker) int { return slices.Compare(a.ends[:], b.ends[:]) }
	slices.SortFunc(trackers, func(a, b tracker) int { return cmp.Or(compareThreads(a.thread, b.thread), byEnds(a, b)) })
	trackers = slices.CompactFunc(trackers, func(a, b tracker) bool { return a.thread == b.thread })
	slices.SortStableFunc(trackers, byEnds)
	return trackers
}

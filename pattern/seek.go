package pattern

import (
	"slices"
	"unicode/utf8"
)

// Live reports whether a selected key may start with prefix. False is certain: see State.Dead.
func (p *Pattern) Live(prefix string) bool { return !p.Start().Walk(prefix).Dead() }

// Seek returns where a listing that has reached from should go on: no selected key is at or after from and yet
// before the result. It returns false if no selected key is at or after from.
//
// The result is the least live string at or after from, extended up to the next wildcard. It may itself be a
// selected key, and it need not be UTF-8.
func (p *Pattern) Seek(from string) (string, bool) {
	// trail[i] is the state after from[:i], as far as that is live.
	trail := make([]State, 0, 128)
	for s := p.Start(); !s.Dead(); s = s.Step(from[len(trail)-1]) {
		if trail = append(trail, s); len(trail) > len(from) {
			return s.extend([]byte(from)), true
		}
	}
	for i, s := range slices.Backward(trail) {
		if from[i] == 0xFF {
			continue
		}
		if b, ok := s.NextLive(from[i] + 1); ok {
			return s.Step(b).extend(append([]byte(from[:i]), b)), true
		}
	}
	return "", false
}

// extend appends the least live byte to the prefix that led to s, while that skips anything and ends somewhere.
func (s State) extend(prefix []byte) string {
	for passed := make([]State, 0, 64); !s.Accepts() && len(passed) < maxKeyBytes; {
		b, ok := s.NextLive(0)
		passed = append(passed, s)
		if s = s.Step(b); !ok || b == 0 || slices.Contains(passed, s) {
			break
		}
		prefix = append(prefix, b)
	}
	return string(prefix)
}

// A stem is a live prefix with its state.
type stem struct {
	text  string
	state State
}

func (s stem) add(b byte) stem { return stem{s.text + string([]byte{b}), s.state.Step(b)} }

// Prefixes returns at most most prefixes (or one, if most is less) that between them cover every selected key that
// starts with under. They start with under, and are sorted, disjoint and as long as most allows. They are valid
// UTF-8 if under is. There are none if under is dead.
func (p *Pattern) Prefixes(under string, most int) []string {
	first := stem{under, p.Start().Walk(under)}
	if first.state.Dead() {
		return nil
	}
	// Splitting goes by breadth, so that no branch uses up what is allowed before the others have had a turn.
	var prefixes []string
	for queue, deadEnds := []stem{first}, 0; len(queue) > 0; {
		s := queue[0]
		queue = queue[1:]
		parts, ok := s.split(max(most-len(prefixes)-len(queue), 1))
		for ok && len(parts) == 1 {
			s = parts[0]
			parts, ok = s.split(max(most-len(prefixes)-len(queue), 1))
		}
		if ok && len(parts) == 0 {
			deadEnds++
		}
		if ok && deadEnds <= maxDeadEnds {
			queue = append(queue, parts...)
		} else {
			prefixes = append(prefixes, s.text)
		}
	}
	slices.Sort(prefixes)
	return prefixes
}

// split returns the live stems that are one character longer, if they cover s and there are at most most.
func (s stem) split(most int) (parts []stem, ok bool) {
	var complete func(stem) bool
	complete = func(part stem) bool {
		if char := part.text[len(s.text):]; utf8.FullRuneInString(char) {
			parts = append(parts, part)
			return utf8.ValidString(char) && len(parts) <= most
		}
		if part.state.Accepts() {
			return false
		}
		for b := range part.state.liveBytes {
			if !complete(part.add(b)) {
				return false
			}
		}
		return true
	}
	ok = len(s.text) < maxKeyBytes && complete(s)
	return parts, ok
}

// Names returns, sorted and without a trailing "/", the names directly in folder that may be or hold a selected
// key. The folder is "" or ends in "/". It returns false if there are more than most, or if one of them is "", "."
// or "..", which a file system would take for another folder.
func (p *Pattern) Names(folder string, most int) ([]string, bool) {
	var names []string
	var path []State
	var collect func(stem) bool
	deadEnds := 0
	collect = func(s stem) bool {
		before := len(names)
		if len(path) > maxKeyBytes || slices.Contains(path, s.state) { // a loop has no end of names
			return false
		}
		if s.text != "" && s.state.Accepts() || !s.state.Step('/').Dead() {
			if names = append(names, s.text); len(names) > most || s.text == "" || s.text == "." || s.text == ".." {
				return false
			}
		}
		path = append(path, s.state)
		for b := range s.state.liveBytes {
			if b != '/' && !collect(s.add(b)) {
				return false
			}
		}
		path = path[:len(path)-1]
		if len(names) == before {
			deadEnds++
		}
		return deadEnds <= maxDeadEnds
	}
	if !collect(stem{state: p.Start().Walk(folder)}) {
		return nil, false
	}
	return names, true
}

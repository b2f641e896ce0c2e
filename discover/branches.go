package discover

import (
	"strings"
	"sync"

	"example.com/sluice/pattern"
)

// maxBranches is enough for a quarter of a year, hour by hour.
const maxBranches = 2500

// branches returns, in order, the prefixes that the pattern spells out beneath
// one prefix: months, days, words in braces. It takes one level of folders at a
// time, and stops before a level that is open-ended or would make more than most.
//
// Branches are guesses at where keys lie, and need not cover them all.
func branches(p *pattern.Pattern, prefix string, most int) []string {
	level := []branch{{prefix, p.Start().Walk(prefix)}}
	for {
		next, ok := nextLevel(level, most)
		if !ok {
			break
		}
		level = next
	}
	prefixes := make([]string, len(level))
	for i, b := range level {
		prefixes[i] = b.prefix
	}
	return prefixes
}

type branch struct {
	prefix string
	state  pattern.State
}

// nextLevel extends each branch to the next slash or wildcard, and fails if none grows.
func nextLevel(level []branch, most int) (next []branch, ok bool) {
	var extend func(b branch, atStart bool) bool
	extend = func(b branch, atStart bool) bool {
		choices := fewLiveBytes(b.state)
		if len(choices) == 0 || b.state.Accepts() || !atStart && isFolder(b.prefix) {
			next = append(next, b)
			return len(next) <= most
		}
		ok = true
		for _, c := range choices {
			longer := branch{b.prefix + string([]byte{c}), b.state.Step(c)}
			if len(longer.prefix) > maxRequestKey || longer.state == b.state || !extend(longer, false) {
				return false
			}
		}
		return true
	}
	for _, b := range level {
		if !extend(b, true) {
			return nil, false
		}
	}
	return next, ok
}

// fewLiveBytes returns the bytes that can come next, or none where a wildcard allows many.
func fewLiveBytes(s pattern.State) []byte {
	const few = 24 // fewer than the letters of the alphabet
	var choices []byte
	for c := range liveBytes(s) {
		if choices = append(choices, c); len(choices) > few {
			return nil
		}
	}
	return choices
}

func liveBytes(s pattern.State) func(yield func(byte) bool) {
	return func(yield func(byte) bool) {
		for c, ok := s.NextLive(0); ok && yield(c) && c < 0xff; {
			c, ok = s.NextLive(c + 1)
		}
	}
}

// narrowsFurtherDown reports whether a wildcard for folders comes next, with some
// level beneath it that takes only certain names.
func narrowsFurtherDown(s pattern.State) bool {
	const anyName, deepest = "~", 8
	for range deepest {
		if s = s.Walk(anyName + "/"); s.Dead() {
			return false
		}
		if s.Walk(anyName).Dead() {
			return true
		}
	}
	return false
}

// flatness remembers the states after which no key has another slash.
type flatness struct {
	mu    sync.Mutex
	known map[pattern.State]bool
}

// maxFlatStates bounds both a search and what is remembered of searches.
const maxFlatStates = 1000

// isFlat reports whether it is certain that no selected key lies in a subfolder
// beyond prefix. A listing there may as well roll subfolders up.
func (f *flatness) isFlat(p *pattern.Pattern, prefix string) bool {
	start := p.Start().Walk(prefix)
	f.mu.Lock()
	defer f.mu.Unlock()
	flat, ok := f.known[start]
	if !ok {
		if flat = neverMeetsSlash(start); f.known == nil || len(f.known) == maxFlatStates {
			f.known = map[pattern.State]bool{}
		}
		f.known[start] = flat
	}
	return flat
}

func neverMeetsSlash(start pattern.State) bool {
	seen := map[pattern.State]bool{start: true}
	for pending := []pattern.State{start}; len(pending) > 0; {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if len(seen) > maxFlatStates || !s.Step('/').Dead() {
			return false
		}
		previous := s
		for c := range liveBytes(s) {
			if next := s.Step(c); next != previous && !seen[next] {
				seen[next], pending, previous = true, append(pending, next), next
			}
		}
	}
	return true
}

// overlapping returns the sorted prefixes under which some key of a span may lie.
func overlapping(prefixes []string, s span) []string {
	for len(prefixes) > 0 && prefixes[0] < s.from && !strings.HasPrefix(s.from, prefixes[0]) {
		prefixes = prefixes[1:]
	}
	for s.to != "" && len(prefixes) > 0 && prefixes[len(prefixes)-1] >= s.to {
		prefixes = prefixes[:len(prefixes)-1]
	}
	return prefixes
}

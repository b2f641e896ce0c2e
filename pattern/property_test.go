package pattern

import (
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

var scenarios = flag.Uint64("scenarios", 800, "how many random selections each property test tries")

// forScenarios compiles each random selection, some with so little cache and patience that both run out.
func forScenarios(t *testing.T, check func(*scenario, *Pattern)) {
	for seed := range *scenarios {
		s := newScenario(seed)
		p := mustCompile(t, s.opts)
		if seed%8 == 0 {
			p.m.budget, p.m.patience = 256<<10, minSearchWork
		}
		if check(s, p); t.Failed() {
			t.Fatalf("seed %d: %+v", seed, s.opts)
		}
	}
}

func mustCompile(t testing.TB, opts Options) *Pattern {
	t.Helper()
	p, err := Compile(opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAgreesWithPlainMatcher(t *testing.T) {
	var tried, matched, selected, captured int
	forScenarios(t, func(s *scenario, p *Pattern) {
		for _, key := range s.keys {
			modTime, plain := s.nearTime(), plainMatcher{Options: s.opts, key: key}
			matches, selects := plain.decide(s.globs, modTime)
			d := p.Decide(key, modTime)
			if p.Match(key) != matches || p.Select(key, modTime) != selects || d.Selected != selects {
				t.Errorf("%q at %v: Match %t, Select %t, %v; want %t, %t", key, modTime, p.Match(key), p.Select(key, modTime), d, matches, selects)
			}
			if !d.ByModTime && p.Select(key, s.nearTime()) != selects {
				t.Errorf("%q depends on its time, and the decision says not", key)
			}
			if matches {
				if got, want := p.Captures(key), plain.captures(s.globs); !slices.Equal(got, want) {
					t.Errorf("%q: captures %q, want %q", key, got, want)
				}
				captured += len(d.Captures)
			}
			tried, matched, selected = tried+1, matched+int(bit(matches)), selected+int(bit(selects))
		}
	})
	if selected < tried/20 || matched-selected < tried/20 || matched > tried*9/10 || captured < tried/20 {
		t.Errorf("lopsided scenarios: %d keys, %d matched, %d selected, %d captures", tried, matched, selected, captured)
	}
}

func TestCapturesDoNotChangeWhatIsListed(t *testing.T) {
	forScenarios(t, func(s *scenario, p *Pattern) {
		opts := s.opts
		opts.Globs = s.uncaptured
		// A leading ** is matched against the whole key, and one in a capture is not.
		if slices.Equal(opts.Globs, s.opts.Globs) || opts.Paths[0] != "" || s.IntN(2) > 0 {
			return
		}
		without := mustCompile(t, opts)
		for _, key := range s.keys {
			got, gotOK := p.Seek(key)
			want, wantOK := without.Seek(key)
			if exact := min(p.m.patience, without.m.patience) == searchWork; exact && (gotOK != wantOK || !strings.HasPrefix(got, want) && !strings.HasPrefix(want, got)) {
				t.Errorf("Seek(%q) = %q, and %q without captures", key, got, want)
			}
			if p.Live(key) && !without.Live(key) && p.m.patience == searchWork {
				t.Errorf("%q is pruned only without captures", key)
			}
		}
	})
}

func TestSeekingSkipsNoSelectedKey(t *testing.T) {
	forScenarios(t, func(s *scenario, p *Pattern) {
		selected := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool {
			w := s.opts.Window
			return !p.Select(key, w.After) && !p.Select(key, w.Before.Add(-1)) && !p.Select(key, s.moment)
		})
		for _, key := range s.keys {
			checkSeek(t, p, key[:s.IntN(len(key)+1)], selected)
			checkSeek(t, p, key+"\x00", selected)
		}
		for _, key := range selected {
			checkStates(t, p, key)
			checkNames(t, p, key)
		}
		for _, most := range []int{1, 3, 40} {
			chars := strings.Split(pick(s.Rand, s.keys...), "")
			checkPrefixes(t, p, "", most, selected)
			checkPrefixes(t, p, strings.Join(chars[:s.IntN(len(chars)+1)], ""), most, selected)
		}
	})
}

func checkSeek(t *testing.T, p *Pattern, from string, selected []string) {
	to, ok := p.Seek(from)
	if ok && (to < from || !p.Live(to)) {
		t.Errorf("Seek(%q) = %q, which is earlier or dead", from, to)
	}
	if i, _ := slices.BinarySearch(selected, from); i < len(selected) && (!ok || selected[i] < to) {
		t.Errorf("Seek(%q) = %q, %t skips %q", from, to, ok, selected[i])
	}
}

func checkStates(t *testing.T, p *Pattern, key string) {
	state := p.Start()
	for i := range len(key) {
		if next, ok := state.NextLive(key[i]); state.Dead() || !ok || next != key[i] {
			t.Errorf("%q is selected, but pruned after %q", key, key[:i])
		}
		state = state.Step(key[i])
	}
	if !state.Accepts() || !state.Matches() || state.Dead() {
		t.Errorf("%q is selected, but its state does not accept", key)
	}
}

func checkNames(t *testing.T, p *Pattern, key string) {
	folder := ""
	for name := range strings.SplitSeq(key, "/") {
		names, ok := p.Names(folder, 50)
		if ok && folder != key && (!slices.Contains(names, name) || !slices.IsSorted(names) || len(names) > 50) {
			t.Errorf("Names(%q) = %q, and %q is selected", folder, names, key)
		}
		folder += name + "/"
	}
}

func checkPrefixes(t *testing.T, p *Pattern, under string, most int, selected []string) {
	prefixes := p.Prefixes(under, most)
	for i, prefix := range prefixes {
		overlaps := i > 0 && (prefix < prefixes[i-1] || strings.HasPrefix(prefix, prefixes[i-1]))
		if i >= most || overlaps || !strings.HasPrefix(prefix, under) || utf8.ValidString(under) && !utf8.ValidString(prefix) {
			t.Errorf("Prefixes(%q, %d) = %q is malformed at %d", under, most, prefixes, i)
		}
	}
	for _, key := range selected {
		if strings.HasPrefix(key, under) && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			t.Errorf("Prefixes(%q, %d) = %q misses %q", under, most, prefixes, key)
		}
	}
}

func TestAdviceNeverDismissesAGlobThatDecides(t *testing.T) {
	forScenarios(t, func(s *scenario, p *Pattern) {
		if s.IntN(20) > 0 { // exploring a whole automaton is slow
			return
		}
		decides := p.explainer().decidingRules()
		for _, key := range s.keys {
			if d := p.Decide(key, s.moment); decides != nil && d.Glob != "" && !decides[int32(d.Index)] {
				t.Errorf("%q: %v", key, d)
			}
		}
	})
}

func TestConcurrentUseWhileTheCacheIsEmptied(t *testing.T) {
	for seed := range uint64(40) {
		s := newScenario(seed)
		alone, shared := mustCompile(t, s.opts), mustCompile(t, s.opts)
		shared.m.budget, shared.m.patience = 16<<10, minSearchWork
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() {
				for _, key := range s.keys {
					want := alone.Select(key, s.moment)
					if to, ok := shared.Seek(key); shared.Select(key, s.moment) != want || want && (!ok || to != key) {
						t.Errorf("seed %d: wrong answer for %q", seed, key)
					}
				}
			})
		}
		users.Wait()
	}
}

package pattern

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func numbered(shape string, count int) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf(shape, i*7919)
	}
	return list
}

// hostileSelections would take a backtracking matcher, a brace expander or an eager automaton for ever.
// They fill the limits, divided by shrink.
func hostileSelections(shrink int) map[string]Options {
	fill := func(piece string) string { return strings.Repeat(piece, maxGlobBytes/len(piece)/shrink) }
	return map[string]Options{
		"stars":               globs(fill("*a")),
		"globstars":           globs(fill("**/")),
		"optional":            globs(fill("{,a}")),
		"ranges":              globs(fill("{1..999999999999999999..7}")),
		"dates":               globs(strings.Repeat("*{DD}*{HH}*{MM}*{YYYY}", 20)).during("2026-01-15", "2026-02-15"),
		"many states":         globs("*a" + strings.Repeat("?", 40)),
		"never provable":      globs("*a"+strings.Repeat("?", 40), "!*a"+strings.Repeat("?", 39)+"[!/]"),
		"nested repeats":      globs(strings.Repeat("+(", maxNesting) + "a|b" + strings.Repeat(")", maxNesting) + "c"),
		"nested nots":         globs(strings.Repeat("*!(", maxNotNesting) + "*(??)|*(???)|*(?????)|*a???????" + strings.Repeat("b)", maxNotNesting)),
		"many nots":           globs(fill("!(a)")),
		"grouped stars":       globs(fill("@(*)")),
		"distinct nots":       globs(strings.Join(numbered("!(%d)", 5000/shrink), "")),
		"lookaheads":          globs(strings.Join(numbered("(?!*%d)", maxLookarounds), "") + "*"),
		"floating lookaheads": globs("*(?!*(???)c|*(?????)c)*(?!*(??)d|*(???????)d)*"),
		"repeated lookahead":  globs("*((?!a?????????c)?|?)"),
		"nested lookaheads":   globs(strings.Repeat("(?=*a", 2) + "???????b" + strings.Repeat(")", 2) + "*"),
		"lookbehinds":         globs(strings.Join(numbered("*(?<!a???????%d)", maxLookarounds), "")),
		"captures":            globs(strings.Join(numbered("{c%d:*}", maxCaptures), "") + strings.Repeat("{,a}*", 1000/shrink)),
		"wildcard":            {Wildcard: strings.Repeat("[a-z]{0,1024}", 64/shrink)},
		"names":               globs(numbered("data/%d/file.csv", maxGlobs)...),
		"infixes":             {Globs: numbered("**/*%d*.csv", maxGlobs/shrink), IgnoreCase: true},
		"unshared text":       globs(numbered("%[1]d"+strings.Repeat("x", 190)+"%[1]d", maxGlobs/shrink)...),
		"dated list":          globs(numbered("**/*%d*/{YYYY}/**", maxGlobs/shrink)...).during("2026-01-15", ""),
	}
}

// useEverything puts every question to a selection, about a key of the given length.
func useEverything(t testing.TB, opts Options, length int) *Pattern {
	r := rand.New(rand.NewPCG(1, 1))
	var key strings.Builder
	for key.Len() < length {
		key.WriteString(pick(r, "a", "a", "b", "2026", "01"))
	}
	p := mustCompile(t, opts)
	if p.Select(key.String(), opts.Window.After) != p.Decide(key.String(), opts.Window.After).Selected {
		t.Error("Select and Decide disagree")
	}
	p.Seek(key.String())
	p.Prefixes("", 100)
	p.Names("", 100)
	p.Advice()
	return p
}

func BenchmarkHostile(b *testing.B) {
	for name, opts := range hostileSelections(1) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				useEverything(b, opts, maxKeyBytes)
			}
		})
	}
}

func TestHostileSelectionsDoBoundedWork(t *testing.T) {
	const maxWork = 100 * searchWork
	for name, opts := range hostileSelections(16) {
		if p := useEverything(t, opts, 40); p.m.work > maxWork {
			t.Errorf("%s: %d instructions were run", name, p.m.work)
		}
	}
}

func TestCacheStaysWithinItsBudget(t *testing.T) {
	p := mustCompile(t, globs("*a"+strings.Repeat("?", 20)))
	p.m.budget = 1 << 20
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		key := make([]byte, 100)
		for i := range key {
			key[i] = pick[byte](r, 'a', 'b')
		}
		if p.Match(string(key)) != (key[len(key)-21] == 'a') {
			t.Fatalf("wrong answer for %s", key)
		}
	}
	if kept := len(p.m.states); kept > 2000 || p.m.serial < 20_000 {
		t.Errorf("%d states are kept of %d built", kept, p.m.serial)
	}
}

func TestOversizedSelectionsAreRefused(t *testing.T) {
	if _, err := Compile(globs(numbered("%d", maxGlobs+1)...)); err == nil || !strings.Contains(err.Error(), "10000 globs") {
		t.Errorf("too many globs: %v", err)
	}
	for name, list := range map[string][]string{
		"text":    numbered("%d"+strings.Repeat("a", 60_000), 100),
		"program": numbered("%d"+strings.Repeat("{1..987654321987654321}", 2000), 40),
	} {
		if _, err := Compile(globs(list...)); !errors.Is(err, errTooLarge) {
			t.Errorf("too much %s: %v", name, err)
		}
	}
}

package discover

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/sluice/store/storetest"
)

// TestGuessesLoseNothing has pages long enough to show alphabets and counters, which those of the other scenarios are not.
func TestGuessesLoseNothing(t *testing.T) {
	levels := []string{
		"<hex 8 %d>", "<digits 9 %d>", "<letters 7 %d>", "<base62 3 %d>", "<han 4 %d>", "<cyrillic 6 %d>", "<1..%d>.json", "n<00001..%05d>",
		"\xff<hex 6 %d>", "<hex 1 4>\xc3<hex 5 %d>", "2026-01-<01..03>T<0000..%04d>", "<han 1 %d>",
	}
	for seed := range seeds(300) / 5 {
		r := rand.New(rand.NewPCG(seed, 5))
		var templates []string
		for range 1 + r.IntN(2) {
			var names []string
			for _, count := range pick(r, []int{1500}, []int{8, 200}, []int{300, 2}) {
				names = append(names, fmt.Sprintf(pick(r, levels...), count))
			}
			templates = append(templates, strings.Join(names, "/"))
		}
		keys, p := expand(templates...), globs(pick(r, "**", "**", "*", "*/*", "*/[0-7e]*", "**/*1*", "[!0]*/**"))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%q", templates)
			bucket := storetest.NewMemory(storetest.MemoryOptions{PageSize: pick(r, 40, 100, 300), ShortPages: pick(r, 0, 0, 0.2)}, keys...)
			opts := Options{MaxRequests: 100_000, StartAfter: pick(r, "", "", pick(r, keys...))}
			expectKeys(t, bucket, p, opts, filter(keys, p, opts.StartAfter))
		})
	}
}

func TestOnePageShowsWhereRandomNamesLie(t *testing.T) {
	for _, alphabet := range []string{"hex", "digits", "base62", "cyrillic"} {
		keys := expand("blobs/<" + alphabet + " 12 60000>")
		if c := measure(t, likeS3, keys, globs("blobs/*")); c.elapsed > 300*time.Millisecond || c.requests > 100 {
			t.Errorf("%s: 60 pages took %d requests and %v", alphabet, c.requests, c.elapsed)
		}
	}
}

func TestOneOddFolderDoesNotRaiseTheCeiling(t *testing.T) {
	var c ceiling
	for _, step := range [][3]string{ // a folder, a name in it, and the ceiling after that
		{"a/", "03", "03"}, {"a/", "04", "04"}, {"b/", "merged", "04"}, {"b/", "old", "04"}, {"c/", "09", "09"},
	} {
		if c.raise(step[0], step[1]); c.name != step[2] {
			t.Errorf("after %s%s it is %q, want %q", step[0], step[1], c.name, step[2])
		}
	}
}

package discover

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestNoHintsChangeTheAnswer(t *testing.T) {
	remembered := 0
	for seed := range seeds(300) / 3 {
		r := rand.New(rand.NewPCG(seed, 3))
		names := pick(r, plainNames, slices.Concat(plainNames, awkwardNames))
		s, other := newScenario(r, names), newScenario(r, names)
		p, pageSize := must(pattern.Compile(s.selection)), pick(r, 2, 3, 7, 20)
		hintsOf := func(keys []string, p *pattern.Pattern) (hints []byte) {
			bucket := storetest.NewMemory(storetest.MemoryOptions{PageSize: pageSize}, keys...)
			expectKeys(t, bucket, p, Options{Remember: func(h []byte) { hints = h }}, filter(keys, p, ""))
			return hints
		}
		half := slices.DeleteFunc(slices.Clone(s.keys), func(string) bool { return r.IntN(2) == 0 })
		foreign := hintsOf(other.keys, globs("**"))
		damaged := slices.Clone(foreign)
		for range min(len(damaged), 3) {
			damaged[r.IntN(len(damaged))] = pick[byte](r, 'a', '/', '"', 0xff)
		}
		odd := slices.Sorted(slices.Values(slices.Concat(awkwardNames, awkwardNames, half)))
		for name, hints := range map[string][]byte{
			"own": hintsOf(s.keys, p), "stale": hintsOf(half, p), "foreign": foreign, "damaged": damaged,
			"cut short": foreign[:len(foreign)/2], "odd": must(json.Marshal(hints{hintsVersion, odd})),
		} {
			if name == "own" && hints != nil {
				remembered++
			}
			for kind, opts := range bucketKinds {
				opts.PageSize, opts.ShortPages = pageSize, pick(r, 0, 0, 0.3)
				t.Run(fmt.Sprint(seed, " ", name, " ", kind), func(t *testing.T) {
					s.opts.MaxRequests, s.opts.Hints = 100_000, hints
					expectKeys(t, storetest.NewMemory(opts, s.keys...), p, s.opts, filter(s.keys, p, s.opts.StartAfter))
				})
			}
		}
	}
	if remembered < 10 {
		t.Errorf("only %d scenarios had hints of their own", remembered)
	}
}

func TestHintsAsTheBucketChanges(t *testing.T) {
	const days = "feed/<date 2026-01-01 %s 2006-01-02>/<0001..2000>"
	p, before := globs("**"), expand(fmt.Sprintf(days, "2026-04-30"))
	hints := measure(t, likeS3, before, p).hints
	for name, c := range map[string]struct {
		keys     []string
		requests int
		elapsed  time.Duration
	}{
		"a day is added":     {expand(fmt.Sprintf(days, "2026-05-01")), 300, 600 * time.Millisecond},
		"one day grows":      {slices.Concat(before[:100_000], expand("feed/2026-02-19/9<hex 8 100000>"), before[100_000:]), 550, 1200 * time.Millisecond},
		"everything is gone": {before[:10], 200, 200 * time.Millisecond},
	} {
		if got := measureWith(t, likeS3, c.keys, p, hints); got.requests > c.requests || got.elapsed > c.elapsed {
			t.Errorf("%s: %d requests in %v", name, got.requests, got.elapsed)
		}
	}
}

func TestOnlyAWholeListingIsRemembered(t *testing.T) {
	keys := expand("<001..100>")
	broken := storetest.MemoryOptions{PageSize: 10, OnList: func(req store.ListRequest) error {
		if req.StartAfter != "" || req.Token != "" {
			return errors.New("broken")
		}
		return nil
	}}
	remember := func([]byte) { t.Error("it was remembered") }
	if _, err := collect(t, storetest.NewMemory(broken, keys...), globs("**"), Options{Remember: remember}); err == nil {
		t.Error("the listing did not fail")
	}
	bucket := storetest.NewMemory(storetest.MemoryOptions{PageSize: 10}, keys...)
	expectKeys(t, bucket, globs("**"), Options{Remember: remember, StartAfter: "050"}, keys[50:])
	for range Files(t.Context(), bucket, globs("**"), Options{Remember: remember}) {
		break
	}
}

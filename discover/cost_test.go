package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/internal/testkit/layouts"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

// likeS3 takes 25 ms for a small request, and 100 ms for a full page.
var likeS3 = storetest.MemoryOptions{LateSeek: true, Latency: 25 * time.Millisecond, EntryLatency: 75 * time.Microsecond}

// A cost is what a listing took, in virtual time.
type cost struct {
	requests, scanned int
	elapsed           time.Duration
	hints             []byte // for the next listing
}

// measure checks the answer of a listing, and returns its cost.
func measure(t *testing.T, bucket storetest.MemoryOptions, keys []string, p *pattern.Pattern) cost {
	t.Helper()
	return measureWith(t, bucket, keys, p, nil)
}

func measureWith(t *testing.T, bucket storetest.MemoryOptions, keys []string, p *pattern.Pattern, hints []byte) (c cost) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var stats Stats
		var next []byte
		start := time.Now()
		expectKeys(t, storetest.NewMemory(bucket, keys...), p, Options{KeysOnly: true, Stats: &stats, Hints: hints, Remember: func(h []byte) { next = h }}, filter(keys, p, ""))
		c = cost{int(stats.Requests.Load()), int(stats.Scanned.Load()), time.Since(start), next}
	})
	return c
}

// TestLayouts also prints the table by which the planner is tuned: run it with -v.
func TestLayouts(t *testing.T) {
	all := layouts.Named()
	for seed := range seeds(300) / 100 {
		all = append(all, layouts.Random(seed))
	}
	for _, layout := range all {
		t.Run(layout.Name, func(t *testing.T) {
			keys := layout.Keys()
			p := must(pattern.Compile(layout.Selection))
			c := measure(t, likeS3, keys, p)
			pages := (len(keys) + 999) / 1000
			t.Logf("%-30s %4d pages %5d requests %7d scanned %5d ms  %s", layout.Name, pages, c.requests, c.scanned, c.elapsed.Milliseconds(), layout.Templates[0])
			if c.requests > 2*pages+150 {
				t.Errorf("%d requests, where plain paging takes %d", c.requests, pages)
			}
			// Virtual time has no noise, and counts round trips in a row.
			if c.elapsed > 2*time.Second {
				t.Errorf("took %v, as long as %d full pages in a row", c.elapsed, c.elapsed/(100*time.Millisecond))
			}
			if c.hints == nil {
				return
			}
			again := measureWith(t, likeS3, keys, p, c.hints)
			t.Logf("%-30s with hints %5d requests %7d scanned %5d ms", layout.Name, again.requests, again.scanned, again.elapsed.Milliseconds())
			if again.requests > min(pages, c.requests)*11/10+2 || again.elapsed > c.elapsed+50*time.Millisecond {
				t.Errorf("with hints, it took %d requests and %v", again.requests, again.elapsed)
			}
		})
	}
}

func TestLargeListingsWasteFewRequests(t *testing.T) {
	for _, template := range []string{
		"feed/<date 2026-01-01 2026-02-19 2006-01-02>/dev-<hex 12 10000>.json",
		"feed/<date 2025-01-01 2025-12-31 2006-01-02>/<0001..1500>",
		"feed/<hex 6 900>/<hex 8 600>",
	} {
		keys := expand(template)
		if c, pages := measure(t, likeS3, keys, globs("**")), len(keys)/1000; c.requests > pages*13/10 || c.elapsed > 2*time.Second {
			t.Errorf("%s: %d pages took %d requests and %v", template, pages, c.requests, c.elapsed)
		}
	}
}

func TestFoldersLearnFromEachOtherWhereNamesStop(t *testing.T) {
	// The first folder shows that the dates stop in April.
	keys := expand("<01..30>/<date 2026-01-01 2026-04-30 2006-01-02>/<01..24>")
	if c := measure(t, likeS3, keys, globs("**")); c.requests > 160 {
		t.Errorf("87 pages took %d requests", c.requests)
	}
}

func expand(templates ...string) []string { return layouts.Layout{Templates: templates}.Keys() }

func date(text string) time.Time { return must(time.Parse(time.DateOnly, text)) }

func TestSmallSelectionsCostLittle(t *testing.T) {
	leapDay := pattern.Window{After: date("2024-02-29"), Before: date("2024-03-01")}
	for _, c := range []struct {
		name      string
		keys      []string
		selection pattern.Options
		requests  int      // at most
		prefixes  []string // if set, all that may be listed
	}{
		{"one folder", expand("logs/<a,b,c>/<001..900>.gz"), pattern.Options{Globs: []string{"logs/b/*.gz"}}, 1, []string{"logs/b/"}},
		{"one key in each folder", expand("u/<001..900>/f.json"), pattern.Options{Globs: []string{"u/*/f.json"}}, 2, nil},
		{"one key in each of a few folders", expand("u/<001..200>/f.json"), pattern.Options{Globs: []string{"u/*/f.json"}}, 1, nil},
		{"any depth", expand("u/<1..9>/<001..100>.json"), pattern.Options{Globs: []string{"u/**/*.json"}}, 1, nil},
		{"files beside large folders", expand("<01..20>/<0001..1500>", "x.csv"), pattern.Options{Globs: []string{"*.csv"}}, 1, nil},
		{"excluded tree", expand("old/<00001..50000>", "new/<1..3>"), pattern.Options{Globs: []string{"**", "!old/**"}}, 3, nil},
		{"file taken back", expand("a.csv", "tmp/<0001..9000>.csv", "tmp/keep.csv"),
			pattern.Options{Globs: []string{"**/*.csv", "!tmp/**", "tmp/keep.csv"}}, 3, nil},
		{"braces", expand("shop=<1..20000>/a.csv"), pattern.Options{Globs: []string{"shop={17,42}/*.csv"}}, 2, []string{"shop=17/", "shop=42/"}},
		{"dates", expand("<date 2023-01-01 2025-12-31 2006-01-02>-<a,b,c>.log"),
			pattern.Options{Globs: []string{"{YYYY}-{MM}-{DD}-*.log"}, Window: leapDay}, 1, []string{"2024-02-29-"}},
	} {
		for kind, bucket := range map[string]storetest.MemoryOptions{"seek": likeS3, "no seek": {NoSeek: true}} {
			t.Run(c.name+" "+kind, func(t *testing.T) {
				bucket.OnList = func(req store.ListRequest) error {
					if c.prefixes != nil && !slices.Contains(c.prefixes, req.Prefix) {
						return fmt.Errorf("listed %q", req.Prefix)
					}
					return nil
				}
				if got := measure(t, bucket, c.keys, must(pattern.Compile(c.selection))); got.requests > c.requests {
					t.Errorf("%d requests, want at most %d", got.requests, c.requests)
				}
			})
		}
	}
}

func TestNarrowSelectionWaitsForNoFullPage(t *testing.T) {
	keys := expand("<a,b,c,d>/<01..30>/<001..100>")
	if c := measure(t, likeS3, keys, globs("*/07/*")); c.elapsed >= 125*time.Millisecond || c.scanned > 1000 {
		t.Errorf("400 keys of 12,000 took %v, and %d were scanned", c.elapsed, c.scanned)
	}
}

func TestIdlePoll(t *testing.T) {
	for glob, template := range map[string]string{
		"logs/{YYYY}/{MM}/{DD}/**":      "logs/<date 2023-01-01 %s 2006/01/02>/<00..23>/<1..3>.gz",
		"logs/{YYYY}/{MM}/{DD}/{HH}/**": "logs/<date 2025-11-01 %s 2006/01/02>/<00..23>/<1..10>.gz",
		"logs/{YYYY}/{MM}/{DD}/*":       "logs/<date 2025-12-01 %s 2006/01/02>/<hex 8 900>",
		"drop/{YYYY}-{MM}-{DD}-*":       "drop/<date 2025-11-01 %s 2006-01-02>-<hex 8 300>",
		"drop/x_{YYYY}{MM}{DD}{HH}*":    "drop/x_<date 2025-11-01 %s 20060102><00..23>_<1..10>",
	} {
		for _, today := range []string{"2026-01-01", "2026-03-10"} {
			keys := expand(fmt.Sprintf(template, today))
			now := date(today).Add(20 * time.Hour)
			for _, before := range []time.Time{{}, now} {
				window := pattern.Window{After: now.Add(-48 * time.Hour), Before: before}
				p := must(pattern.Compile(pattern.Options{Globs: []string{glob}, Window: window}))
				for _, bucket := range []storetest.MemoryOptions{likeS3, {NoSeek: strings.HasPrefix(glob, "logs/")}} {
					if c := measure(t, bucket, keys, p); c.requests > 10 {
						t.Errorf("%s, %v, without seeking %t: %d requests", glob, window, bucket.NoSeek, c.requests)
					}
				}
			}
		}
	}
}

func TestPrefixListingIsParallel(t *testing.T) {
	keys := expand("logs/<a,b,c,d>/<01..25>/<0001..1500>")
	for kind, bucket := range bucketKinds {
		if bucket.Compare != nil {
			continue // too slow to simulate at this size, and planned alike
		}
		bucket.Latency, bucket.EntryLatency = likeS3.Latency, likeS3.EntryLatency
		if c := measure(t, bucket, keys, globs("logs/**")); c.elapsed > time.Second || c.requests > 300 {
			t.Errorf("%s: 150 pages took %v and %d requests", kind, c.elapsed, c.requests)
		}
	}
}

func TestRequestsStayBeneathTheSourcePaths(t *testing.T) {
	keys := expand("team/<a,a2,b,c>/<01..12>/<01..30>", "team/file.csv")
	for kind, bucket := range bucketKinds {
		t.Run(kind, func(t *testing.T) {
			var mu sync.Mutex
			var outside string
			bucket.PageSize = 20
			bucket.OnList = func(req store.ListRequest) error {
				mu.Lock()
				defer mu.Unlock()
				if strings.HasPrefix(req.Prefix, "team/a/") || strings.HasPrefix(req.Prefix, "team/c/") {
					return nil
				}
				if req.Prefix != "team/file.csv/" {
					outside = cmp.Or(outside, req.Prefix+"…")
				}
				return store.ErrDenied
			}
			p := must(pattern.Compile(pattern.Options{Paths: []string{"team/a", "team/c/", "team/file.csv"}}))
			expectKeys(t, storetest.NewMemory(bucket, keys...), p, Options{}, filter(keys, p, ""))
			if outside != "" {
				t.Errorf("listed %s", outside)
			}
		})
	}
}

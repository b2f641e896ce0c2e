package discover

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/internal/layouts"
	"example.com/sluice/pattern"
	"example.com/sluice/store/storetest"
)

// likeS3 takes 25 ms for a small request, and 100 ms for a full page.
var likeS3 = storetest.MemoryOptions{Latency: 25 * time.Millisecond, EntryLatency: 75 * time.Microsecond}

// A cost is what a listing took, in virtual time.
type cost struct {
	requests, scanned int
	elapsed           time.Duration
}

// measure checks the answer of a listing, and returns its cost.
func measure(t *testing.T, bucket storetest.MemoryOptions, keys []string, p *pattern.Pattern) (c cost) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var stats Stats
		start := time.Now()
		expectKeys(t, storetest.NewMemory(bucket, keys...), p, Options{Stats: &stats}, filter(keys, p, ""))
		c = cost{int(stats.Requests.Load()), int(stats.Scanned.Load()), time.Since(start)}
	})
	return c
}

// TestLayouts also prints the table by which the planner is tuned: run it with -v.
func TestLayouts(t *testing.T) {
	all := layouts.Named()
	for seed := range seeds(300) / 50 {
		all = append(all, layouts.Random(seed))
	}
	for _, layout := range all {
		t.Run(layout.Name, func(t *testing.T) {
			keys := layout.Keys()
			c := measure(t, likeS3, keys, must(pattern.Compile(layout.Selection)))
			pages := (len(keys) + 999) / 1000
			t.Logf("%-30s %4d pages %5d requests %7d scanned %5d ms  %s", layout.Name, pages, c.requests, c.scanned, c.elapsed.Milliseconds(), layout.Templates[0])
			if c.requests > 2*pages+150 {
				t.Errorf("%d requests, where plain paging takes %d", c.requests, pages)
			}
			// Virtual time has no noise, and counts round trips in a row.
			if c.elapsed > 1500*time.Millisecond {
				t.Errorf("took %v, as long as %d full pages in a row", c.elapsed, c.elapsed/(100*time.Millisecond))
			}
		})
	}
}

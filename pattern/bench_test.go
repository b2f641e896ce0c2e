package pattern

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// lakeKeys returns keys like those of a data lake, in random order.
func lakeKeys() []string {
	r := rand.New(rand.NewPCG(7, 7))
	keys := make([]string, 1<<13)
	for i := range keys {
		date := time.Date(2025, 1, 1+r.IntN(730), r.IntN(24), 0, 0, 0, time.UTC)
		file := fmt.Sprintf("part-%05d.%s", r.IntN(100_000), pick(r, "csv", "json", "gz", "parquet", "tmp"))
		keys[i] = pick(r,
			"logs/access/"+date.Format("2006/01/02/15/"),
			fmt.Sprintf("events/region=%s/%s", pick(r, "eu", "us", "apac"), date.Format("year=2006/month=01/day=02/")),
			fmt.Sprintf("user_data/ids/appID%03d/%s/userClicks/", r.IntN(2000), date.Format(time.DateOnly)),
		) + file
	}
	return keys
}

func benchmarkKeys(b *testing.B, name string, match func(string) bool) {
	keys := lakeKeys()
	b.Run(name, func(b *testing.B) {
		for _, key := range keys {
			match(key)
		}
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			match(keys[i&(len(keys)-1)])
		}
	})
}

// The target is twice doublestar's speed.
func BenchmarkSingleGlob(b *testing.B) {
	for name, glob := range map[string]string{
		"extension": "**/*.csv",
		"prefix":    "logs/**",
		"braces":    "**/*.{csv,json}",
		"middle":    "**/appID001/**/userClicks/*.csv",
		"levels":    "events/region=*/year=2025/month=0[1-6]/*/*.parquet",
		"literal":   "logs/access/2026/01/15/09/part-00001.gz",
	} {
		benchmarkKeys(b, name+"/sluice", mustCompile(b, Options{Globs: []string{glob}}).Match)
		benchmarkKeys(b, name+"/doublestar", func(key string) bool { return doublestar.MatchUnvalidated(glob, key) })
	}
}

// The target is a list of 1,000 within three times the cost of one.
func BenchmarkLongList(b *testing.B) {
	for name, shape := range map[string]string{
		"folders":  "user_data/ids/appID%03d/*/userClicks/*.csv",
		"anywhere": "**/appID%03d/**/*.csv",
		"names":    "**/part-%03d*.csv",
		"infix":    "**/*%03d*.json",
	} {
		for _, length := range []int{1, 1000} {
			var globs []string
			for i := range length {
				globs = append(globs, fmt.Sprintf(shape, i))
			}
			benchmarkKeys(b, fmt.Sprintf("%s/%d", name, length), mustCompile(b, Options{Globs: globs}).Match)
		}
	}
}

func BenchmarkSelect(b *testing.B) {
	for name, after := range map[string]time.Time{
		"whole periods": time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		"cut period":    time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
	} {
		p := mustCompile(b, Options{Globs: []string{"logs/access/{YYYY}/**"}, Window: Window{After: after}})
		benchmarkKeys(b, name, func(key string) bool { return p.Select(key, after) })
	}
}

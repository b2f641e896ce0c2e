// Package layouts describes synthetic buckets, each with a selection from it,
// for tests and benchmarks of listing.
package layouts

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/sluice/pattern"
)

// A Layout is a bucket and what is wanted from it.
type Layout struct {
	Name string
	// Templates are keys with choices in angle brackets. Each stands for every combination.
	//
	//	<a,b,c>                           these words
	//	<00..23>                          these numbers, padded like the first
	//	<date 2024-01-01 2026-12-31 FMT>  every day, in Go's time layout FMT
	//	<hex 32 1000>                     1,000 random names of 32 characters; also
	//	                                  digits, base62, letters, cyrillic and han
	Templates []string
	Selection pattern.Options
}

// Keys returns the bucket's keys in order, the same on every call.
func (l Layout) Keys() []string {
	r := rand.New(rand.NewPCG(1, 1))
	var keys []string
	for _, template := range l.Templates {
		keys = append(keys, expand(template, r)...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func globs(list ...string) pattern.Options { return pattern.Options{Globs: list} }

func window(glob, after, before string) pattern.Options {
	return pattern.Options{Globs: []string{glob}, Window: pattern.Window{After: day(after), Before: day(before)}}
}

// Named returns layouts that people really have, and some that mislead a planner.
func Named() []Layout {
	return []Layout{
		{"quarter-of-hourly-logs", []string{"logs/<api,web>/<date 2025-10-01 2026-06-30 2006/01/02>/<00..23>/node-<01..40>.gz"},
			window("logs/api/{YYYY}/{MM}/{DD}/**", "2026-01-01", "2026-04-01")},
		{"hive-from-a-month-on", []string{"sales/country=<AU,BR,DE,IN,JP,US>/<date 2024-01-01 2026-12-31 y=2006/m=01/d=02>/part-<hex 8 50>.parquet"},
			globs("sales/country=*/y=2025/m={08..12}/**", "sales/country=*/y={2026..}/**")},
		{"days-under-tenants", []string{"tenants/t<001..200>/<date 2026-01-01 2026-04-30 2006-01-02>/<clicks,orders,views>/<0..7>.csv"},
			globs("tenants/*/2026-03-1[0-4]/orders/*.csv")},
		{"wildcards-above-a-date", []string{"<letters 6 6>/<letters 5 5>/<hex 8 8>/<date 2026-01-01 2026-12-31 2006/01/02>/<a,b,c,d,e>.json"},
			globs("*/*/*/2026/03/15/*")},
		{"wildcards-above-small-folders", []string{"<letters 6 10>/<letters 5 10>/<hex 8 20>/<date 2026-01-01 2026-03-31 2006/01/02>/a.json"},
			globs("*/*/*/2026/03/15/*")},
		{"deep-full-scan", []string{"apps/app<01..64>/<date 2026-01-01 2026-04-30 2006-01-02>/<clicks,orders,views>/<0..7>.csv"},
			globs("**/app07/**/orders/*.csv")},
		{"date-leads-name", []string{"drop/<date 2024-01-01 2026-12-31 2006-01-02>-<hex 12 200>.log"},
			window("drop/{YYYY}-{MM}-{DD}-*.log", "2025-02-10", "2025-08-20")},
		{"date-follows-family", []string{"in/<Accounts,Bills,Fees,Loans,Payees,Rates,Trades,Users>_<date 2020-01-01 2026-12-31 20060102>_<0..9>.csv"},
			pattern.Options{Paths: []string{"in/"}, Wildcard: "[A-Za-z]{1,30}_202603[0-9]{2}_[0-2].csv"}},
		{"date-follows-star", []string{"in/<Accounts,Bills,Fees,Loans,Payees,Rates,Trades,Users>_<date 2020-01-01 2026-12-31 20060102>_<0..9>.csv"},
			globs("in/*_202603??_*.csv")},
		{"date-follows-host", []string{"logs/host-<001..300>_<date 2024-01-01 2026-12-31 2006-01-02>.log"},
			globs("logs/host-[0-9][0-9][0-9]_2025-06-*.log")},
		{"timestamps", []string{"events/<date 2026-09-01 2026-12-31 2006-01-02>T<00..23>:<00..59>:00Z.json"}, globs("events/*.json")},
		{"one-file-for-each-folder", []string{"users/<hex 16 150000>/profile.json"}, globs("users/*/profile.json")},
		{"many-small-folders", []string{"jobs/<000001..008000>/<00..24>.out"}, globs("jobs/**/07.out")},
		{"giant-first", []string{"data/0/<hex 16 150000>", "data/<1000..5999>/<a,b>"}, globs("data/**")},
		{"giant-in-the-middle", []string{"data/3500/<hex 16 150000>", "data/<1000..5999>/<a,b>"}, globs("data/**")},
		{"giant-first-pruned", []string{"data/0/<hex 16 20000>", "data/<1000..5999>/<a,b>"}, globs("data/*/b")},
		{"files-beside-large-folders", []string{"top/<letters 8 100>/<0001..2000>", "top/<letters 8 50>.csv"}, globs("top/*.csv")},
		{"sequential", []string{"img/IMG_<0000001..0200000>.jpg"}, globs("img/*7.jpg")},
		{"unpadded", []string{"rows/<1..200000>.json"}, globs("rows/*")},
		{"random-hex", []string{"blobs/<hex 32 200000>.bin"}, globs("blobs/*0.bin")},
		{"random-base62", []string{"<base62 22 200000>"}, globs("*a")},
		{"words", []string{"wiki/<letters 9 200000>.html"}, globs("wiki/*z.html")},
		{"cyrillic", []string{"документы/<cyrillic 8 150000>.pdf"}, globs("документы/*я.pdf")},
		{"han", []string{"文档/<han 4 150000>.txt"}, globs("文档/*.txt")},
		{"hashed-folders", []string{"objects/<hex 2 2000>/<hex 30 100>"}, globs("objects/**/*00")},
		{"excluded-tree", []string{"archive/<000..299>/<0001..1000>.csv", "<a,new,z>/<1..20>.csv"},
			globs("**", "!archive/**", "archive/150/0500.csv")},
	}
}

// Random returns a layout of 50,000 to 400,000 keys, with up to four levels of
// folders, and a glob that takes all or a few of the names at each level. One
// in three has as many keys again, laid out in another way, mixed in.
func Random(seed uint64) Layout {
	r := rand.New(rand.NewPCG(seed, 2))
	template, glob := randomTree(r)
	layout := Layout{fmt.Sprint("random-", seed), []string{template}, globs(glob)}
	if seed%3 == 2 {
		template, glob = randomTree(r)
		layout.Templates, layout.Selection.Globs = append(layout.Templates, template), append(layout.Selection.Globs, glob)
	}
	return layout
}

func randomTree(r *rand.Rand) (string, string) {
	counts := make([]int, 1+r.IntN(5))
	for i := range counts {
		counts[i] = 1
	}
	for total := 1; total < 50_000; {
		factor := 2 + r.IntN(7)
		counts[r.IntN(len(counts))] *= factor
		total *= factor
	}
	template, glob := make([]string, len(counts)), make([]string, len(counts))
	for i, count := range counts {
		template[i], glob[i] = randomLevel(count, r)
		if i == 0 || r.IntN(3) > 0 {
			glob[i] = "*"
		}
	}
	return strings.Join(template, "/"), strings.Join(glob, "/")
}

// randomLevel returns a template for count names, and a glob for a few of them.
func randomLevel(count int, r *rand.Rand) (template, glob string) {
	switch style := r.IntN(7); {
	case style == 0 && count < 4000:
		first := day("2026-12-31").AddDate(0, 0, 1-count).Format("2006-01-02")
		return fmt.Sprintf("dt=<date %s 2026-12-31 2006-01-02>", first), "dt=2026-12-3*"
	case style <= 1:
		return fmt.Sprintf("part-<000001..%06d>", count), "part-00000[1-3]"
	case style == 2:
		return fmt.Sprintf("<1..%d>", count), "1"
	}
	alphabet := []string{"hex", "digits", "base62", "letters", "cyrillic", "han"}[r.IntN(6)]
	return fmt.Sprintf("<%s 10 %d>", alphabet, count), string(alphabets[alphabet][0]) + "*"
}

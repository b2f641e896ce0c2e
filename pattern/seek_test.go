package pattern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func globs(list ...string) Options { return Options{Globs: list} }

func (o Options) under(paths ...string) Options {
	o.Paths = paths
	return o
}

// during sets a window, with "" for an open end.
func (o Options) during(after, before string) Options {
	o.Window.After, _ = ParseTime(after, time.Time{}, o.Window.Location)
	o.Window.Before, _ = ParseTime(before, time.Time{}, o.Window.Location)
	return o
}

func TestPrefixesAreTight(t *testing.T) {
	const logs = "logs/access/{YYYY}/{MM}/{DD}/**"
	for _, c := range []struct {
		opts  Options
		under string
		most  int
		want  string
	}{
		{globs("{YYYY}-{MM}-{DD}-*.log").during("2024-02-29", "2024-03-01"), "", 100, "2024-02-29-"},
		{globs("{DD}.{MM}.{YYYY}/*").during("2024-02-28", "2024-03-02"), "", 100, "01.03.2024/ 28.02.2024/ 29.02.2024/"},
		{globs(logs).during("2026/01/01", "2026/04/01"), "", 1, "logs/access/2026/0"},
		{globs(logs).during("2026/01/01", "2026/04/01"), "", 3, "logs/access/2026/01/ logs/access/2026/02/ logs/access/2026/03/"},
		{globs(logs).during("2025/12/31", "2026-01-01T00:00:01Z"), "", 9, "logs/access/2025/12/31/ logs/access/2026/01/01/"},
		{globs(logs).during("2026/01/02", "2026/01/01"), "", 9, ""},
		{globs("shop={17,42}/*.csv"), "", 100, "shop=17/ shop=42/"},
		{globs("d={08..11}/*"), "", 100, "d=08/ d=09/ d=10/ d=11/"},
		{globs("{0..20..10}/*"), "", 100, "0/ 10/ 20/"},
		{globs("u/*/f.json"), "", 100, "u/"},
		{globs("**/*.csv", "!tmp/**", "tmp/keep.csv"), "tmp/", 100, "tmp/keep.csv"},
		{globs("**", "!old/**"), "old/", 100, ""},
		{Options{Globs: []string{"**", "!old"}, NoDot: true}, "old/", 100, ""},
		{globs("**", "!old/**/*"), "old/", 100, ""},
		{globs("!**/*.tmp"), "", 100, ""},
		{globs("**/appID001/**/userClicks/*.csv").under("user_data/ids/"), "", 100, "user_data/ids/"},
		{globs("ids/*/2026-03-1[0-2]/clicks/*.csv"), "ids/7/", 9, "ids/7/2026-03-10/clicks/ ids/7/2026-03-11/clicks/ ids/7/2026-03-12/clicks/"},
		{globs("r=*/y=2025/m={08..12}/**", "r=*/y={2026..}/**", "!**/*.tmp"), "r=eu/y=2025/", 2, "r=eu/y=2025/m=0 r=eu/y=2025/m=1"},
		{Options{Wildcard: "^[A-Z]{1,30}_202603[0-9]{2}.csv"}.under("inbox"), "inbox/A_", 1, "inbox/A_202603"},
		{globs("{é,è}/*"), "", 1, ""},
		{globs("{é,è}/*"), "", 2, "è/ é/"},
		{globs("a\xff/*"), "", 9, "a"},
		{Options{Globs: []string{"k/*"}, IgnoreCase: true}, "", 9, "K/ k/ \u212a/"},
		{Options{Exclude: []string{"a/out/"}}.under("a"), "a/out/", 9, ""},
		{Options{}.under("logs"), "", 9, "logs"},
		{globs("**").under("logs", "b/"), "", 9, "b/ logs/"},
	} {
		if got := strings.Join(mustCompile(t, c.opts).Prefixes(c.under, c.most), " "); got != c.want {
			t.Errorf("%q: Prefixes(%q, %d) = %q, want %q", c.opts.Globs, c.under, c.most, got, c.want)
		}
	}
}

func TestSeekJumpsAsFarAsItCan(t *testing.T) {
	const end = "(end)"
	for _, c := range []struct {
		opts       Options
		from, want string
	}{
		{globs("**", "!old/**"), "old/00001", "old0"},
		{globs("logs/{YYYY}/{MM}/{DD}/*.gz").during("2026-01-30", "2026-02-02"), "", "logs/2026/01/30/"},
		{globs("logs/{YYYY}/{MM}/{DD}/*.gz").during("2026-01-30", "2026-02-02"), "logs/2026/01/310", "logs/2026/02/01/"},
		{globs("logs/{YYYY}/{MM}/{DD}/*.gz").during("2026-01-30", "2026-02-02"), "logs/2026/02/02", end},
		{globs("{YYYY}/{MM}/{DD}/*"), "2026/02/29", "2026/03/01/"},
		{globs("u/*/clicks/*.csv"), "u/7/apps/1.csv", "u/7/clicks/"},
		{globs("u/*/clicks/*.csv"), "u/7/views/1.csv", "u/70"},
		{globs("blobs/*.json"), "blobs/a.bin", "blobs/a.bin"},
		{globs("n{1..1000000000}.csv"), "n999999999/", end},
		{globs("*(a)b"), "", "a"},
		{globs("a/*"), "a\xff\xff", end},
	} {
		got, ok := mustCompile(t, c.opts).Seek(c.from)
		if !ok {
			got = end
		}
		if got != c.want {
			t.Errorf("%q: Seek(%q) = %q, want %q", c.opts.Globs, c.from, got, c.want)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range []struct {
		opts   Options
		folder string
		want   []string // nil if they cannot be listed
	}{
		{globs("logs/{firewall,system}/*.gz", "logs/index.txt"), "logs/", []string{"firewall", "index.txt", "system"}},
		{globs("{YYYY}/{MM}/**").during("2026-01-15", "2026-03-01"), "2026/", []string{"01", "02"}},
		{globs("{a,b,c}/**", "!b"), "", []string{"a", "c"}},
		{globs("logs/*"), "logs/", nil},
		{globs("{1..11}"), "", nil},
		{globs("{2024..}"), "", nil},
		{globs("../secret"), "", nil},
		{globs("a//b"), "a/", nil},
	} {
		if got, ok := mustCompile(t, c.opts).Names(c.folder, 10); !slices.Equal(got, c.want) || ok != (c.want != nil) {
			t.Errorf("%q: Names(%q) = %q, %t; want %q", c.opts.Globs, c.folder, got, ok, c.want)
		}
	}
}

func TestExcludedTreeIsDeadAfterALongList(t *testing.T) {
	var list []string
	for i := range 5000 {
		list = append(list, fmt.Sprintf("**/*%d*.csv", i))
	}
	for _, noDot := range []bool{false, true} {
		p := mustCompile(t, Options{Globs: append(list, "!old/**"), NoDot: noDot})
		if p.Live("old/") || !p.Live("new/") {
			t.Errorf("NoDot %t: old/ should be dead and new/ live", noDot)
		}
	}
}

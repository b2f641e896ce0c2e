package pattern

import (
	"strings"
	"testing"
)

func TestAdvice(t *testing.T) {
	for _, c := range []struct {
		opts Options
		want string
	}{
		{globs("!**/*.tmp", "!a"), "put ** first: '**' '!**/*.tmp' '!a'"},
		{globs("!**/*.tmp", "**"), "Glob 1 (!**/*.tmp) can never decide"},
		{globs("a.csv/*", "b/*", "{a.csv,c}/**"), "Glob 1 (a.csv/*) can never decide"},
		{Options{Globs: []string{"s3://b/x/*"}, Roots: []string{"s3://b/"}}.under("y/"), "can never decide"},
		{globs("**/2023/01/**"), "forces a full scan"},
		{globs("logs/**/{2024..}/**"), "has {2024..} after **"},
		{globs("logs/*.gz").under("logs"), "looks in logs/logs/"},
		{globs("/logs/*"), "starts with /"},
		{globs("{yyyy}/*"), "in capitals"},
		{globs("a_[0-9]{8}.csv"), "has a count"},
		{globs("*.csv,*.json"), "has a comma"},
		{globs("^a.*$"), "regular expression"},
		{globs("'*.csv'"), "has quotes"},
		{globs("*").during("2026-02-01", "2026-01-01"), "window is empty"},
		{Options{Wildcard: "Orders_*.csv"}, "The wildcard (Orders_*.csv) looks like a glob"},
		{Options{Wildcard: "Orders_{01..12}.csv"}, "looks like a glob"},
		{Options{Wildcard: "Orders.{csv,tsv}"}, "looks like a glob"},
		{Options{Wildcard: `^Orders_\d{8}\.csv$`}, "full regular expression"},
		{Options{Wildcard: "Orders_[0-9]+.csv"}, "full regular expression"},
		{Options{Wildcard: "Orders.*"}, "full regular expression"},
	} {
		if got := mustCompile(t, c.opts).Advice(); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%q %s: advice is %q, want %q", c.opts.Globs, c.opts.Wildcard, got, c.want)
		}
	}
}

func TestSoundSelectionsGetNoAdvice(t *testing.T) {
	for _, opts := range []Options{
		{},
		globs("**/*.*", "!**/*.csv", "**/important.csv"),
		globs("logs/{YYYY}/{MM}/{DD}/**", "!**/_temporary/**").during("2026-01-01", ""),
		globs("events/year={2024..}/**", "**/*.{csv,json}", `\{yyyy\}`),
		{Wildcard: `^List_[0-9]{8}_[A-Z]{1,2}\.csv`, Globs: []string{"!*_X.csv"}},
	} {
		if got := mustCompile(t, opts).Advice(); len(got) > 0 {
			t.Errorf("%q: %q", opts.Globs, got)
		}
	}
}

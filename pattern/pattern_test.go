package pattern

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMatch(t *testing.T) {
	roots := []string{"s3://b/"}
	for name, c := range map[string]struct {
		opts        Options
		match, miss []string
	}{
		"order":                 {globs("**/*.csv", "!tmp/**", "tmp/keep.csv"), []string{"a.csv", "tmp/keep.csv"}, []string{"tmp/x.csv"}},
		"padded range":          {globs("d={08..11}/*"), []string{"d=08/a", "d=11/a"}, []string{"d=8/a", "d=12/a"}},
		"open range":            {globs("{08..}"), []string{"08", "99", "123"}, []string{"8", "07", "012"}},
		"open negative range":   {globs("{-2..}"), []string{"-2", "0", "12"}, []string{"-3", "-0", "00"}},
		"huge stepped range":    {globs("{5..999999999999..1000}"), []string{"5", "999999999005"}, []string{"1000", "999999999006"}},
		"empty globstar":        {globs("feed/**/n.csv"), []string{"feed/n.csv", "feed/k/n.csv"}, []string{"feedn.csv"}},
		"globstar in braces":    {globs("a/{**,x}/b"), []string{"a/b", "a/1/2/b"}, []string{"ab"}},
		"globstar in a group":   {globs("@(**/a|b)"), []string{"a", "1/2/a", "b"}, []string{"1/b"}},
		"regex leak":            {globs("v1.0_*.csv"), []string{"v1.0_a.csv"}, []string{"v1x0_a.csv", "v1.0_a.csv.bak"}},
		"regex group":           {globs(`(?:a|b)\D`), []string{"ax"}, []string{"a1", "a/"}},
		"empty alternative":     {globs("{,a}"), []string{"a"}, []string{"b", "/a"}},
		"bytes":                 {globs("**/*.csv"), []string{"\xff/\xe9.csv"}, []string{""}},
		"one code point":        {globs("?"), []string{"é", "😀"}, []string{"\xff", "e\u0301", "\xed\xa0\x80"}},
		"not between bytes":     {globs("!(|é){*,*}"), []string{"éa"}, []string{"é"}},
		"does not start with":   {globs("!(a|b.c)*.csv"), []string{"ca.csv", ".csv"}, []string{"a.csv", "ab.csv", "b.csv"}},
		"through a capture":     {globs("!(a){k:*}", "x/{k:!(a)}*"), []string{"b", "x/b"}, []string{"ab", "x/ab"}},
		"before a group":        {globs("!(a)*(b)"), []string{"ac"}, []string{"a"}},
		"ahead in one name":     {globs("(?!*b)*/(?=*c)*"), []string{"a/bc"}, []string{"ab/c", "ac/b"}},
		"ahead of a group":      {globs("(?!(a|b))*"), []string{"ca"}, []string{"ac", "bc"}},
		"behind in one name":    {globs("*/(?<!a)*(?<=b|cd)"), []string{"a/b", "a/xcd"}, []string{"b/", "c/d"}},
		"several together":      {globs("*_(?!*a)(?!*b)(?!*c)(?=*d)*"), []string{"a_d"}, []string{"_db", "_e"}},
		"tempered":              {globs("+((?!_tmp)?).csv"), []string{"a_tm.csv"}, []string{"a_tmp1.csv"}},
		"after a plus":          {globs("[0-9]+(?<!0)"), []string{"101"}, []string{"10"}},
		"subtracted lookahead":  {globs("*", "!(?!a)*"), []string{"ab"}, []string{"b"}},
		"lookaround is no name": {globs("(?!b)a"), []string{"a"}, []string{"a/b"}},
		"literal bytes":         {globs("\xe9*"), []string{"\xe9t\xe9"}, []string{"été"}},
		"shape without year":    {globs("{MM}/{DD}"), []string{"02/30"}, []string{"13/01", "01/32", "00/01"}},
		"leap years":            {globs("{DD}.{MM}.{YYYY}"), []string{"29.02.2000", "29.02.2024"}, []string{"29.02.1900", "29.02.2026"}},
		"a file or a folder":    {Options{}.under("logs"), []string{"logs", "logs/a"}, []string{"logs2/a", "log"}},
		"only a folder":         {globs("**").under("logs"), []string{"logs/a"}, []string{"logs", "logs2/a"}},
		"paths are literal":     {Options{Globs: []string{"a"}, IgnoreCase: true}.under("[x]*"), []string{"[x]*/A"}, []string{"x/a", "[X]*/a"}},
		"each path":             {globs("*.csv", "!./b*").under("a/", "c/d"), []string{"a/1.csv", "c/d/1.csv"}, []string{"1.csv", "a/b.csv", "a/x/1.csv"}},
		"globstar anchors":      {globs("**/ids/*").under("u/ids/"), []string{"u/ids/1"}, []string{"v/ids/1"}},
		"URL anchors":           {Options{Globs: []string{"s3://b/a/*", "!s3://b/a/x"}, Roots: roots}.under("a/"), []string{"a/1"}, []string{"a/x", "a/a/1"}},
		"URL of the store":      {Options{Globs: []string{"s3://b"}, Roots: roots}.under("a/"), []string{"a/1/2"}, []string{"c"}},
		"URL without roots":     {globs("s3://b/*"), []string{"s3://b/a"}, []string{"a"}},
		"exclude has the last":  {Options{Globs: []string{"**", "out/a"}, Exclude: []string{"out/"}}, []string{"outer"}, []string{"out/a"}},
		"hidden source path":    {Options{NoDot: true}.under(".in"), []string{".in/a"}, []string{".in/.a"}},

		"wildcard": {
			Options{Wildcard: "^List_[0-9]{8}_[A-Z]{1}.csv"}.under("in"),
			[]string{"in/List_20200301_A.csv"},
			[]string{"in/List_20200301_A.csv.bak", "in/List_20200301_Axcsv", "in/List_2020031_A.csv", "in/x/List_20200301_A.csv", "in/List_20200301_A.csv/a"},
		},
		"wildcard counts":   {Options{Wildcard: "a{1,3}[0–9]{2,}b{0}$"}, []string{"a12", "aaa12345"}, []string{"12", "aaaa12", "a1", "a12b"}},
		"wildcard literals": {Options{Wildcard: `*(a|b)+?{x}^\[\d^`}, []string{"*(a|b)+?{x}^[d"}, []string{"a"}},
		"wildcard escapes":  {Options{Wildcard: `\^a\$`}, []string{"^a$"}, []string{"a"}},
		"wildcard, no tree": {Options{Wildcard: "a"}, []string{"a"}, []string{"a/b"}},
		"wildcard in case":  {Options{Wildcard: "[A-Z].CSV", IgnoreCase: true}, []string{"a.csv"}, []string{"1.csv"}},
		"globs come after":  {Options{Wildcard: "[a-z].csv", Globs: []string{"!b*", "x/*"}}, []string{"a.csv", "x/1"}, []string{"b.csv"}},
	} {
		p := mustCompile(t, c.opts)
		for _, key := range slices.Concat(c.match, c.miss) {
			if want := slices.Contains(c.match, key); p.Match(key) != want {
				t.Errorf("%s: Match(%q) should be %t", name, key, want)
			}
		}
	}
}

func TestSyntaxErrorsPointAtTheFault(t *testing.T) {
	const fault = "‸"
	check := func(marked, problem string, opts func(string) Options) {
		text := strings.Replace(marked, fault, "", 1)
		_, err := Compile(opts(text))
		e, ok := errors.AsType[*SyntaxError](err)
		if !ok || e.Glob != text || e.Offset != strings.Index(marked, fault) || !strings.Contains(e.Problem, problem) || e.Remedy == "" {
			t.Errorf("%.40q: want %q at the mark, got %v", marked, problem, err)
		}
	}
	for marked, problem := range map[string]string{
		"logs/‸[a-z": "never closed", "‸[]": "never closed", "a‸{b,{c}": "never closed", "@‸(a|b": "never closed", "a ‸(1": "never closed",
		"(?=a‸/)*": "cannot hold /", "*(?<!a‸(?=b))": "lookbehind cannot", "(?!‸{DD})": "date token", "(?=‸{a:*})": "capture", "‸(?<!a": "never closed",
		"*(‸(?!*a????)?|?)": "too many ways", `(a|b)‸\1`: "backreferences", `a‸\`: "nothing follows",
		"!(a{‸/,b})": "cannot hold /", "+(‸{YYYY})": "date token", "!(‸{DD})": "date token", "(‸{MM}|x)+": "date token",
		"+(‸{a:?})": "capture cannot", "!(‸{a:?})": "capture cannot", "{a:*}/{x,‸{a:*}}": "already", "{a:?‸{a:*}}": "already",
		"{" + strings.Repeat("{a:?},", maxCaptures) + "‸{a:?}}": "captures",
		strings.Repeat("(?!a)", maxLookarounds) + "‸(?<!a)":     "lookarounds",
		"[‸z-a]": "backwards", "[‸[:digits:]]": "POSIX", "[‸\xff]": "UTF-8", "‸": "empty", "!‸": "empty",
		"‸{1..9999999999999999999}": "18 digits", "!‸s3://other/a": "another store", "‸s3://b2/a": "another store",
		strings.Repeat("{", maxNesting) + "‸{":      "nested",
		strings.Repeat("!(", maxNotNesting) + "‸!(": "nested",
		strings.Repeat("a", maxGlobBytes) + "‸a":    "longer",
	} {
		check(marked, problem, func(text string) Options { return Options{Globs: []string{"**", text}, Roots: []string{"s3://b/"}} })
	}
	for marked, problem := range map[string]string{
		"a_‸[0-9": "never closed", "^‸{8}": "nothing to repeat", "a{2}‸{3}": "nothing to repeat", "a‸{3,1}": "backwards",
		"{YYYY}‸{2}": "nothing to repeat", "{a:[ab]}‸{2}": "nothing to repeat", "{a:[ab]}‸{a:[ab]}": "already",
		"a‸{99999999999999999999}": "at most", "in‸/a.csv": "cannot hold /", "^‸$": "empty",
		strings.Repeat("a{1024}", 64) + "‸a": "add up",
	} {
		check(marked, problem, func(text string) Options { return Options{Wildcard: text} })
	}
}

func TestCaretCountsColumns(t *testing.T) {
	for glob, want := range map[string]string{
		"東京/e\u0301[a": "    東京/e\u0301[a\n          ^\n",
		"\x1b\n[":      "    \ufffd\ufffd[\n      ^\n",

		strings.Repeat("a", 500) + "[": "    ..." + strings.Repeat("a", 60) + "[\n" + strings.Repeat(" ", 67) + "^\n",
	} {
		if _, err := Compile(globs(glob)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got\n%v\nwant\n%s", err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	paths := []string{"b/c", "a/x/", "a-1", "a", "b/", "a/"}
	for want, opts := range map[string]Options{
		"a a-1 b/":   Options{}.under(paths...),
		"a-1/ a/ b/": globs("*").under(paths...),
		"":           globs("*").under("a", ""),
	} {
		if got := strings.Join(mustCompile(t, opts).Paths(), " "); got != want {
			t.Errorf("Paths() = %q, want %q", got, want)
		}
	}
}

func TestHasDates(t *testing.T) {
	for _, c := range []struct {
		opts Options
		want bool
	}{
		{globs("{YYYY}/**", "!**/*.tmp", "x/{{YYYY},y={YYYY}}"), true},
		{globs("{YYYY}/**", "index"), false},
		{globs("{{YYYY},latest}/**"), false},
		{globs("?({YYYY})a"), false},
		{globs("{MM}/**"), false},
		{globs("!{YYYY}"), false},
		{Options{}, false},
	} {
		if mustCompile(t, c.opts).HasDates() != c.want {
			t.Errorf("%q: HasDates should be %t", c.opts.Globs, c.want)
		}
	}
}

func TestDecideGivesItsReason(t *testing.T) {
	opts := globs("*.csv", "*.tsv", "{YYYY}/{MM}", "!b*").under("in/").during("2026-01-01", "2026-02-10")
	opts.Exclude = []string{"in/out/"}
	p := mustCompile(t, opts)
	for key, want := range map[string]string{
		"in/2026/01/a": "selected by glob 3 ({YYYY}/{MM}), and the date in its key, 2026-01, is within the window",
		"in/2025/12/a": "left out by the window: glob 3 ({YYYY}/{MM}) matches, but the date in its key, 2025-12, is before 2026-01-01T00:00:00Z",
		"in/2026/02/a": "left out by the window: glob 3 ({YYYY}/{MM}) matches, but its time, 2026-02-28T23:59:59Z, is not before 2026-02-10T00:00:00Z",
		"in/a.tsv":     "left out by the window: glob 2 (*.tsv) matches, but its time, 2026-06-01T00:00:00Z, is not before 2026-02-10T00:00:00Z",
		"in/b.csv":     "left out by glob 4 (!b*)",
		"in/a.txt":     "left out: no glob or wildcard matches it",
		"a.csv":        "left out: it is not under the source path",
		"in/out/a":     "left out: it is in an excluded folder, such as the destination",
	} {
		if got := p.Decide(key, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)).String(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", key, got, want)
		}
	}
}

func TestWarmPathAllocatesNothingAndTakesNoLock(t *testing.T) {
	p := mustCompile(t, globs("**/*.*", "!**/*.csv", "logs/access/{YYYY}/{MM}/{DD}").during("2026-01-01 12:00", "2026-02-01 12:00"))
	keys := lakeKeys()
	selectAll := func() {
		for _, key := range keys {
			_, _ = p.Match(key), p.Select(key, time.Time{})
		}
	}
	selectAll()
	p.m.mu.Lock() // a second pass that wanted it would hang
	defer p.m.mu.Unlock()
	if n := testing.AllocsPerRun(3, selectAll); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

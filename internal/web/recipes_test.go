package web

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/pattern"
)

func TestRecipesNarrowASelectionInTurn(t *testing.T) {
	keys := []string{
		"2025/12/31/a.csv", "2026/01/01/b.csv", "x/2026/01/31/c.json", "2026/02/01/d.csv", "ids/48213/01/01/e.csv",
		"region=EU/year=2026/month=01/day=05/f.csv", "region=US/year=2026/month=01/day=05/g.csv",
		"year=2026/month=01/day=06/region=EU/h.tmp", "year=2026/month=01/day=06/region=EU2/i.tmp", "tenant=a|b/j", "tenant=a/k",
	}
	const plain, hive = "style={YYYY}/{MM}/{DD}", "style=year={YYYY}/month={MM}/day={DD}"
	for _, c := range []struct{ start, steps, want string }{
		{"**", "extension extensions=.json,*.tmp", "chi"},
		{"**", "without extensions=csv;tmp", "cjk"},
		{"**/[a-c].*", "extension extensions=csv", "ab"},
		{"**", "since from=2026-01-01 " + plain, "bcd"},
		{"**", "since from=2026-01-01 depth= " + plain, "bd"},
		{"**", "between from=2026-01-01 through=2026-01-31 " + plain, "bc"},
		{"**", "since from=2020-01-01 " + plain + " + since from=2026-02-01 " + plain, "d"},
		{"**", "extension extensions=csv + since from=2026-01-01 " + plain, "bd"},
		{"**", "region region=EU", "fh"},
		{"**", "region region=region=EU + since from=2026-01-01 " + hive, "f"},
		{"**", "since from=2026-01-01 " + hive + " + region region=EU", "fh"},
		{"**", "partition key=tenant value=a|b", "j"},
	} {
		e := &globEditor{selection: engine.Selection{Globs: []string{c.start}}}
		for step := range strings.SplitSeq(c.steps, " + ") {
			words := strings.Fields(step)
			e.recipe, e.ingredients = words[0], ingredients{"depth": "**/"}
			for _, word := range words[1:] {
				name, value, _ := strings.Cut(word, "=")
				e.ingredients[name] = value
			}
			if e.cook(); e.recipeMistake != nil {
				t.Fatalf("%s: %v", c.steps, e.recipeMistake)
			}
		}
		window, _ := e.selection.Window(time.Now())
		p, err := pattern.Compile(pattern.Options{Globs: e.selection.Globs, Window: window})
		if err != nil {
			t.Fatalf("%s: %v", c.steps, err)
		}
		got := ""
		for _, key := range keys {
			if p.Select(key, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)) {
				got += key[strings.LastIndexByte(key, '/')+1:][:1]
			}
		}
		if got != c.want {
			t.Errorf("%s wrote %q, which selects %s, want %s", c.steps, e.selection.Globs, got, c.want)
		}
	}
}

func TestSavingSelectAllKeepsAFileSelected(t *testing.T) {
	for path, want := range map[string][]string{"a.csv": nil, "a/": {"**"}} {
		e := globEditor{selection: engine.Selection{PathNames: []string{path}, Globs: []string{"**", " "}}}
		if got := e.result().Globs; !slices.Equal(got, want) {
			t.Errorf("%s is saved with %q, want %q", path, got, want)
		}
	}
}

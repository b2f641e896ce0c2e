package web

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/engine"
)

func TestRecipesGiveOneSelectionInAnyOrder(t *testing.T) {
	keys := []string{
		"2025/12/31/a.csv", "2026/01/01/b.csv", "x/2026/01/31/c.json", "2026/02/01/d.csv", "ids/48213/01/01/e.csv",
		"region=EU/year=2026/month=01/day=05/f.csv", "region=US/year=2026/month=01/day=05/g.csv",
		"year=2026/month=01/day=06/region=EU/h.tmp", "year=2026/month=01/day=06/region=EU2/i.tmp", "tenant=a|b/j", "tenant=a/k",
		"unassigned/year=2026/month=01/day=05/l.log", "x/2025/12/31/m.log",
	}
	const hive = " style=year={YYYY}/month={MM}/day={DD}"
	for _, c := range []struct{ start, steps, want string }{
		{"**", "extension extensions=.json,*.tmp", "chi"},
		{"**", "without extensions=csv;tmp;log", "cjk"},
		{"**/[a-c].*", "extension extensions=csv", "ab"},
		{"**", "dates from=2026-01-01", "bcd"},
		{"**", "dates from=2026-01-01 depth=", "bd"},
		{"**", "dates from=2026-01-01 through=2026-01-31", "bc"},
		{"x/", "dates from=2026-01-01 through=2026-01-31", "c"},
		{"x", "dates from=2026-01-01 through=2026-01-31 depth=", "c"},
		{"{YYYY}/{MM}/{DD}", "dates from=2026-02-01", "d"},
		{"**", "extension extensions=csv + dates from=2026-01-01", "bd"},
		{"**", "region region=EU", "fh"},
		{"**", "region region=region=EU + dates from=2026-01-01" + hive, "fh"},
		{"**", "region region=EU depth= + dates from=2026-01-01" + hive, "f"},
		{"**", "region region=EU + dates from=2026-01-01 depth=*/" + hive, "f"},
		{"**", "region region=EU + dates from=2026-01-01 depth=" + hive + " + without extensions=csv", "h"},
		{"**", "partition key=tenant value=a|b", "j"},
		{"**", "region region=EU depth= + dates from=2026-01-01 depth=", "refused"},
		{"*.csv", "dates from=2026-01-01", "refused"},
		{"**", "region", "refused"},
	} {
		steps := strings.Split(c.steps, " + ")
		for range 2 {
			slices.Reverse(steps)
			e := &globEditor{selection: engine.Selection{Globs: []string{c.start}}, recipes: chosenRecipes{}}
			for _, step := range steps {
				words := strings.Fields(step)
				e.recipes.toggle(words[0])
				for _, word := range words[1:] {
					name, value, _ := strings.Cut(word, "=")
					e.recipes[words[0]][name] = value
				}
			}
			s, err := e.result()
			got := "refused"
			if err == nil {
				got = selectedInitials(t, s, keys)
			}
			if got != c.want {
				t.Errorf("%q on %s wrote %q (%v), which selects %s, want %s", steps, c.start, s.Globs, err, got, c.want)
			}
		}
	}
}

// selectedInitials takes every file to have been written long after its date.
func selectedInitials(t *testing.T, s engine.Selection, keys []string) (initials string) {
	p, err := s.Compile(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		if p.Select(key, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)) {
			initials += key[strings.LastIndexByte(key, '/')+1:][:1]
		}
	}
	return initials
}

func TestSavingSelectAllKeepsAFileSelected(t *testing.T) {
	for path, want := range map[string][]string{"a.csv": nil, "a/": {"**"}} {
		e := globEditor{selection: engine.Selection{PathNames: []string{path}, Globs: []string{"**", " "}}}
		if got, _ := e.result(); !slices.Equal(got.Globs, want) {
			t.Errorf("%s is saved with %q, want %q", path, got.Globs, want)
		}
	}
}

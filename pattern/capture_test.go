package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestCaptures(t *testing.T) {
	wildcard := func(text string) Options { return Options{Wildcard: text} }
	for _, c := range []struct {
		opts      Options
		key, want string
	}{
		{globs("{kind:*}_{YYYY}{MM}{DD}.csv"), "order_lines_20260131.csv", "[{kind order_lines}]"},
		{globs("{a:*}_{b:*}"), "x_y_z", "[{a x_y} {b z}]"},
		{globs("*_{b:*}"), "x_y_z", "[{b y_z}]"},
		{globs("*{n:[0-9]+}*"), "a1b234c567", "[{n 234}]"},
		{globs("{a:*}_{YYYY}*"), "x_2025_2026", "[{a x}]"}, // the leftmost date comes first
		{globs("{day:{YYYY}-{m:{MM}}}"), "2026-01/a", "[{day 2026-01} {m 01}]"},
		{globs("{dir:**}/{stem:*}.csv").under("in"), "in/a/b/c.csv", "[{dir a/b} {stem c}]"},
		{globs("{dir:**}/*.csv"), "c.csv", "[{dir }]"},
		{globs("logs/{rest:**}"), "logs/a/b", "[{rest a/b}]"},
		{globs("{k:{a,b}}"), "b/x", "[{k b}]"},
		{globs("{{k:*}.csv,old/{k:*}.txt,{j:?}}"), "old/x.txt", "[{k x}]"},
		{globs("{a:*}.csv", "{b:x*}.*"), "xy.csv", "[{b xy}]"},
		{globs("{a:*}.csv", "x*"), "xy.csv", "[]"},
		{Options{Globs: []string{"{a:x?}"}, IgnoreCase: true}, "X\u00e9", "[{a X\u00e9}]"},
		{globs("{a:*}"), "\xff", "[{a \xff}]"},

		{globs("{a:b}"), "{a:b}", "[]"},
		{globs("{a:[b]@(c|c){1..1}}"), "{a:bc1}", "[]"},
		{globs("{a:*,b}"), "a:x", "[]"},
		{globs("{A:*}"), "{A:x}", "[]"},
		{globs(`{a\:*}`), "{a:x}", "[]"},

		{wildcard("^{region:[A-Z]{2}}_Orders_{YYYY}{MM}{DD}.csv"), "EU_Orders_20260131.csv", "[{region EU}]"},
		{wildcard("{a:{x}{b:[0-9]{1,}}}[0-9]"), "{x}123", "[{a {x}12} {b 12}]"},
		{wildcard("[0-9]{a:b{2}}{2}"), "1{a:bb}}", "[]"},
		{wildcard("{a:{2}[0-9]}"), "{a::1}", "[]"},
		{wildcard(`\{a:[0-9]}{b:[0-9]`), "{a:1}{b:2", "[]"},
	} {
		p := mustCompile(t, c.opts)
		if got := fmt.Sprint(p.Captures(c.key)); !p.Match(c.key) || got != c.want {
			t.Errorf("%q%s on %q: match %t, captures %s, want %s", c.opts.Globs, c.opts.Wildcard, c.key, p.Match(c.key), got, c.want)
		}
	}
}

func TestDatesInAWildcardNarrowTheListing(t *testing.T) {
	p := mustCompile(t, Options{Wildcard: "^{r:[A-B]}_{YYYY}{MM}{DD}.csv"}.during("2026-01-31", "2026-02-01"))
	if got := p.Prefixes("", 10); !p.HasDates() || !slices.Equal(got, []string{"A_20260131.csv", "B_20260131.csv"}) {
		t.Errorf("it lists %q", got)
	}
	want := `selected by the wildcard (^{r:[A-B]}_{YYYY}{MM}{DD}.csv), and the date in its key, 2026-01-31, is within the window; it captures r="B"`
	if got := p.Decide("B_20260131.csv", time.Time{}).String(); got != want {
		t.Error(got)
	}
}

func TestCaptureNames(t *testing.T) {
	if got := mustCompile(t, globs("{b:*}/{a:*}", "!{c:x*}", "{a:?}{d:?}")).CaptureNames(); !slices.Equal(got, []string{"b", "a", "d"}) {
		t.Errorf("got %q", got)
	}
}

func TestTemplate(t *testing.T) {
	const key, path = "in/acme/orders_20260131.csv", "acme/orders_20260131.csv"
	usual := globs("{who:*}/{kind:*}_{YYYY}{MM}{DD}.csv", "!**/*.tmp").under("in")
	for _, c := range []struct {
		opts           Options
		template, want string
	}{
		{usual, "{who}/dt={YYYY}-{MM}-{DD}/{file}", "acme/dt=2026-01-31/orders_20260131.csv"},
		{usual, "{{{kind}}}{path}", "{orders}" + path},
		{usual, "plain", "plain"},
		{Options{}, "{file}", "orders_20260131.csv"},
		{globs("**/{file:*}.csv"), "{file}", "orders_20260131"},
		{globs("**/*{DD}.csv"), "{DD}", "31"},
		{globs("in/{{k:a*},x/{k:*}}/*"), "{k}", "acme"},

		{usual, "{kind", "error: never closed"},
		{usual, "kind}", "error: closes nothing"},
		{usual, "{kind:*}", "error: no placeholder"},
		{usual, "{}", "error: no placeholder"},
		{usual, "{HH}", "error: cannot fill {HH}"},
		{Options{}, "{kind}", "error: needs a glob"},
		{globs("{k:*}", "x"), "{k}", "error: glob 2 (x) cannot fill {k}"},
		{globs("{{k:*},x}"), "{k}", "error: each alternative"},
		{globs("?({k:*})x"), "{k}", "error: each alternative"},
		{globs("{k:a,b}"), "{k}", "error: no comma"},
		{Options{Wildcard: "a"}, "{k}", "error: the wildcard (a) cannot fill"},
	} {
		p, got := mustCompile(t, c.opts), ""
		template, err := ParseTemplate(c.template)
		if err == nil {
			err = template.Check(p)
		}
		if err == nil {
			got, err = template.Fill(p, key, path, nil)
		}
		if problem, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), problem) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %s", c.template, got, err, c.want)
		}
	}
}

func TestTemplateCleansOnlyTheValues(t *testing.T) {
	p := mustCompile(t, globs("{kind:*}.csv"))
	template, err := ParseTemplate("raw.{kind}")
	if err != nil {
		t.Fatal(err)
	}
	errEmpty := errors.New("empty")
	clean := func(_, value string) (string, error) {
		if value == "" {
			return "", errEmpty
		}
		return strings.ReplaceAll(value, ".", "_"), nil
	}
	if got, err := template.Fill(p, "a.b.csv", "a.b.csv", clean); got != "raw.a_b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := template.Fill(p, ".csv", ".csv", clean); !errors.Is(err, errEmpty) {
		t.Errorf("an empty value: %v", err)
	}
	if got, err := template.Fill(p, "a.txt", "a.txt", clean); err == nil {
		t.Errorf("a key that is not selected gave %q", got)
	}
}

func BenchmarkCaptures(b *testing.B) {
	p := mustCompile(b, globs("{vendor:*}/{kind:*}_{YYYY}{MM}{DD}.csv").under("feeds/incoming"))
	b.ReportAllocs()
	for b.Loop() {
		p.Captures("feeds/incoming/acme/order_lines_20260131.csv")
	}
}

package discover

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func globs(list ...string) *pattern.Pattern {
	return must(pattern.Compile(pattern.Options{Globs: list}))
}

// collect returns the keys of a listing, sorted if the listing need not be, and its errors.
func collect(t testing.TB, s store.Store, p *pattern.Pattern, opts Options) (keys []string, err error) {
	for file, fileErr := range Files(t.Context(), s, p, opts) {
		if err = errors.Join(err, fileErr); fileErr == nil {
			keys = append(keys, file.Key)
		}
	}
	if opts.Unsorted {
		slices.Sort(keys)
	}
	return keys, err
}

// filter is the plain way to get the answer, from sorted keys.
func filter(keys []string, p *pattern.Pattern, startAfter string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return key <= startAfter || isFolder(key) || !p.Select(key, storetest.SeededTime)
	})
}

// expectKeys fails unless a listing gives exactly want.
func expectKeys(t testing.TB, s store.Store, p *pattern.Pattern, opts Options, want []string) {
	t.Helper()
	got, err := collect(t, s, p, opts)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Fatalf("got %d keys, want %d; from index %d on got %q, want %q",
			len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
	}
}

func slashFirst(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}

func scrambled(a, b string) int {
	if d := int(crc32.ChecksumIEEE([]byte(a))) - int(crc32.ChecksumIEEE([]byte(b))); d != 0 {
		return d
	}
	return strings.Compare(a, b)
}

var bucketKinds = map[string]storetest.MemoryOptions{
	"seek":              {},
	"late seek":         {LateSeek: true},
	"ignores start key": {IgnoreStartAfter: true},
	"no seek":           {NoSeek: true},
	"slash first":       {Compare: slashFirst},
	"folder prefixes":   {FolderPrefixes: true, NoSeek: true},
	"directory bucket":  {FolderPrefixes: true, Compare: scrambled},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// A scenario is a random store and selection.
type scenario struct {
	keys      []string
	selection pattern.Options
	opts      Options
}

var (
	plainNames   = []string{"a", "b", "ab", "a-b", "a.b", "a0", "a b", "B", "x.csv", "y.csv", ".h", "ü", "日本", "2025", "2026", "01", "02", "12", "31"}
	awkwardNames = []string{"", ".", "\x00", "a\x01", "\xff", "a\xc3", "\U0010FFFF", "a\U0010FFFFz", "\uE000", "\uFFFD", strings.Repeat("long", 140)}
	globSegments = []string{
		"*", "*", "**", "**", "a", "a*", "*b", ".*", "?", "*.csv", "{a,b}", "{a,ab,a-b,ü}", "[a-b]*", "[!a]*", "!(a)", "+(a|b)", "日*", "[à-ÿ]",
		"{01..12}", "{2026..}", "{YYYY}", "{YYYY}/{MM}", "{YYYY}/{MM}/{DD}", "n[0-9][0-9]*", "n{000..150}", "n*5",
	}
)

func newScenario(r *rand.Rand, names []string) scenario {
	var s scenario
	var fill func(folder string, depth int)
	fill = func(folder string, depth int) {
		style := r.IntN(6)
		for range pick(r, 1, 2, 3, 6, 20) {
			name := pick(r, names...)
			if style == 0 {
				name = fmt.Sprintf("n%03d", r.IntN(300))
			}
			if depth < 4 && len(s.keys) < 300 && r.IntN(depth+2) < 2 {
				fill(folder+name+"/", depth+1)
			} else if folder+name != "" {
				s.keys = append(s.keys, folder+name)
			}
		}
	}
	for len(s.keys) < 20 {
		fill(pick(r, "", "", "a/", "2026/01/", "2025/12/31/"), 0)
	}
	slices.Sort(s.keys)
	s.keys = slices.Compact(s.keys)

	for i := range r.IntN(4) {
		segments := make([]string, 1+r.IntN(3))
		for j := range segments {
			segments[j] = pick(r, globSegments...)
		}
		glob := strings.Join(segments, "/") + pick(r, "", "/**")
		if i > 0 && r.IntN(2) == 0 {
			glob = "!" + glob
		}
		s.selection.Globs = append(s.selection.Globs, glob)
	}
	for range pick(r, 0, 0, 0, 1, 3) {
		s.selection.Paths = append(s.selection.Paths, pick(r, "a", "a/", "a-b", "a/b", "2026/", "x.csv"))
	}
	s.selection.IgnoreCase = r.IntN(8) == 0
	s.selection.Exclude = pick(r, nil, nil, []string{"a/a"})
	day := func(month time.Month, day int) time.Time { return time.Date(2026, month, day, 0, 0, 0, 0, time.UTC) }
	s.selection.Window = pick(r, pattern.Window{}, pattern.Window{}, pattern.Window{After: day(1, 2)}, pattern.Window{After: day(1, 0), Before: day(2, 2)})
	s.opts = Options{Unsorted: r.IntN(3) == 0, StartAfter: pick(r, "", "", "", pick(r, s.keys...), pick(r, names...))}
	return s
}

// seeds returns how many scenarios to try: more when SLUICE_TEST_SEEDS says so.
func seeds(usual uint64) uint64 {
	_, _ = fmt.Sscan(os.Getenv("SLUICE_TEST_SEEDS"), &usual)
	return usual
}

func TestBucketsEqualListThenFilter(t *testing.T) {
	for seed := range seeds(300) / 2 {
		r := rand.New(rand.NewPCG(seed, 1))
		s := newScenario(r, pick(r, plainNames, slices.Concat(plainNames, awkwardNames)))
		p := must(pattern.Compile(s.selection))
		want := filter(s.keys, p, s.opts.StartAfter)
		for kind, opts := range bucketKinds {
			opts.PageSize, opts.ShortPages = []int{1, 2, 3, 7, 20, 50}[seed%6], []float64{0, 0, 0.3}[seed/6%3]
			t.Run(fmt.Sprint(seed, " ", kind), func(t *testing.T) {
				t.Logf("%+v, %+v, pages of %d", s.selection, s.opts, opts.PageSize)
				s.opts.MaxRequests = 100_000 // a listing that goes in circles fails instead of hanging
				expectKeys(t, storetest.NewMemory(opts, s.keys...), p, s.opts, want)
			})
		}
	}
}

// newTree writes the keys that a folder can hold, and returns those.
func newTree(t testing.TB, keys ...string) (*local.Store, []string) {
	root := t.TempDir()
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		path := filepath.Join(root, key)
		return os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, nil, 0o666) != nil ||
			os.Chtimes(path, time.Time{}, storetest.SeededTime) != nil
	})
	return must(local.Open(root)), keys
}

func TestTreesEqualListThenFilter(t *testing.T) {
	names := slices.DeleteFunc(slices.Clone(plainNames), func(name string) bool { return name == "B" }) // some disks ignore case
	for seed := range seeds(300) / 30 {
		r := rand.New(rand.NewPCG(seed, 2))
		tree, keys := newTree(t, newScenario(r, names).keys...)
		for i := range 40 {
			s := newScenario(r, names)
			s.opts.KeysOnly = i%2 == 0
			t.Run(fmt.Sprint(seed, " ", i), func(t *testing.T) {
				t.Logf("%+v, %+v", s.selection, s.opts)
				p := must(pattern.Compile(s.selection))
				expectKeys(t, tree, p, s.opts, filter(keys, p, s.opts.StartAfter))
			})
		}
	}
}

// Package stores tests every kind of store together, from the outside.
package stores

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

func TestMain(m *testing.M) { servers.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFolder(t testing.TB, url string) *connect.Place {
	t.Helper()
	address, err := connect.ParseFolder(url)
	must(t, err)
	place, err := connect.Open(t.Context(), address, nil)
	must(t, err)
	t.Cleanup(func() { place.Store.Close() })
	return place
}

// smallPages has the planner split and seek among few keys, as it would among many.
type smallPages struct {
	store.Bucket
	size int
}

func (b smallPages) Capabilities() store.Capabilities {
	c := b.Bucket.Capabilities()
	c.PageSize = b.size
	return c
}

func TestDiscoveryThroughTheDriversIsExact(t *testing.T) {
	names := []string{"a", "b", "a-b", "a.b", "a0", "a b", "a&b", "x.csv", "ü", "（", "a～", "a😀", "😀", "01", "12", "2026"}
	segments := []string{"*", "*", "**", "**", "a", "a*", "?", "*.csv", "{a,a-b,😀,（}", "[!a]*", "!(a)", "a?", "{01..12}"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		path := func(from []string) string {
			parts := make([]string, 1+random.IntN(4))
			for i := range parts {
				parts[i] = from[random.IntN(len(from))]
			}
			return strings.Join(parts, "/")
		}
		keys := make([]string, 400)
		for i := range keys {
			keys[i] = path(names)
		}
		slices.Sort(keys)
		keys = slices.Compact(keys)
		globs := []string{path(segments), path(segments), "!" + path(segments)}
		selection, err := pattern.Compile(pattern.Options{Globs: globs})
		must(t, err)
		want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !selection.Match(key) })

		for kind, s := range map[string]*simulator{
			"gcs": {}, "azure": {order: utf16Order}, "azure hierarchical": {order: slashFirst, hierarchical: true},
			"azure ignoring its start": {order: utf16Order, ignoresStart: true},
		} {
			s.keys, s.maxEntries = keys, 5+int(seed%4)*10
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) {
				url := azureURL
				if kind == "gcs" {
					url = gcsURL
				}
				bucket := smallPages{openFolder(t, url(s.start(t), "b")).Store.(store.Bucket), s.maxEntries}
				var got []string
				for file, err := range discover.Files(t.Context(), bucket, selection, discover.Options{}) {
					must(t, err)
					got = append(got, file.Key)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%q selects %d keys, want %d", globs, len(got), len(want))
				}
			})
		}
	}
}

package s3_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
)

// trickyKeys returns sorted keys in which names begin with one another, and go
// on with characters from both sides of the slash.
func trickyKeys(count int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		return []string{"a", "a-b", "a b", "a.b", "a0", "a+", "b", "é"}[random.IntN(8)]
	}
	keys := make([]string, count)
	for i := range keys {
		for range random.IntN(4) {
			keys[i] += name() + "/"
		}
		keys[i] += name() + []string{".csv", ".csv.gz", "_1.txt"}[random.IntN(3)]
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// smallPages makes a few hundred keys need paging, on a server whose page size is fixed.
type smallPages struct{ store.Bucket }

const smallPage = 7

func (b smallPages) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	req.Limit = min(cmp.Or(req.Limit, smallPage), smallPage)
	return b.Bucket.List(ctx, req)
}

func (b smallPages) Capabilities() store.Capabilities {
	c := b.Bucket.Capabilities()
	c.PageSize = smallPage
	return c
}

func TestDiscoveryEqualsListAllThenFilter(t *testing.T) {
	simulated := func(opts s3sim.Options) func(testing.TB) servers.S3Bucket {
		return func(t testing.TB) servers.S3Bucket {
			sim := s3sim.Start(t, opts)
			sim.Bucket("b")
			return servers.S3Bucket{Endpoint: sim.URL, Name: "b"}
		}
	}
	for name, server := range map[string]func(testing.TB) servers.S3Bucket{
		"versitygw": servers.VersityGW, "MinIO": servers.MinIO, "SeaweedFS": servers.SeaweedFS,
		"faulty": simulated(s3sim.Options{Faults: 0.1}), "quirky": simulated(s3sim.Options{Quirky: true}),
	} {
		t.Run(name, func(t *testing.T) {
			bucket, keys := server(t), trickyKeys(400)
			fresh := func() store.Store {
				return store.Retrying(smallPages{open(t, bucket.Endpoint, bucket.Name, s3.Options{})})
			}
			putKeys(t, fresh(), keys)
			for _, globs := range []string{
				"**", "a*", "a*/**", "a/**", "a/a*/**", "a/a*", "*/a/*.csv", "**/a-b/**/*.csv", "{a,b}/{a0,é}/**", "** !a/** a/b/**", "*/*/b.*",
			} {
				checkDiscovery(t, fresh(), keys, strings.Fields(globs)) // fresh, so that it has yet to meet the server
			}
		})
	}
}

func putKeys(t *testing.T, s store.Store, keys []string) {
	var group errgroup.Group
	group.SetLimit(8)
	for _, key := range keys {
		group.Go(func() error { return put(t.Context(), s, key, nil) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func checkDiscovery(t *testing.T, s store.Store, keys []string, globs []string) {
	p, err := pattern.Compile(pattern.Options{Globs: globs})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for object, err := range discover.Files(t.Context(), s, p, discover.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, object.Key)
	}
	want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !p.Match(key) })
	if len(want) == 0 || !slices.Equal(got, want) {
		missed := slices.DeleteFunc(slices.Clone(want), func(key string) bool { return slices.Contains(got, key) })
		t.Errorf("%q found %d of %d files, and missed %q", globs, len(got), len(want), missed)
	}
}

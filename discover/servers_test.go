package discover

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

// smallPages makes a few keys take the planner through all its steps.
type smallPages struct{ store.Bucket }

const smallPage = 5

func (b smallPages) Capabilities() store.Capabilities {
	c := b.Bucket.Capabilities()
	c.PageSize = smallPage
	return c
}

func (b smallPages) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	req.Limit = cmp.Or(req.Limit, smallPage)
	return b.Bucket.List(ctx, req)
}

func s3URL(server func(testing.TB) servers.S3Bucket) func(testing.TB) string {
	return func(t testing.TB) string {
		bucket := server(t)
		servers.SetAWSEnvironment(t, bucket.Endpoint)
		return "s3://" + bucket.Name
	}
}

func TestServersEqualListThenFilter(t *testing.T) {
	// No key is also a folder, which several of these servers cannot hold.
	keys := expand("<a,a-b,a.b,ab,ü,.h>/<a,a b,b,2026/01/02,2026/12/31>/<x.csv,.h,日本>", "a/n<001..030>", "<x,y>.csv", "..x", "2026/<01,02>/<01..05>/x.csv")
	for name, url := range map[string]func(testing.TB) string{
		"versitygw": s3URL(servers.VersityGW),
		"MinIO":     s3URL(servers.MinIO),
		"SeaweedFS": s3URL(servers.SeaweedFS),
		"GCS":       func(t testing.TB) string { return servers.GCS(t).URL("") },
		"Azurite":   func(t testing.TB) string { return servers.Azure(t).URL("") },
		"SFTP":      func(t testing.TB) string { return servers.SFTP(t).URL("") },
	} {
		t.Run(name, func(t *testing.T) {
			s := must(connect.Open(t.Context(), must(connect.ParseFolder(url(t))), nil)).Store
			defer s.Close()
			var puts errgroup.Group
			puts.SetLimit(8)
			for _, key := range keys {
				puts.Go(func() error { return s.Put(t.Context(), key, strings.NewReader("x"), store.PutOptions{Size: 1}) })
			}
			if err := puts.Wait(); err != nil {
				t.Fatal(err)
			}
			if bucket, ok := s.(store.Bucket); ok {
				s = smallPages{bucket}
			}

			scenarios := []scenario{{}}
			for _, glob := range []string{".*", "..*", "*/*/.*", "a//*", "a/../*", "x.csv/*", "x.csv/a/*", "a*/**"} {
				scenarios = append(scenarios, scenario{selection: pattern.Options{Globs: []string{glob}}})
			}
			for seed := range seeds(300) / 50 {
				scenarios = append(scenarios, newScenario(rand.New(rand.NewPCG(seed, 4)), plainNames))
			}
			for _, c := range scenarios {
				c.selection.Window = pattern.Window{} // servers set times of their own
				t.Run(strings.Join(slices.Concat(c.selection.Paths, c.selection.Globs), " "), func(t *testing.T) {
					p := must(pattern.Compile(c.selection))
					expectKeys(t, s, p, c.opts, filter(keys, p, c.opts.StartAfter))
				})
			}
		})
	}
}

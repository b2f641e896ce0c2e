package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// expectHints runs twice, and checks that the second listing starts from the pages of the first.
func (f *fixture) expectHints() (Entity, Summary) {
	f.Helper()
	_, bucket := f.onS3()
	const days, perDay, pages = 20, 1100, 22
	bucket.Generate(days*perDay, func(i int) string { return fmt.Sprintf("%02d/%04d.csv", i/perDay, i%perDay) }, s3sim.File{Body: []byte("n\n1\n")})
	e := globs("**/*000.csv")
	first := f.run(e)
	bucket.Put("07/late000.csv", "n\n2\n")
	second := f.run(e)
	if second.Selected != first.Selected+1 || second.Requests > pages+4 || first.Requests <= pages+4 {
		f.Errorf("%d files in %d requests, after %d in %d", second.Selected, second.Requests, first.Selected, first.Requests)
	}
	return e, second
}

func TestARunListsFromThePagesOfTheLast(t *testing.T) {
	f := newFixture(t)
	e, before := f.expectHints()
	kept, err := filepath.Glob(filepath.Join(f.opts.State, "listings", "*"))
	if f.check(err); len(kept) != 1 {
		t.Fatalf("the hints are in %q", kept)
	}
	f.check(os.Truncate(kept[0], 100))
	if s := f.run(e); s.Selected != before.Selected {
		t.Errorf("%d files, with damaged hints", s.Selected)
	}
}

func TestATableKeepsHintsForARunWithoutState(t *testing.T) {
	for _, to := range []struct{ scheme, mode string }{{"sqlite:", "append"}, {"sqlite:", "replace"}, {"iceberg:", "append"}} {
		f := newFixture(t)
		_, bucket := f.onS3()
		const days, perDay, pages = 30, 1100, 33
		bucket.Generate(days*perDay, func(i int) string { return fmt.Sprintf("%02d/%04d.csv", i/perDay, i%perDay) }, s3sim.File{Body: []byte("n\n1\n")})
		e := globs("**/*000.csv")
		e.Table, e.Mode, f.out = "t", to.mode, to.scheme+f.out
		first := f.run(e)
		for i, delivered := range []int64{0, 1, 0} {
			if f.opts.State = t.TempDir(); delivered > 0 {
				bucket.Put("07/late000.csv", "n\n2\n")
			}
			// A replace may list twice.
			most := int64(pages+4) * map[bool]int64{false: 1, true: 2}[to.mode == "replace" && delivered > 0]
			if s := f.run(e); s.Delivered != delivered || s.Requests > most || first.Requests <= pages+4 {
				t.Errorf("%v, run %d: %d files in %d requests, after %d at first", to, i, s.Delivered, s.Requests, first.Requests)
			}
		}
	}
}

func TestHintsAreKeptWithLedgersInPostgres(t *testing.T) {
	for name, opts := range map[string]Options{
		"state":   {State: servers.Postgres(t)},
		"service": {State: t.TempDir(), LedgerDB: servers.Postgres(t)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.opts = opts
			t.Chdir(t.TempDir())
			f.expectHints()
			here, _ := filepath.Glob("*")
			inState, _ := filepath.Glob(filepath.Join(opts.State, "listings"))
			if len(here)+len(inState) > 0 {
				t.Errorf("it made %q and %q", here, inState)
			}
		})
	}
}

package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/sluice/internal/testkit/s3sim"
)

func TestARunListsFromThePagesOfTheLast(t *testing.T) {
	f := newFixture(t)
	_, bucket := f.onS3()
	const days, perDay, pages = 20, 1100, 22
	bucket.Generate(days*perDay, func(i int) string { return fmt.Sprintf("%02d/%04d.csv", i/perDay, i%perDay) }, s3sim.File{Body: []byte("n\n1\n")})
	e := globs("**/*000.csv")
	first := f.run(e)
	bucket.Put("07/late000.csv", "n\n2\n")
	if s := f.run(e); s.Selected != first.Selected+1 || s.Requests > pages+4 || first.Requests <= pages+4 {
		t.Errorf("%d files in %d requests, after %d in %d", s.Selected, s.Requests, first.Selected, first.Requests)
	}

	kept, err := filepath.Glob(filepath.Join(f.opts.State, "listings", "*"))
	if f.check(err); len(kept) != 1 {
		t.Fatalf("the hints are in %q", kept)
	}
	f.check(os.Truncate(kept[0], 100))
	if s := f.run(e); s.Selected != first.Selected+1 {
		t.Errorf("%d files, with damaged hints", s.Selected)
	}
}

package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

func TestLatestListsFromTheNewestPeriodBack(t *testing.T) {
	f := newFixture(t)
	sim, bucket := f.onS3()
	const days, perDay = 1000, 50
	first := time.Now().UTC().AddDate(0, 0, -days-4)
	bucket.Generate(days*perDay, func(i int) string {
		return fmt.Sprintf("%s/%02d.csv", first.AddDate(0, 0, i/perDay).Format("2006/01/02"), i%perDay)
	}, s3sim.File{Body: []byte("n\n1\n")})
	e := globs("{YYYY}/{MM}/{DD}/*.csv")
	e.Latest, f.opts.DryRun = true, true
	if s := f.run(e); s.Selected != perDay || s.Scanned > days*perDay/10 || sim.Counts()[s3sim.List] > 12 {
		t.Errorf("%d selected of %d keys, in %d requests", s.Selected, s.Scanned, sim.Counts()[s3sim.List])
	}
}

func TestSnapshotThatComesDuringARunIsNotMixedIn(t *testing.T) {
	f := newFixture(t)
	f.write("a_2020.csv", "x", longAgo)
	f.write("b_2020.csv", "x", longAgo)
	e := globs("*_{YYYY}.csv")
	e.Latest = true
	discover := func(from Cursor) (keys []string, next Cursor) {
		r, err := Open(t.Context(), f.transfer(e), f.opts)
		f.check(err)
		defer r.Close()
		for batch, err := range r.Discover(t.Context(), from) {
			f.check(err)
			keys, next = append(keys, keysOf(batch.Objects)...), batch.Next
		}
		return keys, next
	}
	_, cursor := discover(Cursor{})
	f.write("c_2021.csv", "x", longAgo)
	pass := Pass{Cursor: cursor}
	f.check(pass.Next())
	if keys, _ := discover(pass.Cursor); !slices.Equal(keys, []string{"a_2020.csv", "b_2020.csv"}) {
		t.Errorf("the second pass took %q", keys)
	}
	if keys, _ := discover(Cursor{}); !slices.Equal(keys, []string{"c_2021.csv"}) {
		t.Errorf("the next run took %q", keys)
	}
}

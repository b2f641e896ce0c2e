package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/sluice/internal/fault"
)

func TestEqualAndEarlierTimesDeliverOnce(t *testing.T) {
	f := newFixture(t)
	for _, arrival := range []struct {
		name     string
		modified time.Time
	}{{"z.csv", longAgo}, {"m.csv", longAgo}, {"a.csv", longAgo.Add(-time.Hour)}} {
		f.write(arrival.name, "x", arrival.modified)
		if s := f.run(Entity{}); s.Delivered != 1 {
			t.Fatalf("after %s arrived: %s", arrival.name, s.Line(false))
		}
	}
	if s := f.run(Entity{}); !s.Idle() {
		t.Fatal(s.Line(false))
	}
}

func TestHalfWrittenFileIsDeliveredWhole(t *testing.T) {
	f := newFixture(t)
	f.write("rows.csv", "half", time.Now())
	finish := sync.OnceFunc(func() { f.write("rows.csv", "half and the rest", time.Now()) })
	defer fault.Inject(func(point string) error {
		if point == "transfer.listed" {
			finish()
		}
		return nil
	})()

	start := time.Now()
	s := f.run(Entity{Handling: Handling{Settle: "150ms"}})
	got, err := os.ReadFile(filepath.Join(f.out, "rows.csv"))
	f.check(err)
	if string(got) != "half and the rest" || s.Delivered != 1 || !s.Complete() {
		t.Fatalf("copy holds %q after: %s", got, s.Line(false))
	}
	if waited := time.Since(start); waited < 100*time.Millisecond {
		t.Fatalf("the run waited only %s for the file to settle", waited)
	}
}

func TestFileThatVanishesIsNoFailure(t *testing.T) {
	f := newFixture(t)
	f.write("brief.tmp", "x", longAgo)
	f.atFirst("transfer.listed", func() error { return os.Remove(filepath.Join(f.source, "brief.tmp")) })
	if s := f.run(Entity{}); s.Vanished != 1 || !s.Complete() {
		t.Fatal(s.Line(false))
	}
}

func TestOverlappingPathsAndEntitiesDeliverOnce(t *testing.T) {
	f := newFixture(t)
	f.write("a/b/x.csv", "x", longAgo)
	f.write("a/y.txt", "y", longAgo)
	nested := Entity{Selection: Selection{PathNames: []string{"a", filepath.Join(f.source, "a/b")}}}
	if s := f.run(globs("**/*.csv"), nested); s.Selected != 2 || s.Delivered != 2 {
		t.Fatalf("%+v", s.Tally)
	}
	f.wantCopies("a/b/x.csv", "a/y.txt")
}

func TestDiscoveryResumesFromAnyCursor(t *testing.T) {
	f := newFixture(t)
	const files = 2*batchSize + 7
	for i := range files {
		f.write(fmt.Sprintf("%d.%s", i, []string{"csv", "csv", "txt"}[i%3]), "", longAgo)
	}
	run, err := Open(t.Context(), f.transfer(globs("*.csv"), globs("*.txt")), f.opts)
	f.check(err)
	defer run.Close()

	seen := map[string]int{}
	var total Summary
	for cursor, more := (Cursor{}), true; more; {
		more = false
		job := run.Fork(Reporting{})
		for batch, err := range job.Discover(t.Context(), cursor) {
			f.check(err)
			for _, object := range batch.Objects {
				seen[object.Key]++
			}
			total.Add(job.TakeSummary())
			cursor, more = batch.Next, true
			break
		}
	}
	if len(seen) != files || total.Due != files {
		t.Fatalf("saw %d files and counted %d, want %d", len(seen), total.Due, files)
	}
}

func TestPollListsRecentPeriodsAndOlderFailures(t *testing.T) {
	f := newFixture(t)
	dated := globs("{YYYY}/{MM}/{DD}")
	f.write("2026/01/02/blocked.log", "x", longAgo)
	f.check(os.MkdirAll(filepath.Join(f.out, "2026/01/02/blocked.log/in-the-way"), 0o755))
	if s := f.run(dated); s.Failed != 1 {
		t.Fatal(s.Line(false))
	}
	f.check(os.RemoveAll(filepath.Join(f.out, "2026")))
	f.write("2026/01/01/late.log", "x", longAgo)
	f.write("2026/03/01/recent.log", "x", longAgo)

	f.opts.Since = time.Date(2026, 2, 27, 0, 0, 0, 0, time.UTC)
	f.run(dated)
	f.wantCopies("2026/01/02/blocked.log", "2026/03/01/recent.log")

	f.opts.Since = time.Time{}
	f.run(dated)
	f.wantCopies("2026/01/01/late.log", "2026/01/02/blocked.log", "2026/03/01/recent.log")
}

func TestCheckTakesKeysAsHints(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a/_SUCCESS", "a/1.csv", "a/2.csv", "a/3.txt", "b/4.csv"} {
		f.write(name, "x", longAgo)
	}
	e := globs("*/*.csv")
	e.Marker = "_SUCCESS"
	run, err := Open(t.Context(), f.transfer(e), f.opts)
	f.check(err)
	defer run.Close()
	for _, wantDue := range []int{1, 0} {
		batches, err := run.Check(t.Context(), []string{"a/_SUCCESS", "a/1.csv", "a/1.csv", "a/3.txt", "a/gone.csv", "b/4.csv"})
		f.check(err)
		if len(batches) != wantDue {
			t.Fatalf("got %d batches, want %d", len(batches), wantDue)
		}
		f.check(run.Deliver(t.Context(), slices.Values(batches)))
		f.wantCopies("a/1.csv", "a/2.csv")
	}
}

func TestFollowPinsAgesAndNarrowsAfterAGoodPoll(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	repeating := Transfer{
		TransferEntity: []Entity{{Selection: Selection{ModifiedAfter: "7d", ModifiedBefore: "1h"}}},
		Schedule:       Schedule{Every: "1ms"},
	}
	var narrowed []bool
	err := Follow(ctx, repeating, func(polled Transfer, since time.Time) bool {
		e := polled.TransferEntity[0]
		if _, err := time.Parse(time.RFC3339, e.ModifiedAfter); err != nil || e.ModifiedBefore != "1h" {
			t.Errorf("window is %s to %s", e.ModifiedAfter, e.ModifiedBefore)
		}
		if narrowed = append(narrowed, !since.IsZero()); len(narrowed) == 3 {
			stop()
		}
		return len(narrowed) > 1
	})
	if want := []bool{false, false, true}; err != nil || !slices.Equal(narrowed, want) {
		t.Fatalf("narrowed = %v, want %v; error %v", narrowed, want, err)
	}
}

func TestLookbackCoversAnOutage(t *testing.T) {
	s := Schedule{Every: "5m", Lookback: "2h", Sweep: "30d"}
	lastPoll := longAgo.Add(time.Hour)
	if got := s.Since(longAgo.AddDate(0, 0, 10), lastPoll, longAgo); !got.Equal(lastPoll.Add(-2 * time.Hour)) {
		t.Errorf("since %s", got)
	}
	if got := s.Since(longAgo.AddDate(0, 0, 30), lastPoll, longAgo); !got.IsZero() {
		t.Errorf("a sweep is due, but since is %s", got)
	}
}

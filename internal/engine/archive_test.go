package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

func (f fixture) wantSource(want ...string) {
	f.Helper()
	f.out = f.source
	f.wantCopies(want...)
}

// onS3 makes the fixture's source a simulated bucket.
func (f *fixture) onS3() (*s3sim.Server, *s3sim.Bucket) {
	sim := s3sim.Start(f.T, s3sim.Options{})
	servers.SetAWSEnvironment(f.T, sim.URL)
	f.source = "s3://b/"
	return sim, sim.Bucket("b")
}

func TestReplaceArchivesItsWholeSelectionOrNone(t *testing.T) {
	f := newFixture(t)
	e := f.loadAndArchive("sqlite:")
	e.Mode = "replace"
	f.write("a.csv", "n\n1\n2\n", longAgo)
	f.write("b.csv", "n\n3\n", time.Now().Add(-10*time.Second))
	for range 2 {
		f.run(e)
		f.wantValues("1 2 3")
		f.wantSource("a.csv", "b.csv")
	}
	f.write("b.csv", "n\n3\n", longAgo)
	for range 2 {
		f.run(e)
		f.wantValues("1 2 3")
		f.wantSource()
	}
}

func TestAnotherEntryDoesNotArchivePartOfAReplacedTable(t *testing.T) {
	f := newFixture(t)
	other := f.loadAndArchive("sqlite:")
	other.Table, other.Globs = "other", []string{"a.csv", "c.txt"}
	replace := Entity{Table: "t", Selection: Selection{Globs: []string{"*.csv"}}, Loading: Loading{Mode: "replace"}}
	f.write("a.csv", "n\n1\n", longAgo)
	f.write("b.csv", "n\n2\n", longAgo)
	f.write("c.txt", "n\n3\n", longAgo)
	other.Format = "csv"
	for range 2 {
		f.run(other, replace)
		f.wantValues("1 2")
		f.wantSource("a.csv", "b.csv")
	}
}

func TestReplaceThatIsStoppedWhileItArchives(t *testing.T) {
	stop := errors.New("stopped")
	for _, point := range []string{"archive.copied", "archive.recorded", "archive.deleted"} {
		for _, next := range []bool{false, true} {
			t.Run(fmt.Sprint(point, " ", next), func(t *testing.T) {
				f := newFixture(t)
				e := f.loadAndArchive("sqlite:")
				e.Mode = "replace"
				const files = archivesAtOnce + 8 // so that some have not had their turn
				want := "1"
				for i := range files {
					f.write(fmt.Sprint(i, ".csv"), "n\n1\n", longAgo)
				}
				for range files - 1 {
					want += " 1"
				}
				var reached atomic.Int64
				undo := fault.Inject(func(at string) error {
					if at == point && (point == "archive.copied" || reached.Add(1) > 3) {
						return stop
					}
					return nil
				})
				_, err := Execute(t.Context(), f.transfer(e), f.opts)
				if undo(); !errors.Is(err, stop) {
					t.Fatal(err)
				}
				if next {
					f.write("next.csv", "n\n2\n", longAgo)
					if want += " 2"; point != "archive.copied" { // from the first record on, they count as archived
						want = "2"
					}
				}
				for range 2 {
					if s := f.run(e); !s.Complete() {
						t.Fatal(s.Failures)
					}
					f.wantValues(want)
					f.wantSource()
				}
			})
		}
	}
}

func TestReplacedTableWaitsForAFileThatCannotBeDeleted(t *testing.T) {
	f := newFixture(t)
	e := f.loadAndArchive("sqlite:")
	e.Mode = "replace"
	sim, bucket := f.onS3()
	bucket.PutFile("a.csv", s3sim.File{Body: []byte("n\n1\n"), ModTime: longAgo})
	bucket.PutFile("b.csv", s3sim.File{Body: []byte("n\n2\n"), ModTime: longAgo})
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op == s3sim.Delete && r.Key == "b.csv" {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	for range 2 {
		if s := f.run(e); s.Failed != 1 {
			t.Fatal(s.Line(false))
		}
		f.wantValues("1 2")
	}
	sim.Script(nil)
	if s := f.run(e); s.Archived != 1 || !s.Complete() {
		t.Fatal(s.Line(false))
	}
	f.wantValues("1 2")
}

func TestDeletionOfUnknownOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		applied, late bool
		next, want    string
	}{
		"it was applied":                     {applied: true, next: "n\n1\n2\n", want: "1 1 2"},
		"it was applied later":               {late: true, next: "n\n2\n", want: "1 2"},
		"it was not applied":                 {want: "1"},
		"it was not, and the file has grown": {next: "n\n1\n2\n", want: "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			e := f.loadAndArchive("sqlite:")
			sim, bucket := f.onS3()
			bucket.PutFile("a.csv", s3sim.File{Body: []byte("n\n1\n"), ModTime: longAgo})
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			sim.Script(func(r s3sim.Request) s3sim.Fault {
				if r.Op != s3sim.Delete {
					return s3sim.Fault{}
				}
				if c.applied {
					bucket.Delete("a.csv")
				}
				interrupt()
				return s3sim.InternalError
			})
			if _, err := Execute(ctx, f.transfer(e), f.opts); !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			if sim.Script(nil); c.late {
				bucket.Delete("a.csv")
			}
			if c.next != "" {
				bucket.PutFile("a.csv", s3sim.File{Body: []byte(c.next), ModTime: longAgo.Add(day)})
			}
			f.run(e)
			f.wantValues(c.want)
			if keys := bucket.Keys(); len(keys) > 0 {
				t.Errorf("%q was not archived", keys)
			}
		})
	}
}

func TestMarkerThatGoesDuringTheSettle(t *testing.T) {
	f := newFixture(t)
	e := Entity{Handling: Handling{Marker: "_SUCCESS", Settle: "50ms"}}
	f.write("a.csv", "whole", time.Now())
	f.write("_SUCCESS", "", time.Now())
	r, err := Open(t.Context(), f.transfer(e), f.opts)
	f.check(err)
	var batches []Batch
	for batch, err := range r.Discover(t.Context(), Cursor{}) {
		f.check(err)
		batches = append(batches, batch)
	}
	f.check(os.Remove(filepath.Join(f.source, "_SUCCESS")))
	f.write("a.csv", "ha", time.Now())
	f.check(errors.Join(r.Deliver(t.Context(), slices.Values(batches)), r.Close()))
	if s := r.Summary(); s.Waiting != 1 || s.Due != 0 || !s.Complete() {
		t.Errorf("%+v", s.Tally)
	}
	f.wantCopies()
}

func TestListedKeyThatIsNeverServedFailsByName(t *testing.T) {
	for _, table := range []string{"", "t"} {
		for _, ops := range [][]s3sim.Op{{s3sim.Get, s3sim.Head}, {s3sim.Get}} {
			t.Run(fmt.Sprint(table, ops), func(t *testing.T) {
				f := newFixture(t)
				if table != "" {
					f.out = "sqlite:" + f.out
				}
				sim, bucket := f.onS3()
				for _, key := range []string{"a.csv", "ghost.csv", "gone.csv"} {
					bucket.Put(key, "n\n1\n")
				}
				sim.Script(func(r s3sim.Request) s3sim.Fault {
					if r.Key == "gone.csv" {
						bucket.Delete(r.Key)
					}
					if r.Key == "ghost.csv" && slices.Contains(ops, r.Op) {
						return s3sim.Fault{Status: 404, Code: "NoSuchKey"}
					}
					return s3sim.Fault{}
				})
				s := f.run(Entity{Table: table})
				if s.Delivered != 1 || s.Vanished != 1 || s.Failed != 1 || s.Failures[0].File != "s3://b/ghost.csv" {
					t.Fatalf("%s: %v", s.Line(false), s.Failures)
				}
			})
		}
	}
}

func TestReplaceDoesNotFailOnAFileThatAnotherRunIsArchiving(t *testing.T) {
	f, stop := newFixture(t), errors.New("stopped")
	e := f.loadAndArchive("sqlite:")
	e.Mode = "replace"
	f.write("a.csv", "n\n1\n", longAgo)
	var listings atomic.Int64
	var otherErr error
	undo := fault.Inject(func(at string) error {
		switch {
		case at == "discover.request" && listings.Add(1) == 2: // the first looked for a move to complete
			_, otherErr = Execute(t.Context(), f.transfer(e), f.opts)
		case at == "archive.recorded":
			return stop
		}
		return nil
	})
	s, err := Execute(t.Context(), f.transfer(e), f.opts)
	if undo(); !errors.Is(otherErr, stop) || err != nil || s.Failed > 0 || s.Vanished != 1 {
		t.Errorf("after the other run's %v: %+v, %v", otherErr, s, err)
	}
	f.run(e)
	f.wantSource()
}

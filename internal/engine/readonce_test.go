package engine

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// atFirst calls do the first time that a run reaches a point.
func (f fixture) atFirst(point string, do func() error) {
	var reached atomic.Bool
	f.Cleanup(fault.Inject(func(at string) error {
		if at == point && !reached.Swap(true) {
			return do()
		}
		return nil
	}))
	f.Cleanup(func() {
		if !reached.Load() {
			f.Errorf("no run reached %s", point)
		}
	})
}

// loadAndArchive makes the fixture's destination a table, and returns its entity.
func (f *fixture) loadAndArchive(scheme string) Entity {
	e := Entity{Table: "t", Handling: Handling{ArchiveTo: f.out + "-archive"}}
	f.out = scheme + f.out
	return e
}

// wantValues checks the sorted values of the column n, in SQLite or Parquet.
func (f fixture) wantValues(want string) {
	f.Helper()
	if folder, ok := (Destination{URL: f.out}).Folder(); ok {
		f.source, f.out = folder, "sqlite:"+folder+".db"
		f.run(Entity{Table: "t", Handling: Handling{Settle: "0s"}})
	}
	db, err := sql.Open("sqlite", f.out[len("sqlite:"):])
	f.check(err)
	defer db.Close()
	var got string
	f.check(db.QueryRow("SELECT group_concat(n, ' ' ORDER BY n) FROM t").Scan(&got))
	if got != want {
		f.Errorf("the table holds %q, want %q", got, want)
	}
}

func TestFileThatChangesWhileItIsArchived(t *testing.T) {
	stop := errors.New("stopped")
	for _, c := range []struct {
		name, point, next, want string
		err                     error
	}{
		{"it grows just before its deletion", "archive.recorded", "n\n1\n2\n", "1 2", nil},
		{"it grows after a kill before its deletion", "archive.recorded", "n\n1\n2\n", "1 2", stop},
		{"another takes its name after a kill before its deletion", "archive.recorded", "n\n2\n3\n", "1 2 3", stop},
		{"another takes its name after its deletion", "archive.deleted", "n\n1\n2\n", "1 1 2", nil},
	} {
		for _, scheme := range []string{"sqlite:", "parquet:"} {
			t.Run(scheme+c.name, func(t *testing.T) {
				f := newFixture(t)
				e := f.loadAndArchive(scheme)
				f.write("a.csv", "n\n1\n", longAgo)
				f.atFirst(c.point, func() error {
					f.write("a.csv", c.next, longAgo.Add(time.Hour))
					return c.err
				})
				if _, err := Execute(t.Context(), f.transfer(e), f.opts); !errors.Is(err, c.err) {
					t.Fatal(err)
				}
				f.run(e)
				f.wantValues(c.want)
			})
		}
	}
}

func TestArchiveInsideTheSourceIsNotReadByARunThatIsNotToldOfIt(t *testing.T) {
	for _, scheme := range []string{"sqlite:", "parquet:"} {
		t.Run(scheme, func(t *testing.T) {
			f := newFixture(t)
			e := f.loadAndArchive(scheme)
			e.ArchiveTo = filepath.Join(f.source, "done")
			for _, content := range []string{"n\n1\n", "n\n22\n"} {
				f.write("a.csv", content, longAgo)
				f.run(e)
			}
			f.write("done/stranger.csv", "n\n333\n", longAgo)
			f.run(Entity{Table: "t"})
			f.wantValues("1 22 333")
		})
	}
}

func TestFileThatAnotherRunHasArchivedIsNotLoadedAgain(t *testing.T) {
	f := newFixture(t)
	e := f.loadAndArchive("sqlite:")
	f.write("a.csv", "n\n1\n", longAgo)
	f.atFirst("load.read", func() error {
		_, err := Execute(t.Context(), f.transfer(e), f.opts)
		return err
	})
	f.run(e)
	f.wantValues("1")
}

func TestFileThatAnotherRunPutsInTheArchiveIsThereOnce(t *testing.T) {
	f := newFixture(t)
	e := f.loadAndArchive("sqlite:")
	f.write("a.csv", "n\n1\n", longAgo)
	f.atFirst("local.rename", func() error { return os.WriteFile(filepath.Join(e.ArchiveTo, "a.csv"), []byte("n\n1\n"), 0o644) })
	if s := f.run(e); s.Archived != 1 {
		t.Error(s.Line(false))
	}
	f.out = e.ArchiveTo
	f.wantCopies("a.csv")
}

func TestFileThatWasWithheldStillHasItsSayOnTypes(t *testing.T) {
	f, sim := newFixture(t), s3sim.Start(t, s3sim.Options{})
	servers.SetAWSEnvironment(t, sim.URL)
	f.source, f.out = "s3://b/", "sqlite:"+f.out
	sim.Bucket("b").Put("a.csv", "n\n1\n")
	sim.Bucket("b").Put("b.csv", "n\nx\ny\n")
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Key == "b.csv" {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	if s := f.run(Entity{Table: "t"}); s.Delivered != 1 || s.Unread != 1 {
		t.Fatalf("%+v", s.Tally)
	}
	sim.Script(nil)
	f.run(Entity{Table: "t"})
	f.wantValues("1 x y")
}

func TestFileThatReturnsAfterAKilledMirrorIsCopiedAtOnce(t *testing.T) {
	f, mirror := newFixture(t), Entity{Copying: Copying{Mirror: true}}
	f.write("a", "x", longAgo)
	f.write("b", "x", longAgo)
	f.run(mirror)
	f.check(os.Remove(filepath.Join(f.source, "b")))
	f.atFirst("files.removed", func() error { return errors.New("stopped") })
	if _, err := Execute(t.Context(), f.transfer(mirror), f.opts); err == nil {
		t.Fatal("the mirror was not stopped")
	}
	f.write("b", "x", longAgo)
	f.run(mirror)
	f.wantCopies("a", "b")
}

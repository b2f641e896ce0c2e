package parquet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
)

// A server is a folder that is reached as a bucket is: without its locks, its
// staging or its identity. Before sees each request first, and may fail it.
type server struct {
	store.Tree
	before func(op, key string) error
}

func allowAll(string, string) error { return nil }

func putOnly(op, _ string) error {
	if op != "put" {
		return store.ErrDenied
	}
	return nil
}

func (s server) Stat(ctx context.Context, key string) (store.Object, error) {
	if err := s.before("get", key); err != nil {
		return store.Object{}, err
	}
	return s.Tree.Stat(ctx, key)
}

func (s server) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if err := s.before("get", version.Key); err != nil {
		return nil, err
	}
	return s.Tree.Open(ctx, version, offset, length)
}

func (s server) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := s.before("put", key); err != nil {
		return err
	}
	if err := s.Tree.Put(ctx, key, body, opts); err != nil {
		return err
	}
	if err := s.before("reply", key); !errors.Is(err, store.ErrDenied) {
		return err
	}
	return nil
}

func (s server) Delete(ctx context.Context, o store.Object) error {
	if err := s.before("delete", o.Key); err != nil {
		return err
	}
	return s.Tree.Delete(ctx, o)
}

func (s server) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if err := s.before("list", req.Folder); err != nil {
		return err
	}
	return s.Tree.ReadFolder(ctx, req, visit)
}

func onDiskAndServer(t *testing.T, test func(*lake)) {
	t.Run("disk", func(t *testing.T) { test(newLake(t)) })
	t.Run("server", func(t *testing.T) {
		l := newLake(t)
		l.server = allowAll
		test(l)
	})
}

func set[T any](t testing.TB, variable *T, value T) {
	before := *variable
	*variable = value
	t.Cleanup(func() { *variable = before })
}

func (l *lake) table(path ...string) string {
	return filepath.Join(append([]string{l.dir, "t"}, path...)...)
}

func (l *lake) outputs() []string { return must(filepath.Glob(l.table("*.parquet"))) }

// archive records that a file has been moved away, and removes it.
func (l *lake) archive(key string) {
	check(l.open().Record(l.Context(), []ledger.Entry{{ID: l.source.ID(key), Status: ledger.Status{State: ledger.Archived}}}))
	check(l.source.Delete(l.Context(), store.Object{Key: key}))
}

// empty removes all that is in the table's folder, which itself stays.
func (l *lake) empty() {
	for _, entry := range must(os.ReadDir(l.table())) {
		check(os.RemoveAll(l.table(entry.Name())))
	}
}

func (l *lake) history(s dest.Sink) string {
	var lines []string
	for e, err := range s.Entries(l.Context(), ledger.Query{}) {
		lines = append(lines, fmt.Sprint(strings.TrimPrefix(must(e, err).ID, l.source.ID("")), " ", e.State, " ", e.Rows))
	}
	return strings.Join(lines, ", ")
}

func TestEveryRunMayHaveANewStateFolder(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		l.put("a.csv", "amt,due\n5,25/09/2025\n")
		l.load("a.csv")
		l.state = l.TempDir()
		l.load()
		l.state = l.TempDir()
		l.archive("a.csv")
		l.state = l.TempDir()
		l.put("a.csv", "amt,due\n7.25,04/09/2025\n")
		l.load("a.csv")
		l.expect(rows, "5.00|2025-09-25", "7.25|2025-09-04")
		l.state, l.database = l.TempDir(), servers.Postgres(l)
		l.put("a.csv", "amt\n8\n")
		l.load("a.csv")
		l.database = ""
		l.load()
		l.expect(rows, "5.00|2025-09-25", "8.00|NULL")
	})
}

func TestStateFoldersUsedInTurnWhileTheJournalIsPruned(t *testing.T) {
	set(t, &journal.CheckpointEvery, 3)
	onDiskAndServer(t, func(l *lake) {
		states := []string{l.TempDir(), l.TempDir(), l.TempDir()}
		for i, turn := range []int{0, 1, 0, 2, 1, 1, 1, 1, 1, 1, 1, 1, 0, 2} {
			key := fmt.Sprintf("%02d.csv", i)
			l.state = states[turn]
			l.put(key, fmt.Sprintf("n\n%d\n", i))
			l.load(key)
		}
		l.expect("select count(*), sum(n) from t", "14|91")
		if segments := must(filepath.Glob(l.table(store.JournalFolder, "*.gz"))); len(segments) > 15 {
			l.Errorf("the journal has %d segments", len(segments))
		}
	})
}

func TestStateFoldersUsedAtOnce(t *testing.T) {
	set(t, &journal.Lease, 5*time.Second)
	onDiskAndServer(t, func(l *lake) {
		for i := range 12 {
			l.put(fmt.Sprintf("%02d.csv", i), fmt.Sprintf("n,c%d\n%d%s,x\n", i%3, i, strings.Repeat(".5", i/11)))
		}
		var runs sync.WaitGroup
		var delivered atomic.Int64
		for range 3 {
			l.state = l.TempDir()
			s := l.open()
			runs.Go(func() { delivered.Add(int64(len(must(l.try(s)).delivered))) })
		}
		if runs.Wait(); delivered.Load() != 12 {
			l.Errorf("%d deliveries of 12 files", delivered.Load())
		}
		l.expect("select count(*), sum(n), count(c0), count(c1), count(c2) from t", "12|66.5|4|4|4")
	})
}

func TestRestoredTableTakesItsLedgerWithIt(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		l.put("a.csv", "n\n1\n")
		l.load("a.csv")
		l.archive("a.csv")
		backup := filepath.Join(l.TempDir(), "t")
		check(os.CopyFS(backup, os.DirFS(l.table())))
		l.put("b.csv", "n,more\n2.5,x\n")
		l.load("b.csv")

		l.empty()
		check(os.CopyFS(l.table(), os.DirFS(backup)))
		l.put("a.csv", "n\n3\n")
		l.load("a.csv", "b.csv")
		l.expect(rows, "1.0|NULL", "2.5|x", "3.0|NULL")
	})
}

func TestEmptiedFolderKeepsItsLedger(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		l.put("a.csv", "n\n1.5\n")
		l.load("a.csv")
		l.empty()
		l.put("b.csv", "n\n2\n")
		l.load("b.csv")
		l.expect(rows, "2.0")
		l.state = l.TempDir()
		l.load()

		check(os.Remove(must(filepath.Glob(l.table(store.JournalFolder, "*.gz")))[0])) // as a bucket's rule of expiry would
		l.load()
		l.state = l.TempDir()
		l.load()
	})
}

func TestPuttingIsTheOnlyPermission(t *testing.T) {
	l := newLake(t)
	var replies atomic.Int64
	l.server = func(op, key string) error {
		if op == "reply" && store.InJournal(key) && replies.Add(1)%3 == 0 {
			return store.ErrTransient
		}
		return putOnly(op, key)
	}
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")
	l.put("a.csv", "n\n2\n")
	l.put("b.csv", "n\n3\n")
	l.load("a.csv", "b.csv")
	l.load()

	first := l.state
	l.server, l.state = putOnly, l.TempDir()
	if _, err := l.try(l.open()); !strings.Contains(fmt.Sprint(err), "another state folder") {
		t.Errorf("a second state folder got %v", err)
	}
	l.server = allowAll
	l.load()

	l.server, l.state = putOnly, first
	l.put("c.csv", "n\n4.5\n")
	if r, err := l.try(l.open()); !strings.Contains(fmt.Sprint(err, r.failed), "may not be read") {
		t.Errorf("a wider column got %v and %v", err, r.failed)
	}
	l.expect(rows, "2", "3")
}

func TestListingWithoutReading(t *testing.T) {
	l := newLake(t)
	l.server = func(op, _ string) error {
		if op == "get" {
			return store.ErrDenied
		}
		return nil
	}
	for _, n := range []string{"1", "2", "3"} {
		l.put("a.csv", "n\n"+n+"\n")
		l.load("a.csv")
		l.archive("a.csv")
		check(os.RemoveAll(l.table(store.JournalFolder)))
	}
	l.expect(rows, "1", "2", "3")
}

func TestReadingWithoutListing(t *testing.T) {
	l := newLake(t)
	l.server = func(op, _ string) error {
		if op == "list" {
			return store.ErrDenied
		}
		return nil
	}
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")
	l.archive("a.csv")
	l.state = t.TempDir()
	l.put("a.csv", "n\n2.5\n")
	l.load("a.csv")
	l.expect(rows, "1.0", "2.5")
}

func TestReadingNeedsNoStateAndMakesNone(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		l.put("a.csv", "n\n1\n2\n")
		l.load("a.csv")
		behind := l.state
		l.state = l.TempDir()
		l.put("b.csv", "n\n3\n")
		l.load("b.csv")

		none := filepath.Join(l.TempDir(), "none")
		l.readOnly = true
		for _, l.state = range []string{behind, none, "adopted"} {
			if l.state == "adopted" {
				check(os.RemoveAll(l.table(store.JournalFolder)))
				l.state = none
			}
			if got := l.history(l.open()); got != "a.csv delivered 2, b.csv delivered 1" {
				l.Errorf("with %s: %s", l.state, got)
			}
		}
		for _, path := range []string{none, l.table(store.JournalFolder)} {
			if _, err := os.Stat(path); err == nil {
				l.Errorf("%s was made", path)
			}
		}
	})
}

// loseAllButOutputs leaves a table as one from before journals is without its state folder.
func (l *lake) loseAllButOutputs() {
	check(os.RemoveAll(l.table(store.JournalFolder)))
	l.state = l.TempDir()
}

func TestTableIsAdoptedFromItsOutputs(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		for _, n := range []string{"1", "2"} {
			l.put("daily.csv", "n\n"+n+"\n")
			l.load("daily.csv")
			l.archive("daily.csv")
		}
		l.put("same.csv", "n\n10\n")
		l.put("grown.csv", "n\n20\n")
		l.load("grown.csv", "same.csv")
		same := must(filepath.Glob(l.table("same*")))[0]
		before := must(os.Stat(same))

		l.loseAllButOutputs()
		l.archives = true
		l.put("daily.csv", "n\n3\n")
		l.put("grown.csv", "n\n20\n21\n")
		l.load("daily.csv", "grown.csv", "same.csv")
		l.expect(rows, "1", "2", "3", "10", "20", "21")
		if !os.SameFile(before, must(os.Stat(same))) {
			l.Error("an output with the same rows was written again")
		}
		l.load()

		l.loseAllButOutputs()
		l.archives = false
		l.put("same.csv", "n\n11.5\n")
		l.load("daily.csv", "grown.csv", "same.csv")
		l.expect(rows, "1.0", "2.0", "3.0", "11.5", "20.0", "21.0")
	})
}

func TestAdoptedOutputsGetOneSchema(t *testing.T) {
	l, other := newLake(t), newLake(t)
	l.put("a.csv", "amt,code\n5,1\n")
	l.load("a.csv")
	other.put("b.csv", "code,amt,more\nx,7.25,y\n")
	other.load("b.csv")
	check(os.Rename(other.outputs()[0], l.table(filepath.Base(other.outputs()[0]))))
	l.loseAllButOutputs()
	l.load("a.csv")
	l.expect("select amt, code, more from t order by 1", "5.00|1|NULL", "7.25|x|y")
}

// die has the nth arrival at a point cut the run off from the server, as a kill would.
func (l *lake) die(point string, nth int64) {
	var dead atomic.Bool
	var seen atomic.Int64
	errDead := errors.New("dead")
	defer fault.Inject(func(at string) error {
		if at == point && seen.Add(1) == nth {
			dead.Store(true)
			return errDead
		}
		return nil
	})()
	alive := l.server
	l.server = func(op, key string) error {
		if dead.Load() && op != "reply" {
			return errDead
		}
		return alive(op, key)
	}
	_, _ = l.try(l.open())
	l.server = alive
}

func TestRunsThatDieLeaveOneCleanRun(t *testing.T) {
	set(t, &journal.Lease, 100*time.Millisecond)
	for _, point := range []string{"journal.put", "journal.appended", "parquet.put", "parquet.rewrite"} {
		for nth := range int64(6) {
			if nth > 0 && point == "parquet.rewrite" || nth > 1 && point == "parquet.put" {
				break
			}
			l := newLake(t)
			l.server = allowAll
			l.put("a.csv", "n\n1\n")
			l.put("b.csv", "n\n2\n")
			l.load("a.csv", "b.csv")
			l.archive("b.csv")
			l.put("a.csv", "n\n3.5\n")
			l.put("b.csv", "n\n4\n")
			if l.die(point, nth+1); nth%2 == 0 {
				l.state = t.TempDir()
			}
			s := l.open()
			must(l.try(s))
			if got := l.history(s); got != "a.csv delivered 1, b.csv delivered 1" {
				t.Errorf("after %s %d: %s", point, nth+1, got)
			}
			l.expect(rows, "2.0", "3.5", "4.0")
		}
	}
}

func TestWriterThatWasTakenForDeadUndoesItsHarm(t *testing.T) {
	set(t, &journal.Lease, 200*time.Millisecond)
	l := newLake(t)
	l.server = allowAll
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")

	frozen, thaw := make(chan struct{}), make(chan struct{})
	freeze := sync.OnceFunc(func() { close(frozen) })
	l.server = func(op, key string) error {
		if op == "put" && strings.HasSuffix(key, ".parquet") {
			freeze()
		}
		select {
		case <-frozen:
			<-thaw
		default:
		}
		return nil
	}
	l.put("a.csv", "n\n2\n")
	slow := l.open()
	var run sync.WaitGroup
	run.Go(func() { _, _ = l.try(slow) })
	<-frozen

	l.server, l.state = allowAll, t.TempDir()
	l.put("a.csv", "n\n3.5\n")
	l.load("a.csv")
	close(thaw)
	run.Wait()
	must(l.try(l.open()))
	l.expect(rows, "3.5")
}

func TestRelocateRewritesOutputsResumably(t *testing.T) {
	onDiskAndServer(t, func(l *lake) {
		l.put("old/a.csv", "n\n1\n")
		l.load("old/a.csv")
		l.archive("old/a.csv")
		l.put("old/a.csv", "n\n2\n")
		l.put("other.csv", "n\n3\n")
		l.load("old/a.csv", "other.csv")

		var rewrites atomic.Int64
		undo := fault.Inject(func(point string) error {
			if point == "parquet.rewrite" && rewrites.Add(1) == 2 {
				return os.ErrClosed
			}
			return nil
		})
		_, err := l.open().Relocate(l.Context(), l.source.ID("old/"), l.source.ID("new/"))
		if undo(); !errors.Is(err, os.ErrClosed) {
			l.Fatalf("got %v", err)
		}
		l.state = l.TempDir()
		l.put("new/a.csv", "n\n4\n")
		l.put("old/a.csv", "n\n5\n")
		l.load("new/a.csv", "old/a.csv")
		l.archive("old/a.csv")
		l.put("old/a.csv", "n\n6\n")
		l.load("old/a.csv")
		l.expect("select n, _file[14:] from t order by n", "1|new/a.csv", "3|other.csv", "4|new/a.csv", "5|old/a.csv", "6|old/a.csv")
	})
}

func TestUnloadKeepsTheOutputAndSurvivesARefusedDelete(t *testing.T) {
	l := newLake(t)
	l.server = func(op, _ string) error {
		if op == "delete" {
			return store.ErrDenied
		}
		return nil
	}
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")
	body := must(os.ReadFile(l.outputs()[0]))
	ids := []string{l.source.ID("a.csv")}
	if _, err := l.open().Unload(t.Context(), ids); !errors.Is(err, store.ErrDenied) || l.history(l.open()) != "a.csv delivered 1" {
		t.Fatalf("got %v, and %s", err, l.history(l.open()))
	}
	l.server = allowAll
	must(l.open().Unload(t.Context(), ids))
	kept := must(filepath.Glob(l.table(store.JournalFolder, "unloaded", "*")))
	if len(l.outputs()) > 0 || len(kept) != 1 || !bytes.Equal(must(os.ReadFile(kept[0])), body) {
		t.Errorf("the table has %q, and keeps %q", l.outputs(), kept)
	}
	l.load()
}

func TestAChangedFilesEarlierOutputIsKept(t *testing.T) {
	l := newLake(t)
	for _, grown := range []string{"n\n1\n", "n\n1\n2\n"} {
		l.put("a.csv", grown)
		l.load("a.csv")
	}
	body := must(os.ReadFile(l.outputs()[0]))
	l.put("a.csv", "n\n3\n")
	l.load("a.csv")
	l.expect("select n from t", "3")
	kept := must(filepath.Glob(l.table(store.JournalFolder, "superseded", "*")))
	if len(kept) != 1 || !bytes.Equal(must(os.ReadFile(kept[0])), body) {
		t.Errorf("the table keeps %q", kept)
	}
}

package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestAwkwardKeysKeepTheirNames(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		keys := []string{"q1 plan.csv", "q1+plan.csv", "r=a%2Fb/x.csv", "r=a/b/x.csv", "50%.csv", "men\u00fc.csv", "menu\u0308.csv", "A.csv", "a.csv", "latin\xfc", "two\nlines"}
		source := bucket("in", keys...)
		s.copy(source, keys...)
		s.expect(ownKeys(keys...))
		s.copy(source)
		put(source, "a.csv", "changed")
		s.copy(source, "a.csv")
	})
}

func TestKeysThatCannotBeHeldFailAlone(t *testing.T) {
	s := newSite(t)
	s.copy(bucket("earlier", "file", "folder/f"), "file", "folder/f")
	check(os.Symlink("..", filepath.Join(s.out, "link")))
	bad := []string{"in/../../stray.txt", "a//b", "/rooted", "./a", "nul\x00", "file/x", "folder", "link/stray", ".sluice-tmp-x", strings.Repeat("n", 300)}
	r := s.copy(bucket("in", append(bad, "good")...), "good")
	for _, key := range bad {
		if err := r.of(key).Err; !errors.Is(err, store.ErrBadKey) || !strings.Contains(err.Error(), key) {
			t.Errorf("%q: got %v", key, err)
		}
	}
	s.expect(ownKeys("file", "folder/f", "good"))
	if failed := slices.DeleteFunc(s.entries(), func(e ledger.Entry) bool { return e.State != ledger.Failed }); len(failed) != len(bad) {
		t.Errorf("%d failures were recorded, want %d", len(failed), len(bad))
	}
}

func TestVersionsDecideWhatIsDue(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		source := bucket("in", "m")
		s.copy(source, "m")
		late := store.PutOptions{ModTime: storetest.SeededTime} // the same time, and an earlier name
		check(source.Put(s.Context(), "a", strings.NewReader(""), late))
		s.copy(source, "a")
		for _, body := range []string{"A", "B", "A"} {
			put(source, "m", body)
			if !s.copy(source, "m").of("m").Replaced {
				s.Error("a new version is not reported as replacing the old")
			}
			s.expect(map[string]string{"a": "", "m": body})
		}
	})
}

func TestOnlyDeletingTheFolderClearsItsLedger(t *testing.T) {
	s, source := newSite(t), bucket("in", "f")
	s.copy(source, "f")
	check(os.Remove(filepath.Join(s.out, "f")))
	s.copy(source)
	for range 3 {
		check(os.RemoveAll(s.out))
		check(os.Mkdir(s.out, 0o777))
		s.copy(source, "f")
	}
	check(os.RemoveAll(s.out))
	if s.copy(bucket("empty")); s.entries() != nil {
		t.Error("a folder that is gone has entries")
	}
	if _, err := os.Stat(s.out); err == nil {
		t.Error("a run with nothing to deliver made the folder")
	}
}

func TestTwoSourcesCannotHaveOnePath(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		first, second, r := bucket("first", "f"), bucket("second"), new(report)
		put(second, "f", "second")
		check(s.open().Deliver(s.Context(), slices.Values(append(filesIn(first), filesIn(second)...)), r))
		namesFirst := func(r dest.Result) bool { return strings.Contains(fmt.Sprint(r.Err), first.ID("f")) }
		if len(r.results) != 2 || !slices.ContainsFunc(r.results, namesFirst) {
			s.Fatalf("got %+v", r.results)
		}
		s.expect(ownKeys("f"))

		forgotten := s.entries()[0]
		forgotten.State = ledger.Forgotten
		check(s.open().Record(s.Context(), []ledger.Entry{forgotten}))
		s.copy(second, "f")
		check(s.open().Remove(s.Context(), []ledger.Entry{forgotten}))
		s.expect(map[string]string{"f": "second"})
	})
}

// A caseless tree keeps the spelling that a name was made with, but finds it by any.
type caseless struct{ store.Tree }

func (c caseless) respell(key string) string {
	spelled := ""
	for name := range strings.SplitAfterSeq(key, "/") {
		folder := spelled
		spelled += name
		_ = c.ReadFolder(context.Background(), store.FolderRequest{Folder: folder}, func(e store.Entry) error {
			if ledger.Slot(e.Key) == ledger.Slot(spelled) {
				spelled = e.Key
			}
			return nil
		})
	}
	return spelled
}

func (c caseless) Stat(ctx context.Context, key string) (store.Object, error) {
	return c.Tree.Stat(ctx, c.respell(key))
}

func (c caseless) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	return c.Tree.Put(ctx, c.respell(key), body, opts)
}

func TestNamesThatTheDestinationFoldsConflict(t *testing.T) {
	s := newSite(t)
	s.config.Place.Store = caseless{must(local.Open(s.out))}
	winners := []string{"A.csv", "Dir/x", "menu\u0308.csv"}
	losers := []string{"a.csv", "dir/x", "men\u00fc.csv"}
	source := bucket("in", append(losers, winners...)...)
	r := s.copy(source, winners...)
	for i, key := range losers {
		if err := r.of(key).Err; !strings.Contains(fmt.Sprint(err), source.ID(winners[i])) {
			t.Errorf("%q: got %v", key, err)
		}
	}
	s.expect(ownKeys(winners...))
}

func TestOnChange(t *testing.T) {
	for mode, outcomes := range map[string][]dest.Outcome{"fail": {dest.Failed, dest.Failed}, "ignore": {dest.Ignored, dest.Unchanged}} {
		s, source := newSite(t), bucket("in", "f")
		s.config.OnChange = mode
		s.copy(source, "f")
		put(source, "f", "changed")
		for _, want := range outcomes {
			if got := s.copy(source).of("f").Outcome; got != want {
				t.Errorf("%s: got %s, want %s", mode, got, want)
			}
		}
		s.expect(ownKeys("f"))
		check(s.open().Record(t.Context(), []ledger.Entry{{ID: source.ID("f"), Status: ledger.Status{State: ledger.Forgotten}}}))
		s.copy(source, "f")
	}
}

func TestSourceThatMovedOnIsNotRecorded(t *testing.T) {
	s, source, r := newSite(t), bucket("in", "changed", "gone"), new(report)
	listed := filesIn(source)
	put(source, "changed", "new")
	check(source.Delete(t.Context(), store.Object{Key: "gone"}))
	check(s.open().Deliver(t.Context(), slices.Values(listed), r))
	if !errors.Is(r.of("changed").Err, store.ErrChanged) || !errors.Is(r.of("gone").Err, store.ErrNotFound) || s.entries() != nil {
		t.Errorf("got %+v and %+v", r.results, s.entries())
	}
	s.expect(nil)
}

// A dropBox is a bucket that allows nothing but Put, and may refuse that.
type dropBox struct {
	*storetest.Memory
	refuse func(key string) error
}

func (dropBox) Stat(context.Context, string) (store.Object, error) {
	return store.Object{}, store.ErrDenied
}

func (d dropBox) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := d.refuse(key); err != nil {
		return err
	}
	return d.Memory.Put(ctx, key, body, opts)
}

func (s *site) useDropBox(refuse func(key string) error) *storetest.Memory {
	out := bucket("out")
	s.config.Place = &connect.Place{Store: store.Retrying(dropBox{out, refuse}), Path: "in/"}
	return out
}

func TestPuttingIsTheOnlyPermissionAndFailuresAreTriedAgain(t *testing.T) {
	s, source, refused := newSite(t), bucket("in", "001.csv", "002.csv", "../up"), "in/001.csv"
	out := s.useDropBox(func(key string) error {
		if key == refused {
			return store.ErrNotFound // as for a bucket that does not exist
		}
		return nil
	})
	if err := s.copy(source, "002.csv").of("001.csv").Err; err == nil || dest.MovedOn(err) {
		t.Errorf("a fault of the destination came as %v", err)
	}
	refused = ""
	s.copy(source, "001.csv")
	if held := filesIn(out); len(held) != 2 || held[0].Key != "in/001.csv" {
		t.Errorf("the destination holds %+v", held)
	}
}

func numbered(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprintf("d%d/%04d", i%3, i))
	}
	return keys
}

func TestRunGivesUpOnADestinationThatRefusesEverything(t *testing.T) {
	s, files := newSite(t), filesIn(bucket("in", numbered(maxRefused+1)...))
	s.useDropBox(func(string) error { return store.ErrDenied })
	if err := s.open().Deliver(t.Context(), slices.Values(files), new(report)); !strings.Contains(fmt.Sprint(err), "gave up") {
		t.Errorf("got %v", err)
	}
	if err := s.open().Deliver(t.Context(), slices.Values(files), new(report)); err != nil {
		t.Errorf("the files that failed before held up the next run: %v", err)
	}
}

func TestRepairSendsOnlyWhatIsGone(t *testing.T) {
	s, source := newSite(t), bucket("in", "gone", "kept")
	s.copy(source, "gone", "kept")
	check(os.Remove(filepath.Join(s.out, "gone")))
	put(source, "new", "new")
	if got := must(s.open().Missing(t.Context(), filesIn(source))); !slices.Equal(got, []bool{true, false, false}) {
		t.Errorf("missing: %v", got)
	}
	s.config.Repair = true
	s.copy(source, "gone", "new")
	s.expect(ownKeys("gone", "kept", "new"))
}

func TestRemoveDeletesOnlyOurCopies(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		keys := []string{"deep/er/f", "shared/f", "edited", "taken", "renewed"}
		source, disk := bucket("in", keys...), s.config.Place.Store
		s.copy(source, keys...)
		put(disk, "shared/marked", "theirs")
		put(disk, "edited", "EDITED")
		check(disk.Delete(s.Context(), store.Object{Key: "taken"}))
		marked := ledger.Entry{ID: source.ID("shared/marked"), Path: "shared/marked", Size: 6, Status: ledger.Status{State: ledger.Marked, Version: "1"}}
		check(s.open().Record(s.Context(), []ledger.Entry{marked}))
		stale := s.entries()
		put(source, "renewed", "RENEWED")
		s.copy(source, "renewed")

		check(s.open().Remove(s.Context(), stale))
		s.expect(map[string]string{"shared/marked": "theirs", "edited": "EDITED", "renewed": "RENEWED"})
		if left := s.entries(); len(left) != 1 || left[0].Path != "renewed" {
			s.Errorf("entries left: %+v", left)
		}
	})
}

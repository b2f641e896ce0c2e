package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// victimVariable has the test binary run a victim in place of the tests.
const victimVariable = "SLUICE_TEST_VICTIM"

// A victim is a process that copies crashKeys, and is killed the Nth time that it reaches Point.
type victim struct {
	Out, State, LedgerDB string
	Unstaged             bool
	Manifest             string
	Point                string
	Nth                  int64
}

var crashKeys = numbered(24)

// unstaged is a folder that takes its files one Put at a time, as a server's does.
type unstaged struct {
	store.Tree
	partialDiscarder
}

func (v victim) config() Config {
	disk := must(local.Open(v.Out))
	config := Config{Place: &connect.Place{Store: disk}, State: v.State, LedgerDB: v.LedgerDB}
	if v.Unstaged {
		config.Place.Store = unstaged{disk, disk}
	}
	return config
}

func runVictim(spec string) {
	var v victim
	check(json.Unmarshal([]byte(spec), &v))
	var seen atomic.Int64
	fault.Inject(func(point string) error {
		if point == v.Point && seen.Add(1) == v.Nth {
			check(must(os.FindProcess(os.Getpid())).Kill())
			select {}
		}
		return nil
	})
	ctx := context.Background()
	check(must(Open(ctx, v.config())).Deliver(ctx, slices.Values(v.files()), new(report)))
}

func (v victim) files() []dest.File {
	files := filesIn(bucket("in", crashKeys...))
	for i := range files {
		files[i].Copying = &dest.Copying{Manifest: v.Manifest}
	}
	return files
}

// run reports whether the victim was killed before it finished.
func (v victim) run(t *testing.T) bool {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), victimVariable+"="+string(must(json.Marshal(v))))
	output, err := cmd.CombinedOutput()
	if len(output) > 0 {
		t.Fatalf("%+v: %s", v, output)
	}
	return err != nil
}

// consume takes away the copies, and counts how often it has had each.
func (s *site) consume(counts map[string]int) {
	for key, body := range s.contents() {
		if strings.Contains(key, ".sluice-tmp-") || strings.HasSuffix(key, "/") {
			continue
		}
		if counts[key]++; body != key {
			s.Errorf("%s appeared with the body %q", key, body)
		}
		check(os.Remove(filepath.Join(s.out, key)))
	}
}

// finish runs until nothing is left of killed runs. PostgreSQL takes a moment to notice one.
func (s *site) finish() {
	destination := s.open()
	check(destination.Deliver(s.Context(), slices.Values(filesIn(bucket("in", crashKeys...))), new(report)))
	for must(destination.Ledger.HasWriters(s.Context())) {
		must(destination.Finish(s.Context(), dest.Run{}, new(report)))
	}
	entries := s.entries()
	if len(entries) != len(crashKeys) || slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.State != ledger.Delivered }) {
		s.Errorf("the ledger holds %+v", entries)
	}
}

// A consumer empties the folder after every kill, and still gets each file once.
func TestKillsNeitherLoseNorDouble(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		random := rand.New(rand.NewPCG(3, 4))
		points := []string{"files.claim", "files.send", "files.sent", "local.staged", "local.rename", "files.record", "files.recorded", "files.leave"}
		for _, point := range points {
			check(os.RemoveAll(s.out))
			counts := map[string]int{}
			v := victim{Out: s.out, State: s.config.State, LedgerDB: s.config.LedgerDB, Point: point, Nth: 1}
			if slices.Contains([]string{"files.send", "files.sent", "local.rename"}, point) {
				v.Nth += random.Int64N(int64(len(crashKeys)))
			}
			if !v.run(s.T) {
				s.Fatalf("%+v was not killed", v)
			}
			s.consume(counts)
			v.Point, v.Nth = []string{"files.recovered", "local.rename"}[random.IntN(2)], 1
			v.run(s.T)
			s.consume(counts)
			s.finish()
			s.consume(counts)
			for _, key := range crashKeys {
				if counts[key] != 1 {
					s.Errorf("killed at %s: %s appeared %d times", point, key, counts[key])
				}
			}
			s.expect(map[string]string{"d0/": "", "d1/": "", "d2/": ""})
		}
	})
}

func TestEachFileIsInOneManifestAfterAKill(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		for _, v := range []victim{
			{Point: "local.rename", Nth: 9}, {Point: "files.record", Nth: 1}, {Point: "files.recorded", Nth: 1}, {Point: "files.sent", Nth: 9, Unstaged: true},
		} {
			lists := bucket("lists")
			v.Out, v.State, v.LedgerDB, v.Manifest = s.TempDir(), s.config.State, s.config.LedgerDB, lists.ID("")
			if s.config = v.config(); !v.run(s.T) {
				s.Fatalf("%+v was not killed", v)
			}
			destination := s.open()
			// The first manifest arrives, but its writer never hears so.
			if _, err := destination.WriteManifests(s.Context(), &connect.Place{Store: unheard{lists}}); err == nil && len(filesIn(lists)) > 0 {
				s.Error("the lost reply was no failure")
			}
			check(destination.Deliver(s.Context(), slices.Values(v.files()), new(report)))
			for range 2 {
				must(destination.WriteManifests(s.Context(), &connect.Place{Store: lists}))
			}
			var got, want []string
			for _, manifest := range filesIn(lists) {
				var text strings.Builder
				check(store.ReadInto(s.Context(), lists, manifest.Object, &text))
				got = slices.AppendSeq(got, strings.Lines(text.String()))
			}
			for _, key := range crashKeys {
				want = append(want, fmt.Sprintf(`{"path":%q,"size":%d,"checksum":"sha256:%x"}`+"\n", key, len(key), sha256.Sum256([]byte(key))))
			}
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				s.Errorf("killed at %s, the manifests have %q", v.Point, got)
			}
		}
	})
}

// An unheard store takes each file, and then fails.
type unheard struct{ store.Store }

func (u unheard) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	return cmp.Or(u.Store.Put(ctx, key, body, opts), io.ErrUnexpectedEOF)
}

func TestSweptStagingFolderLosesNothing(t *testing.T) {
	s := newSite(t)
	victim{Out: s.out, State: s.config.State, Point: "local.rename", Nth: 5}.run(t)
	for _, entry := range must(os.ReadDir(s.out)) {
		check(os.RemoveAll(filepath.Join(s.out, entry.Name())))
	}
	s.finish()
	if got := s.contents(); len(got) <= len(crashKeys)-5 {
		t.Errorf("only %d files arrived", len(got))
	}
}

func TestWithoutStagingWhatArrivedIsNotSentAgain(t *testing.T) {
	for _, point := range []string{"local.rename", "files.sent"} {
		s := newSite(t)
		v := victim{Out: s.out, State: s.config.State, Unstaged: true, Point: point, Nth: 10}
		if s.config = v.config(); !v.run(t) {
			t.Fatalf("%+v was not killed", v)
		}
		arrived := map[string]os.FileInfo{}
		for _, key := range crashKeys {
			if info, err := os.Stat(filepath.Join(s.out, key)); err == nil {
				arrived[key] = info
			}
		}
		s.finish()
		s.expect(ownKeys(crashKeys...))
		for key, before := range arrived {
			if !os.SameFile(before, must(os.Stat(filepath.Join(s.out, key)))) {
				t.Errorf("%s was sent again", key)
			}
		}
	}
}

func TestRunsAtOnceDeliverEachFileOnce(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		keys := numbered(300)
		source, r, shared := bucket("in", keys...), new(report), s.open()
		var runs sync.WaitGroup
		for i, destination := range []*Sink{shared, shared, s.open(), s.open()} {
			files := filesIn(source)
			rand.New(rand.NewPCG(uint64(i), 0)).Shuffle(len(files), func(a, b int) { files[a], files[b] = files[b], files[a] })
			runs.Go(func() { check(destination.Deliver(s.Context(), slices.Values(files), r)) })
		}
		runs.Wait()
		if slices.Sort(keys); !slices.Equal(r.keys(dest.Delivered), keys) || len(r.keys(dest.Unchanged)) != 3*len(keys) {
			s.Errorf("%d delivered and %d unchanged", len(r.keys(dest.Delivered)), len(r.keys(dest.Unchanged)))
		}
		s.expect(ownKeys(keys...))
	})
}

// With SQLite a second run waits and says so. With PostgreSQL it goes ahead.
func TestSecondRunWhileTheFirstIsSending(t *testing.T) {
	onBothLedgers(t, func(s *site) {
		sending, resume := make(chan struct{}), make(chan struct{})
		s.useDropBox(func(key string) error {
			if key == "in/slow" {
				close(sending)
				<-resume
			}
			return nil
		})
		var first sync.WaitGroup
		first.Go(func() { s.copy(bucket("in", "slow"), "slow") })
		defer first.Wait()
		defer close(resume)
		<-sending

		ctx, cancel := context.WithCancelCause(s.Context())
		defer cancel(nil)
		r := &report{onNote: func(text string) { cancel(errors.New(text)) }}
		second := s.open()
		must(second.Finish(s.Context(), dest.Run{}, r))
		err := second.Deliver(ctx, slices.Values(filesIn(bucket("in", "other"))), r)
		if waits := s.config.LedgerDB == ""; waits != strings.Contains(fmt.Sprint(err), "waiting for another run") || waits != (r.keys(dest.Delivered) == nil) {
			s.Errorf("got %v and %+v", err, r.results)
		}
	})
}

func TestStopRecordsWhatAppeared(t *testing.T) {
	s, keys := newSite(t), numbered(600)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var sent atomic.Int64
	undo := fault.Inject(func(point string) error {
		if point == "files.sent" && sent.Add(1) == 50 {
			cancel()
		}
		return nil
	})
	r := new(report)
	err := s.open().Deliver(ctx, slices.Values(filesIn(bucket("in", keys...))), r)
	undo()
	done := r.keys(dest.Delivered)
	if !errors.Is(err, context.Canceled) || len(done) < 50 || len(s.entries()) != len(done) {
		t.Errorf("got %v, with %d delivered and %d recorded", err, len(done), len(s.entries()))
	}
	s.expect(ownKeys(done...))
	s.copy(bucket("in", keys...), slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(done, key) })...)
}

package files

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(victimVariable); spec != "" {
		runVictim(spec)
		return
	}
	servers.MainWithoutLeaks(m)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func bucket(name string, keys ...string) *storetest.Memory {
	return storetest.NewMemory(storetest.MemoryOptions{Name: name}, keys...)
}

func put(s store.Store, key, body string) {
	check(s.Put(context.Background(), key, strings.NewReader(body), store.PutOptions{Size: int64(len(body))}))
}

func filesIn(source store.Bucket) (files []dest.File) {
	for _, o := range must(source.List(context.Background(), store.ListRequest{})).Objects {
		files = append(files, dest.File{Object: o, Source: source, Path: o.Key})
	}
	return files
}

// A site is a destination folder, a/b/out below root, with its ledger.
type site struct {
	*testing.T
	root, out string
	config    Config
}

func newSite(t *testing.T) *site {
	s := &site{T: t, root: t.TempDir()}
	s.out = filepath.Join(s.root, "a", "b", "out")
	s.config = Config{Place: &connect.Place{Store: must(local.Open(s.out))}, State: t.TempDir()}
	return s
}

// onBothLedgers runs a test on SQLite and on PostgreSQL.
func onBothLedgers(t *testing.T, test func(*site)) {
	t.Run("sqlite", func(t *testing.T) { test(newSite(t)) })
	t.Run("postgres", func(t *testing.T) {
		s := newSite(t)
		s.config.LedgerDB = servers.Postgres(t)
		test(s)
	})
}

func (s *site) open() *Sink {
	opened := must(Open(s.Context(), s.config))
	s.Cleanup(func() { check(opened.Close()) })
	return opened
}

// A report is what an observer has heard.
type report struct {
	mu      sync.Mutex
	results []dest.Result
	onNote  func(string)
}

func (r *report) Moved(int64) {}

func (r *report) Note(note remedy.Message) {
	text := note.Text
	if r.onNote != nil {
		r.onNote(text)
	}
}

func (r *report) Done(result dest.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results = append(r.results, result)
}

// keys returns the keys that had an outcome, sorted.
func (r *report) keys(outcome dest.Outcome) (keys []string) {
	for _, result := range r.results {
		if result.Outcome == outcome {
			keys = append(keys, result.File.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (r *report) of(key string) dest.Result {
	return r.results[slices.IndexFunc(r.results, func(result dest.Result) bool { return result.File.Key == key })]
}

// copy runs a whole delivery, and checks which keys were delivered.
func (s *site) copy(source store.Bucket, want ...string) *report {
	s.Helper()
	r, destination := new(report), s.open()
	check(destination.Deliver(s.Context(), slices.Values(filesIn(source)), r))
	must(destination.Finish(s.Context(), dest.Run{}, r))
	if got := r.keys(dest.Delivered); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Fatalf("delivered %q, want %q; all results: %+v", got, want, r.results)
	}
	return r
}

func (s *site) entries() (entries []ledger.Entry) {
	for e, err := range s.open().Entries(s.Context(), ledger.Query{}) {
		entries = append(entries, must(e, err))
	}
	return entries
}

// contents returns the body of every file below root, hidden or not, by its
// path from out. An empty folder inside out has a slash and no body.
func (s *site) contents() map[string]string {
	found := map[string]string{}
	check(filepath.WalkDir(s.root, func(path string, d fs.DirEntry, err error) error {
		key := filepath.ToSlash(must(filepath.Rel(s.out, path)))
		if must(d, err).Type().IsRegular() {
			found[key] = string(must(os.ReadFile(path)))
		} else if d.IsDir() && key != "." && len(must(os.ReadDir(path))) == 0 {
			found[key+"/"] = ""
		}
		return nil
	}))
	return found
}

func (s *site) expect(want map[string]string) {
	s.Helper()
	if got := s.contents(); !maps.Equal(got, want) {
		s.Errorf("the destination holds %q, want %q", got, want)
	}
}

// ownKeys returns the contents of a bucket that was seeded with these keys.
func ownKeys(keys ...string) map[string]string {
	bodies := map[string]string{}
	for _, key := range keys {
		bodies[key] = key
	}
	return bodies
}

package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func onBoth(t *testing.T, test func(*testing.T, Config)) {
	const destination = "s3://bucket/out/"
	t.Run("sqlite", func(t *testing.T) {
		test(t, Config{Destination: destination, State: t.TempDir() + "/a b?c#%41"})
	})
	t.Run("postgres", func(t *testing.T) {
		test(t, Config{Destination: destination, Database: servers.Postgres(t)})
	})
}

func open(t testing.TB, config Config) *DB {
	db := must(Open(t.Context(), config))
	t.Cleanup(func() { check(db.Close()) })
	return db
}

func record(t testing.TB, db *DB, entries ...Entry) {
	w := must(db.Join(t.Context(), func() {}))
	check(w.Update(t.Context(), func(tx *Tx) error { return tx.Record(entries) }))
	check(w.Leave())
}

func marked(id string) Entry {
	return Entry{ID: id, Path: id, Status: Status{State: Marked, Version: "v" + id}}
}

func idsOf(t *testing.T, db *DB, q Query) (ids []string) {
	for e, err := range db.Entries(t.Context(), q) {
		ids = append(ids, must(e, err).ID)
	}
	return ids
}

func TestReadsAgreeWithAPlainList(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		random := rand.New(rand.NewPCG(1, 2))
		name := func(most int) string {
			b := make([]byte, 1+random.IntN(most))
			for i := range b {
				b[i] = "\x00%/Aa\xc3\xff"[random.IntN(7)]
			}
			return string(b)
		}
		var ids []string
		var entries []Entry
		for range 5 * pageSize {
			id := name(7)
			ids, entries = append(ids, id), append(entries, marked(id))
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
		db := open(t, config)
		record(t, db, entries...)

		queries := []Query{{}, {State: Failed}, {State: Marked, Prefix: "\xff"}}
		for range 10 {
			queries = append(queries, Query{Prefix: name(2), After: name(3)}, Query{Contains: name(3)})
		}
		for _, q := range queries {
			want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
				return !strings.HasPrefix(id, q.Prefix) || id <= q.After || !strings.Contains(id, q.Contains) || q.State == Failed
			})
			if got := idsOf(t, db, q); !slices.Equal(got, want) {
				t.Errorf("%#v gave %d entries, want %d", q, len(got), len(want))
			}
		}
		for round := range 20 {
			start := random.IntN(len(ids) - 700)
			asked := slices.Clone(ids[start : start+random.IntN(700)])
			for range round % 4 * 100 {
				asked = append(asked, name(8))
			}
			if round%3 == 0 {
				slices.Sort(asked)
			}
			for i, got := range must(db.Lookup(t.Context(), asked)) {
				var want Status
				if _, ok := slices.BinarySearch(ids, asked[i]); ok {
					want = marked(asked[i]).Status
				}
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("%q has %q, want %q", asked[i], got, want)
				}
			}
		}
	})
}

func TestRecordKeepsWhatTheDestinationHolds(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		db, at := open(t, config), time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
		want := Entry{ID: "a", Path: "p", Status: Status{State: Delivered, Version: "1"}, Size: 2, ModTime: at, Hash: "h", Rows: 3, At: at, Copy: "c\xff", CopySize: 4, Held: "1"}
		w := must(db.Join(t.Context(), func() {}))
		check(w.Update(t.Context(), func(tx *Tx) error { return tx.Put([]Entry{want}) }))
		check(w.Leave())
		record(t, db, Entry{ID: "a", Path: "p", Status: Status{State: Failed, Version: "2"}, Size: 2, ModTime: at, Error: "\x00\xff", At: at})
		want.Status, want.Error = Status{State: Failed, Version: "2"}, "\x00\xff"
		if got := must(db.Get(t.Context(), []string{"a"}))["a"]; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		config.Destination += "other/"
		if ids := idsOf(t, open(t, config), Query{}); ids != nil {
			t.Errorf("another destination has %q", ids)
		}
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		must(open(t, config).pool.Exec("update sluice_ledger_format set version = version + 1"))
		for _, config.ReadOnly = range []bool{false, true} {
			if _, err := Open(t.Context(), config); !strings.Contains(fmt.Sprint(err), "upgrade sluice") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestReadOnlyCreatesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		config.ReadOnly = true
		for range 2 {
			db := open(t, config)
			if db.pool != nil || idsOf(t, db, Query{}) != nil || must(db.Lookup(t.Context(), []string{"a"}))[0] != (Status{}) {
				t.Error("the ledger exists")
			}
		}
		if _, err := os.Stat(config.State); err == nil {
			t.Error("the state folder was made")
		}
	})
}

func TestSecondWriterWaitsAndCanGiveUp(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		config.Exclusive = true
		first, second := must(open(t, config).Join(t.Context(), func() {})), open(t, config)
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := second.Join(ctx, cancel); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		w := must(second.Join(t.Context(), first.Abandon))
		var dead []WriterID
		for len(dead) == 0 { // PostgreSQL releases a session's locks one by one
			check(w.Recover(t.Context(), func(id WriterID) error { dead = append(dead, id); return nil }))
		}
		if check(w.Leave()); !slices.Equal(dead, []WriterID{first.ID}) || must(second.HasWriters(t.Context())) {
			t.Errorf("tidied up after %v, want %v", dead, first.ID)
		}
	})
}

// A fakeFolder is a folder's incarnation. While it is missing, Create makes the next one.
type fakeFolder struct {
	name    string
	missing bool
}

func (f *fakeFolder) Incarnation() (string, bool, error) { return f.name, !f.missing, nil }
func (f *fakeFolder) Create() error                      { f.missing = false; return nil }

func TestEachIncarnationHasItsOwnLedger(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		folder := new(fakeFolder)
		config.Folder = folder
		db := open(t, config)
		for _, step := range []struct {
			folder       fakeFolder
			record, want string
		}{
			{fakeFolder{name: "first"}, "a", "a"},
			{fakeFolder{name: "second"}, "b", "b"},
			{fakeFolder{name: "first"}, "c", "a c"}, // it was only moved aside
			{fakeFolder{name: "first", missing: true}, "d", "d"},
			{fakeFolder{name: "third"}, "e", "e"},
			{fakeFolder{name: "second"}, "f", "f"},
		} {
			*folder = step.folder
			record(t, db, marked(step.record))
			if got := strings.Join(idsOf(t, db, Query{}), " "); got != step.want {
				t.Errorf("%+v has %q", step, got)
			}
		}
	})
}

// BenchmarkMillion reports how fast a ledger is written as it grows, and then read.
func BenchmarkMillion(b *testing.B) {
	const files, batch = 1_000_000, 1000
	batchAt := func(start int) (ids []string, entries []Entry) {
		for i := start; i < start+batch; i++ {
			path := fmt.Sprintf("orders/%04d/part-%08d.csv", i/5000, i)
			version := "1024:1767225600:9e107d9d372bb6826bd81d3542a419d6"
			ids = append(ids, "s3://bucket/"+path)
			entries = append(entries, Entry{ID: ids[len(ids)-1], Path: path, Status: Status{State: Delivered, Version: version}, Copy: path, Held: version, Hash: strings.Repeat("f", 71)})
		}
		return ids, entries
	}
	for b.Loop() {
		db := open(b, Config{Destination: "out/", State: b.TempDir()})
		w := must(db.Join(b.Context(), func() {}))
		var writing [4]time.Duration
		for start := 0; start < files; start += batch {
			_, entries := batchAt(start)
			began := time.Now()
			check(w.Update(b.Context(), func(tx *Tx) error { return tx.Put(entries) }))
			writing[start*len(writing)/files] += time.Since(began)
		}
		check(w.Leave())
		var reading time.Duration
		for start := 0; start < files; start += batch {
			ids, _ := batchAt(start)
			began := time.Now()
			must(db.Lookup(b.Context(), ids))
			reading += time.Since(began)
		}
		b.ReportMetric(files/4/writing[0].Seconds(), "first-writes/s")
		b.ReportMetric(files/4/writing[3].Seconds(), "last-writes/s")
		b.ReportMetric(files/reading.Seconds(), "lookups/s")
	}
}

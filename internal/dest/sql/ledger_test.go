package sql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/sluice/internal/load"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/sql/duckdb"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
)

func TestLookupAndEntriesAgreeWithAMap(t *testing.T) {
	onEach(t, func(r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		parts := []string{"a", "A", "a ", "/", "%", "_", "!", "é", "\\", "'"}
		word := func(n int) (text string) {
			for range n {
				text += parts[random.IntN(len(parts))]
			}
			return text
		}
		model := map[string]ledger.Entry{}
		r.WithLoader(func(s *load.Loader) {
			var records errgroup.Group
			for worker := range 4 {
				var entries []ledger.Entry
				for range 150 {
					e := ledger.Entry{ID: "s3://" + word(3) + fmt.Sprint(worker), Path: "\xff\x00", Size: random.Int64(), ModTime: r.Clock, At: r.Clock}
					e.State, e.Version = []ledger.State{ledger.Marked, ledger.Skipped}[random.IntN(2)], word(2)
					entries, model[e.ID] = append(entries, e), e
				}
				records.Go(func() error { return s.Record(r.Context(), entries) })
			}
			r.Must(records.Wait())

			var all []ledger.Entry
			var ids []string
			for id, e := range model {
				all, ids = append(all, e), append(ids, id, id+"x")
			}
			slices.SortFunc(all, func(a, b ledger.Entry) int { return strings.Compare(a.ID, b.ID) })
			for _, some := range [][]string{ids, ids[:6], {ids[0], ids[0]}, nil} {
				statuses, err := s.Lookup(r.Context(), some)
				r.Must(err)
				for i, id := range some {
					if statuses[i] != model[id].Status {
						r.Fatalf("%q has %v, want %v", id, statuses[i], model[id].Status)
					}
				}
			}
			for _, q := range []ledger.Query{{}, {Prefix: "s3://a"}, {Prefix: "s3://\xc3"}, {After: all[99].ID, State: ledger.Skipped}, {Contains: "%_"}, {Contains: "A\\"}} {
				want := slices.DeleteFunc(slices.Clone(all), func(e ledger.Entry) bool {
					return !strings.HasPrefix(e.ID, q.Prefix) || e.ID <= q.After || !strings.Contains(e.ID, q.Contains) || q.State != "" && e.State != q.State
				})
				var got []ledger.Entry
				for e, err := range s.Entries(r.Context(), q) {
					r.Must(err)
					e.Held, e.LoadedAt = "", 0 // which marking sets
					if got = append(got, e); len(got) == 1 {
						r.Must(s.Record(r.Context(), got)) // writing while iterating
					}
				}
				if len(want) == 0 || !reflect.DeepEqual(got, want) {
					r.Fatalf("%+v picked %d entries, want %d", q, len(got), len(want))
				}
			}
		})
	})
}

func TestEscapingIsReversibleText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "0", "f", "\x00", "\xef", "\xbf", "\xbd", "\ufffd", "é"})).Draw(t, "raw"), "")
		if text := ledger.Escape(raw); !utf8.ValidString(text) || strings.Contains(text, "\x00") || ledger.Unescape(text) != raw {
			t.Fatalf("%q became %q", raw, text)
		}
	})
}

func TestANewerLedgerIsRefused(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		r.exec("UPDATE _sluice_tables SET format = 3")
		if _, err := r.Run(r.Context()); err == nil || !strings.Contains(err.Error(), "upgrade sluice") {
			r.Fatalf("got %v", err)
		}
	})
}

func TestSpellingsOfATableShareItsLedger(t *testing.T) {
	onEach(t, func(r *rig) {
		same := map[engine]string{engineDuckDB: "main.T", enginePostgres: "public.t", engineSQLite: "T", engineMySQL: filepath.Base(r.URL) + ".t", engineMariaDB: filepath.Base(r.URL) + ".t"}
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		r.Table = same[r.kind]
		r.Load()

		r.Table = "db.orders" // in DuckDB, also the name of the file
		r.Load("a.csv")
		r.Load()
		want := []string{"db.orders", "t"}
		if r.isMySQL() {
			r.exec("DROP DATABASE db")
			want = want[1:]
		}
		if tables, err := Tables(r.Context(), r.URL, nil); err != nil || !slices.Equal(tables, want) {
			r.Fatalf("Tables returned %q, %v", tables, err)
		}
	})
}

func TestSeveralTablesAtOnce(t *testing.T) {
	onEach(t, func(r *rig) {
		r.letGo()
		r.Put("a.csv", "v\n1\n")
		var runs errgroup.Group
		for _, table := range []string{"t", "u", "w"} {
			j := r.Job
			j.Table = table
			runs.Go(func() error { _, err := j.Run(r.Context()); return err })
			runs.Go(func() error { _, err := Tables(r.Context(), r.URL, nil); return err })
		}
		r.Must(runs.Wait())
		r.WantIn("t, u, w", "t.v,u.v,w.v", "1|1|1")
	})
}

func TestReadingCreatesNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for _, name := range []string{"a.duckdb", "a.sqlite"} {
		url := filepath.Join(folder, "new", name)
		s, err := Open(t.Context(), Config{URL: url, Table: "t", Config: load.Config{ReadOnly: true}})
		if err != nil && strings.Contains(err.Error(), "needs cgo") {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		statuses, err := s.Lookup(t.Context(), []string{"x"})
		probed, probeErr := Probe(t.Context(), url, nil)
		if err = errors.Join(err, probeErr, probed.CannotWrite, s.Close()); err != nil || statuses[0] != (ledger.Status{}) {
			t.Fatal(statuses, err)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Fatalf("left %v", left)
	}
}

func TestProbe(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Put("a.csv", "v\n1\n")
		r.Load("a.csv")
		probed, err := Probe(r.Context(), r.URL, nil)
		if err != nil || probed.CannotWrite != nil || !strings.Contains(probed.Server, ".") || !slices.Equal(probed.Tables, []string{"t"}) {
			r.Fatalf("%+v, %v", probed, err)
		}
		if _, embedded := LocalPath(r.URL); embedded {
			return
		}
		if _, err := Probe(r.Context(), strings.Replace(r.URL, "/test", "/none", 1), nil); !errors.Is(err, store.ErrNotFound) {
			r.Fatalf("an unknown database gave %v", err)
		}
		_, server, _ := strings.Cut(r.URL, "@")
		for _, password := range []string{"s3cret", "s3/cret", "x@s3cret", "1/s3cret", "s3cret%zz", "s3#cret"} {
			url := string(r.kind) + "://nobody:" + password + "@" + server
			_, err := Probe(r.Context(), url, nil)
			if err == nil || strings.Contains(err.Error(), "cret") || password == "s3cret" && !errors.Is(err, store.ErrDenied) {
				r.Errorf("%s gave %v", url, err)
			}
		}
	})
}

func TestMySQLWithoutLocalFiles(t *testing.T) { // not parallel, since it changes the server
	r := newRig(t, engineMariaDB)
	r.exec("SET GLOBAL local_infile = 0")
	defer r.exec("SET GLOBAL local_infile = 1")
	r.Put("a.csv", "n,ok,note\n"+desttest.Lines(desttest.ManyRows, `#.5,true,it's \ #`)+"1,,\n")
	r.Load("a.csv")
	r.WantIn("t WHERE n < 2", "n,ok,note", `0.5|1|it's \ 0`, `1.5|1|it's \ 1`, "1.0|NULL|NULL")
	r.WantIn("t", "count(*)", "2101")
}

func TestMySQLRefusesATableWithoutTransactions(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineMariaDB)
	r.exec("CREATE TABLE t (v INT) ENGINE=MyISAM")
	if _, err := r.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "ENGINE=InnoDB") {
		t.Fatalf("got %v", err)
	}
}

func TestDuckDBSharesItsFileWithOtherPrograms(t *testing.T) {
	t.Parallel()
	shell := servers.Program(t, "duckdb")
	r := newRig(t, engineDuckDB)
	r.letGo()
	r.URL = filepath.Join(t.TempDir(), "new folder", "it's 100% #1.duckdb")
	r.Put("a.csv", "v,doc\n1.50,x\n")
	r.Load("a.csv")

	other := exec.CommandContext(t.Context(), shell, "-csv", "-noheader", r.URL)
	commands, err := other.StdinPipe()
	r.Must(err)
	replies, err := other.StdoutPipe()
	r.Must(err)
	r.Must(other.Start())
	var reply string
	_, _ = fmt.Fprintln(commands, "SELECT v FROM t;")
	if _, err := fmt.Fscan(replies, &reply); reply != "1.50" {
		t.Fatalf("DuckDB's own shell read %q, %v", reply, err)
	}

	if _, err := duckdb.Open(t.Context(), duckdb.Config{Path: r.URL, Patience: time.Millisecond}); err == nil || !strings.Contains(err.Error(), "close the other program") {
		t.Fatalf("an impatient Open gave %v", err)
	}
	s, err := Open(t.Context(), Config{URL: r.URL, Table: "t", Note: func(string) { _ = commands.Close() }})
	r.Must(err)
	r.Must(errors.Join(s.Close(), other.Wait()))
}

func TestACancelledDeliveryLeavesWholeFiles(t *testing.T) {
	onEach(t, func(r *rig) {
		r.Streamed = true
		r.Put("a.csv", "v\n"+desttest.Lines(3*desttest.ManyRows, "#"))
		ctx, cancel := context.WithCancel(r.Context())
		files, err := r.List(new(atomic.Int64))
		r.Must(err)
		r.WithLoader(func(s *load.Loader) {
			if err := s.Deliver(ctx, slices.Values(files), canceller{desttest.NewOutcome(), cancel}); !errors.Is(err, context.Canceled) {
				r.Fatalf("got %v", err)
			}
		})
		r.Load("a.csv")
		r.WantIn("t", "count(*)", "6300")
	})
}

// A canceller ends a delivery as soon as it has read anything.
type canceller struct {
	*desttest.Outcome
	cancel func()
}

func (c canceller) Moved(int64) { c.cancel() }

func TestOptionsAndURLs(t *testing.T) {
	for field, options := range map[string]load.Options{
		"mode": {Mode: "merge"}, "key": {Mode: ledger.Upsert}, "orderBy": {OrderBy: load.ByName}, "onChange": {Mode: ledger.Replace, OnChange: ledger.Keep},
		"schema": {Schema: "loose"}, "type": {Type: map[string]string{"a": "money"}}, "maxBadRows": {MaxBadRows: -1},
	} {
		if mistake, ok := errors.AsType[*invalid.Field](options.Validate()); !ok || mistake.Path != field {
			t.Errorf("%+v gave %v", options, mistake)
		}
	}
}

package sql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
	}
	servers.MainWithoutLeaks(m)
}

var engines = []engine{engineDuckDB, enginePostgres, engineMySQL, engineSQLite}

// A rig is a source folder and a table "t" in a new database.
type rig struct {
	testing.TB
	kind engine
	job
	clock time.Time
	// held keeps an embedded database open between a test's steps, which is faster.
	held *database
}

// A job is all that one run needs, so that a child process can be given it.
type job struct {
	URL, Folder, Table string
	Options            load.Options
	Format             format.Options
	Labels             map[string][]dest.Label
	// Streamed treats every file as a large one.
	Streamed bool
	// OneByOne delivers each file through a Sink of its own, as the service may.
	OneByOne bool
	Reversed bool
}

func newRig(t testing.TB, kind engine) *rig {
	r := &rig{TB: t, kind: kind, clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	r.Folder, r.Table = t.TempDir(), "t"
	switch kind {
	case enginePostgres:
		r.URL = servers.Postgres(t)
	case engineMySQL:
		r.URL = servers.MariaDB(t)
	default:
		r.URL = filepath.Join(t.TempDir(), "db."+string(kind))
	}
	db, err := connect(t.Context(), Config{URL: r.URL})
	if err != nil && strings.Contains(err.Error(), "needs cgo") {
		t.Skip(err)
	}
	r.must(err)
	r.held = db
	t.Cleanup(r.letGo)
	return r
}

func (r *rig) letGo() {
	if r.held != nil {
		r.must(r.held.Close())
		r.held = nil
	}
}

// onEach runs a test on each database.
func onEach(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, kind := range engines {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, kind))
		})
	}
}

// bothWays runs a test on each database, with files held in memory and streamed.
func bothWays(t *testing.T, test func(*rig)) {
	onEach(t, func(r *rig) {
		test(r)
		r.Log("now streamed")
		r.reset()
		r.Streamed = true
		test(r)
	})
}

// reset starts again with an empty folder and no table.
func (r *rig) reset() {
	for _, table := range []string{"t", "t_superseded", "t_rejects", stateTable, ledgerTable, keysTable} {
		r.exec("DROP TABLE IF EXISTS " + table)
	}
	r.job = job{URL: r.URL, Folder: r.TempDir(), Table: "t", Streamed: r.Streamed}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// put writes a file that is newer than all before it.
func (r *rig) put(key, body string) {
	r.clock = r.clock.Add(time.Minute)
	r.putAt(key, body, r.clock)
}

func (r *rig) putAt(key, body string, modified time.Time) {
	r.Helper()
	path := filepath.Join(r.Folder, key)
	r.must(os.MkdirAll(filepath.Dir(path), 0o777))
	r.must(os.WriteFile(path, []byte(body), 0o666))
	r.must(os.Chtimes(path, modified, modified))
}

func (r *rig) remove(key string) { r.must(os.Remove(filepath.Join(r.Folder, key))) }

// use runs work in the rig's database. Statements quote names with double quotes.
func (r *rig) use(work func(c *session, quoted func(string) string) error) {
	r.Helper()
	db := r.held
	if db == nil {
		var err error
		db, err = connect(r.Context(), Config{URL: r.URL})
		r.must(err)
		defer db.Close()
	}
	r.must(db.use(r.Context(), func(c *session) error {
		return work(c, func(s string) string { return strings.ReplaceAll(s, `"`, db.traits.Quote) })
	}))
}

func (r *rig) exec(statement string) {
	r.Helper()
	r.use(func(c *session, quoted func(string) string) error { return c.exec(quoted(statement)) })
}

// rows returns some columns of a table as text: sorted, with | between values.
func (r *rig) rows(table, columns string) (rows []string) {
	r.Helper()
	r.use(func(c *session, quoted func(string) string) error {
		cast := map[engine]string{engineMySQL: "CHAR"}[r.kind]
		if cast == "" {
			cast = "TEXT"
		}
		var selected []string
		var fields []any
		for name := range strings.SplitSeq(columns, ",") {
			selected, fields = append(selected, fmt.Sprintf("coalesce(CAST(%s AS %s), 'NULL')", quoted(name), cast)), append(fields, new(string))
		}
		return c.each("SELECT "+strings.Join(selected, ", ")+" FROM "+quoted(table), nil, fields, func() {
			values := make([]string, len(fields))
			for i, field := range fields {
				if values[i] = *field.(*string); strings.Contains(values[i], ":") {
					values[i] = strings.TrimSuffix(values[i], ".000000")
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		})
	})
	slices.Sort(rows)
	return rows
}

func (r *rig) want(columns string, want ...string) {
	r.Helper()
	r.wantIn("t", columns, want...)
}

func (r *rig) wantIn(table, columns string, want ...string) {
	r.Helper()
	if got := r.rows(table, columns); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("%s has %d rows %.600q, want %d: %.600q", table, len(got), strings.Join(got, " ; "), len(want), strings.Join(want, " ; "))
	}
}

func (r *rig) describe(table string) (found *dialect.Table) {
	r.use(func(c *session, _ func(string) string) error {
		name, err := c.Schema(c.ctx, c.conn, table)
		if err == nil {
			found, err = c.describe(dialect.Name{Schema: name, Table: table})
		}
		return err
	})
	return found
}

// wantTypes checks the table's own columns, given as "name type, name type".
func (r *rig) wantTypes(want string) {
	r.Helper()
	var got []string
	if table := r.describe("t"); table != nil {
		for _, c := range table.Columns {
			if c.Name != "_file" && c.Name != "_loaded_at" {
				got = append(got, c.Name+" "+c.Type.String())
			}
		}
	}
	if strings.Join(got, ", ") != want {
		r.Fatalf("the columns are %q, want %q", strings.Join(got, ", "), want)
	}
}

// An outcome is all that a run reported.
type outcome struct {
	mu      sync.Mutex
	results map[string]dest.Result // the last for each key
	notes   []string
	moved   int64
	passes  int
	opens   atomic.Int64
}

func (o *outcome) Moved(n int64) { o.mu.Lock(); defer o.mu.Unlock(); o.moved += n }
func (o *outcome) Note(m remedy.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.notes = append(o.notes, m.Text)
}
func (o *outcome) Done(result dest.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, again := o.results[result.File.Key]; !again || result.Outcome != dest.Unchanged {
		o.results[result.File.Key] = result
	}
}

func (o *outcome) keys(with dest.Outcome) (keys []string) {
	for key, result := range o.results {
		if result.Outcome == with {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

type countingStore struct {
	store.Store
	opens *atomic.Int64
}

func (s countingStore) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	s.opens.Add(1)
	return s.Store.Open(ctx, version, offset, length)
}

func (j job) open(ctx context.Context, runID string) (*load.Loader, error) {
	config := load.Config{Options: j.Options, RunID: runID}
	if j.Streamed {
		config.StreamAbove = -1
	}
	return Open(ctx, Config{URL: j.URL, Table: j.Table, Config: config})
}

func (j job) list(opens *atomic.Int64) (files []dest.File, err error) {
	folder, err := local.Open(j.Folder)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(j.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		key := filepath.ToSlash(path[len(j.Folder)+1:])
		object, err := folder.Stat(context.Background(), key)
		files = append(files, dest.File{Object: object, Source: countingStore{folder, opens}, Path: key, Format: &j.Format, Labels: j.Labels[key]})
		return err
	})
	if j.Reversed {
		slices.Reverse(files)
	}
	return files, err
}

// run does what the engine does.
func (j job) run(ctx context.Context) (*outcome, error) {
	o, runID := &outcome{results: map[string]dest.Result{}}, rand.Text()
	s, err := j.open(ctx, runID)
	if err != nil {
		return o, err
	}
	defer s.Close()
	for again := true; again; {
		if o.passes++; o.passes > 8 {
			return o, errors.New("too many passes")
		}
		selected, due, err := j.due(ctx, s, o)
		if err == nil {
			err = j.deliver(ctx, s, due, o)
		}
		if err == nil {
			again, err = s.Finish(ctx, dest.Run{Complete: len(o.keys(dest.Failed)) == 0, Selected: selected}, o)
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

func (j job) due(ctx context.Context, s *load.Loader, o *outcome) (selected int64, due []dest.File, err error) {
	files, err := j.list(&o.opens)
	if err != nil {
		return 0, nil, err
	}
	ids := make([]string, len(files))
	for i, f := range files {
		ids[i] = f.ID()
	}
	statuses, err := s.Lookup(ctx, ids)
	for i, f := range files {
		isDue := statuses[i].Due(f.Version())
		if isDue || statuses[i].State != ledger.Skipped {
			if selected++; isDue || j.Options.Mode == ledger.Replace {
				due = append(due, f)
			}
		}
	}
	return selected, due, err
}

func (j job) deliver(ctx context.Context, s *load.Loader, files []dest.File, o *outcome) error {
	if !j.OneByOne {
		return s.Deliver(ctx, slices.Values(files), o)
	}
	for one := range slices.Chunk(files, 1) {
		own, err := j.open(ctx, s.RunID)
		if err != nil {
			return err
		}
		if err := errors.Join(own.Deliver(ctx, slices.Values(one), o), own.Close()); err != nil {
			return err
		}
	}
	return nil
}

// try makes a run, in which files may fail.
func (r *rig) try() *outcome {
	r.Helper()
	o, err := r.run(r.Context())
	r.must(err)
	return o
}

// load makes a run that must deliver just these files, and fail none.
func (r *rig) load(delivered ...string) *outcome {
	r.Helper()
	o := r.try()
	for _, key := range o.keys(dest.Failed) {
		r.Fatalf("%s failed: %v", key, o.results[key].Err)
	}
	if got := o.keys(dest.Delivered); !slices.Equal(got, delivered) {
		r.Fatalf("delivered %q, want %q", got, delivered)
	}
	return o
}

// fails makes a run in which just this file must fail, with these words.
func (r *rig) fails(key string, words ...string) *outcome {
	r.Helper()
	o := r.try()
	if got := o.keys(dest.Failed); !slices.Equal(got, []string{key}) {
		r.Fatalf("%q failed, want %q: %v", got, key, o.results)
	}
	r.wantWords(o.results[key].Err.Error(), words...)
	return o
}

func (r *rig) wantWords(text string, words ...string) {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.Fatalf("%q lacks %q", text, word)
		}
	}
}

func (r *rig) withSink(work func(*load.Loader)) {
	r.Helper()
	s, err := r.open(r.Context(), "")
	r.must(err)
	defer s.Close()
	work(s)
}

func (r *rig) entries(q ledger.Query) (entries []ledger.Entry) {
	r.Helper()
	r.withSink(func(s *load.Loader) {
		for entry, err := range s.Entries(r.Context(), q) {
			r.must(err)
			entries = append(entries, entry)
		}
	})
	return entries
}

// record gives the present version of a file a state.
func (r *rig) record(key string, state ledger.State) {
	r.Helper()
	files, err := r.list(nil)
	r.must(err)
	f := files[slices.IndexFunc(files, func(f dest.File) bool { return f.Key == key })]
	r.withSink(func(s *load.Loader) {
		r.must(s.Record(r.Context(), []ledger.Entry{{ID: f.ID(), Path: f.Path, Status: ledger.Status{State: state, Version: f.Version()}}}))
	})
}

// lines returns n lines that differ in what the format does with their number.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)) + "\n")
	}
	return text.String()
}

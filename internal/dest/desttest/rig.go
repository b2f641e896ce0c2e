package desttest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// ManyRows is more than one batch.
const ManyRows = 2100

// A Rig is a source folder and a table in a new destination.
type Rig struct {
	testing.TB
	Job
	// Clock is the time of the newest file.
	Clock  time.Time
	resets int
}

// NewRig returns a rig for the table "t".
func NewRig(t testing.TB, d *Destination) *Rig {
	return &Rig{TB: t, Job: Job{Destination: d, URL: d.New(t), Folder: t.TempDir(), Table: "t"}, Clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// Reset starts again with an empty folder and another table.
func (r *Rig) Reset() {
	r.resets++
	r.Job = Job{Destination: r.Destination, URL: r.URL, Folder: r.TempDir(), Table: fmt.Sprint("t", r.resets), Streamed: r.Streamed}
}

// need ends a test that has come to options which the destination refuses.
func (r *Rig) need(options load.Options) {
	if refuse := r.Destination.Refuse; refuse != nil && refuse(r.Table, options) != nil {
		r.Skip(refuse(r.Table, options))
	}
}

func (r *Rig) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Put writes a file that is newer than all before it.
func (r *Rig) Put(key, body string) {
	r.Clock = r.Clock.Add(time.Minute)
	r.PutAt(key, body, r.Clock)
}

func (r *Rig) PutAt(key, body string, modified time.Time) {
	r.Helper()
	path := filepath.Join(r.Folder, key)
	r.Must(os.MkdirAll(filepath.Dir(path), 0o777))
	r.Must(os.WriteFile(path, []byte(body), 0o666))
	r.Must(os.Chtimes(path, modified, modified))
}

func (r *Rig) Remove(key string) { r.Must(os.Remove(filepath.Join(r.Folder, key))) }

// Rows returns some columns of a table as text: sorted, with | between values.
func (r *Rig) Rows(table, columns string) []string {
	r.Helper()
	return slices.Sorted(slices.Values(r.Destination.Rows(r, r.URL, table, strings.Split(columns, ","))))
}

// Want checks the rows of the rig's table, in any order.
func (r *Rig) Want(columns string, want ...string) {
	r.Helper()
	r.WantIn(r.Table, columns, want...)
}

// WantBeside checks those of the table with this suffix, if the destination keeps any.
func (r *Rig) WantBeside(suffix, columns string, want ...string) {
	r.Helper()
	if !r.Destination.Drops {
		r.WantIn(r.Table+suffix, columns, want...)
	}
}

// WantIn checks those of any table.
func (r *Rig) WantIn(table, columns string, want ...string) {
	r.Helper()
	if got := r.Rows(table, columns); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("%s has %d rows %.600q, want %d: %.600q", table, len(got), strings.Join(got, " ; "), len(want), strings.Join(want, " ; "))
	}
}

// WantTypes checks the table's own columns, given as "name type, name type".
func (r *Rig) WantTypes(want string) {
	r.Helper()
	if got := r.Destination.Types(r, r.URL, r.Table); got != want {
		r.Fatalf("the columns are %q, want %q", got, want)
	}
}

// Unload unloads some files of the folder, whether or not they are still there.
func (r *Rig) Unload(keys ...string) (unloaded []ledger.Entry, err error) {
	r.Helper()
	var ids []string
	for _, e := range r.Entries(ledger.Query{}) {
		if slices.Contains(keys, e.Path) {
			ids = append(ids, e.ID)
		}
	}
	plain := r.Job
	plain.Options = load.Options{} // as the command has none
	loader, err := plain.Open(r.Context(), "")
	r.Must(err)
	defer loader.Close()
	return loader.Unload(r.Context(), ids)
}

// Try makes a run, in which files may fail.
func (r *Rig) Try() *Outcome {
	r.Helper()
	r.need(r.Options)
	o, err := r.Run(r.Context())
	r.Must(err)
	return o
}

// Load makes a run that must deliver just these files, and fail none.
func (r *Rig) Load(delivered ...string) *Outcome {
	r.Helper()
	o := r.Try()
	for _, key := range o.Keys(dest.Failed) {
		r.Fatalf("%s failed: %v", key, o.Results[key].Err)
	}
	if got := o.Keys(dest.Delivered); !slices.Equal(got, delivered) {
		r.Fatalf("delivered %q, want %q", got, delivered)
	}
	return o
}

// Fails makes a run in which just this file must fail, with these words.
func (r *Rig) Fails(key string, words ...string) *Outcome {
	r.Helper()
	o := r.Try()
	if got := o.Keys(dest.Failed); !slices.Equal(got, []string{key}) {
		r.Fatalf("%q failed, want %q: %v", got, key, o.Results)
	}
	r.WantWords(o.Results[key].Err.Error(), words...)
	return o
}

func (r *Rig) WantWords(text string, words ...string) {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.Fatalf("%q lacks %q", text, word)
		}
	}
}

func (r *Rig) WithLoader(work func(*load.Loader)) {
	r.Helper()
	s, err := r.Open(r.Context(), "")
	r.Must(err)
	defer s.Close()
	work(s)
}

func (r *Rig) Entries(q ledger.Query) (entries []ledger.Entry) {
	r.Helper()
	r.WithLoader(func(s *load.Loader) {
		for entry, err := range s.Entries(r.Context(), q) {
			r.Must(err)
			entries = append(entries, entry)
		}
	})
	return entries
}

// Record gives the present version of a file a state.
func (r *Rig) Record(key string, state ledger.State) {
	r.Helper()
	files, err := r.List(nil)
	r.Must(err)
	f := files[slices.IndexFunc(files, func(f dest.File) bool { return f.Key == key })]
	r.WithLoader(func(s *load.Loader) {
		r.Must(s.Record(r.Context(), []ledger.Entry{{ID: f.ID(), Path: f.Path, Status: ledger.Status{State: state, Version: f.Version()}}}))
	})
}

// Lines returns n lines that differ in what the format does with their number.
func Lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)) + "\n")
	}
	return text.String()
}

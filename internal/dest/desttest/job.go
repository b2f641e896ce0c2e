package desttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// A Job is all that one run needs, so that a child process can be given it.
type Job struct {
	Destination        *Destination `json:"-"`
	URL, Folder, Table string
	Options            load.Options
	Format             format.Options
	Labels             map[string][]dest.Label
	// Streamed treats every file as a large one.
	Streamed bool
	// OneByOne delivers each file through a Loader of its own, as the service may.
	OneByOne           bool
	Reversed, ReadOnly bool
}

// An Outcome is all that a run reported.
type Outcome struct {
	mu      sync.Mutex
	Results map[string]dest.Result // the last for each key
	Notes   []string
	Bytes   int64
	Passes  int
	Opens   atomic.Int64
}

// NewOutcome returns the observer of a run.
func NewOutcome() *Outcome { return &Outcome{Results: map[string]dest.Result{}} }

func (o *Outcome) Moved(n int64) { o.mu.Lock(); defer o.mu.Unlock(); o.Bytes += n }
func (o *Outcome) Note(m remedy.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Notes = append(o.Notes, m.Text)
}
func (o *Outcome) Done(result dest.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, again := o.Results[result.File.Key]; !again || result.Outcome != dest.Unchanged {
		o.Results[result.File.Key] = result
	}
}

func (o *Outcome) Keys(with dest.Outcome) (keys []string) {
	for key, result := range o.Results {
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

// Open opens the job's table.
func (j Job) Open(ctx context.Context, runID string) (*load.Loader, error) {
	config := load.Config{Options: j.Options, RunID: runID, ReadOnly: j.ReadOnly, Reopen: j.reopen}
	if j.Streamed {
		config.StreamAbove = -1
	}
	return j.Destination.Open(ctx, j.URL, j.Table, config)
}

func (j Job) reopen(_ context.Context, _ json.RawMessage, e ledger.Entry) (dest.File, error) {
	files, err := j.List(new(atomic.Int64))
	for _, f := range files {
		if f.ID() == e.ID {
			return f, nil
		}
	}
	return dest.File{}, cmp.Or(err, store.ErrNotFound)
}

// List returns the files of the job's folder, and counts how often they are opened.
func (j Job) List(opens *atomic.Int64) (files []dest.File, err error) {
	folder, err := local.Open(j.Folder)
	if err != nil {
		return nil, err
	}
	reading := &dest.Reading{Fingerprint: fmt.Sprint(j.Format.Layout), Recipe: json.RawMessage("{}"), Labels: func(id string) ([]dest.Label, bool) {
		labels, ok := j.Labels[strings.TrimPrefix(id, folder.ID(""))]
		return labels, ok
	}}
	err = filepath.WalkDir(j.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		key := filepath.ToSlash(path[len(j.Folder)+1:])
		object, err := folder.Stat(context.Background(), key)
		files = append(files, dest.File{Object: object, Source: countingStore{folder, opens}, Path: key, Format: &j.Format, Labels: j.Labels[key], Reading: reading})
		return err
	})
	if j.Reversed {
		slices.Reverse(files)
	}
	return files, err
}

// Run does what the engine does.
func (j Job) Run(ctx context.Context) (*Outcome, error) {
	o, runID := NewOutcome(), rand.Text()
	s, err := j.Open(ctx, runID)
	if err != nil {
		return o, err
	}
	defer s.Close()
	for again := true; again; {
		if o.Passes++; o.Passes > 8 {
			return o, errors.New("too many passes")
		}
		selected, due, err := j.due(ctx, s, o)
		if err == nil {
			err = j.deliver(ctx, s, due, o)
		}
		if err == nil {
			again, err = s.Finish(ctx, dest.Run{Complete: len(o.Keys(dest.Failed)) == 0, Selected: selected}, o)
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

func (j Job) due(ctx context.Context, s *load.Loader, o *Outcome) (selected int64, due []dest.File, err error) {
	files, err := j.List(&o.Opens)
	if err != nil {
		return 0, nil, err
	}
	ids := make([]string, len(files))
	for i, f := range files {
		ids[i] = f.ID()
	}
	statuses, err := s.Lookup(ctx, ids)
	if err != nil {
		return 0, nil, err
	}
	for i, f := range files {
		isDue := statuses[i].Due(f.Version())
		if isDue || !statuses[i].State.SetAside() {
			if selected++; isDue || j.Options.Mode == ledger.Replace {
				due = append(due, f)
			}
		}
	}
	return selected, due, err
}

func (j Job) deliver(ctx context.Context, s *load.Loader, files []dest.File, o *Outcome) error {
	if !j.OneByOne {
		return s.Deliver(ctx, slices.Values(files), o)
	}
	for one := range slices.Chunk(files, 1) {
		own, err := j.Open(ctx, s.RunID)
		if err != nil {
			return err
		}
		if err := errors.Join(own.Deliver(ctx, slices.Values(one), o), own.Close()); err != nil {
			return err
		}
	}
	return nil
}

package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// Options say where a run keeps its records, and who hears of its progress.
type Options struct {
	// State is the folder that holds the ledgers of file destinations, unless
	// LedgerDB names a PostgreSQL database for them.
	State, LedgerDB string
	// RunID is shared by all the jobs of one run. Open makes one up if needed.
	RunID string
	// Now is the moment that ages count back from. It defaults to the present,
	// and should be the same for all the jobs of one run.
	Now time.Time
	// Since, if set, narrows the listing of globs with date tokens to the periods
	// from then on. See [Schedule.Since].
	Since time.Time
	// DryRun reports what would happen, and changes nothing.
	DryRun bool

	Reporting
}

// Reporting says how a run tells of what it does.
type Reporting struct {
	// OnFile and OnNote, if set, are called one at a time, from any goroutine.
	OnFile func(Report)
	OnNote func(text string)
	// Resumed counts files that turn out to be delivered already as delivered
	// now. It is for a batch whose first attempt died before it could report.
	Resumed bool
}

// A Run is a transfer with its stores and destination open. Discover and
// Deliver may run at the same time.
type Run struct {
	*opened
	opts Options

	listing     discover.Stats
	moved       atomic.Int64
	discovering atomic.Bool
	callbacks   sync.Mutex // makes OnFile and OnNote take turns
	mu          sync.Mutex
	summary     Summary
}

// opened is what a Run shares with its forks.
type opened struct {
	transfer Transfer
	source   *Source
	parts    []*part
	targets  []*target
	archives map[string]*connect.Place // by URL
}

// A part is an entity that is ready to run.
type part struct {
	Entity
	target  *target
	reading *format.Options
	options pattern.Options
	// whole is the entity's selection, and polled is as much of it as this run lists.
	whole, polled *pattern.Pattern
}

// Open validates a transfer and connects to all that it names.
func Open(ctx context.Context, t Transfer, opts Options) (*Run, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	if opts.RunID == "" {
		opts.RunID = rand.Text()
	}
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	source, err := OpenSource(ctx, t.Datastore)
	if err != nil {
		return nil, err
	}
	r := &Run{opts: opts, opened: &opened{transfer: t, source: source, archives: map[string]*connect.Place{}}}
	if err := r.prepare(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Fork returns a Run for one job. It shares r's connections and locks, has a
// summary of its own, and is not closed.
func (r *Run) Fork(reporting Reporting) *Run {
	fork := &Run{opened: r.opened, opts: r.opts}
	fork.opts.Reporting = reporting
	return fork
}

// Source returns the run's open datastore.
func (r *Run) Source() *Source { return r.source }

func (r *Run) prepare(ctx context.Context) error {
	for _, e := range r.transfer.TransferEntity {
		p := &part{Entity: e}
		var err error
		if p.target, err = r.targetOf(ctx, e); err != nil {
			return err
		}
		if p.reading, err = r.transfer.Datastore.ReadingFor(e); err != nil {
			return err
		}
		p.reading.Keys = r.source.Keys
		if err := r.openArchive(ctx, e.ArchiveTo); err != nil {
			return err
		}
		r.parts = append(r.parts, p)
	}
	own, err := r.ownFiles()
	if err != nil {
		return err
	}
	for _, p := range r.parts {
		if err := p.compile(r.source, own, r.opts); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) targetOf(ctx context.Context, e Entity) (*target, error) {
	if i := slices.IndexFunc(r.targets, func(t *target) bool { return t.table == e.Table }); i >= 0 {
		return r.targets[i], nil
	}
	t, err := openTarget(ctx, r.transfer.Destination, e, r.opts)
	if err != nil {
		return nil, err
	}
	r.targets = append(r.targets, t)
	r.count(t.table, Tally{}) // a table shows in the summary even if nothing happens to it
	return t, nil
}

func (p *part) compile(source *Source, exclude []string, opts Options) (err error) {
	if p.options, err = source.PatternOptions(p.Selection, opts.Now); err != nil {
		return err
	}
	p.options.Exclude = exclude
	if p.whole, err = pattern.Compile(p.options); err != nil {
		return err
	}
	p.polled = p.whole
	if p.whole.HasDates() && !p.replaces() && opts.Since.After(p.options.Window.After) {
		recent := p.options
		recent.Window.After = opts.Since
		if end := recent.Window.Before; !end.IsZero() && !opts.Since.Before(end) {
			recent.Window.After = end.Add(-time.Nanosecond) // the window has closed
		}
		p.polled, err = pattern.Compile(recent)
	}
	return err
}

// ownFiles returns the key prefixes in the source that this run itself writes.
// They are never read back.
func (r *Run) ownFiles() ([]string, error) {
	written := map[string]string{} // ID prefix to the field that names it
	for _, t := range r.targets {
		if t.table == "" {
			written[t.place.Store.ID(t.place.Path)] = "destination.url"
		} else if t.place != nil {
			written[t.place.Store.ID(t.place.Path+t.table+"/")] = "destination.url"
		}
	}
	for i, p := range r.parts {
		if archive := r.archives[p.ArchiveTo]; archive != nil {
			id := archive.Store.ID(archive.Path)
			if written[id] == "destination.url" {
				return nil, invalid.Fieldf(entityPath(i)+".archiveTo", "that folder is the destination itself; choose another")
			}
			written[id] = entityPath(i) + ".archiveTo"
		}
	}
	if kind, path := dest.Find(r.transfer.Destination.URL); kind.Home == dest.InFile {
		id, err := localID(path)
		if err != nil {
			return nil, err
		}
		written[id] = "" // as a prefix, it takes in the database's journal too
	}
	if id, err := localID(r.opts.State); err == nil && r.opts.State != "" {
		written[id+"/"] = ""
	}

	var prefixes []string
	for id, field := range written {
		key, inside := strings.CutPrefix(id, r.source.Store.ID(""))
		switch {
		case inside && key == r.source.folder() && field != "":
			return nil, invalid.Fieldf(field, "that folder is the source itself; choose another")
		case inside && len(key) > len(r.source.folder()):
			prefixes = append(prefixes, key)
		}
	}
	return prefixes, nil
}

// file describes one of a part's objects to its sink.
func (r *Run) file(p *part, object store.Object) dest.File {
	f := dest.File{Object: object, Source: r.source.Store, Path: r.source.Below(object.Key), Format: p.reading}
	if p.PathColumns {
		f.Labels = pathLabels(p.whole, object.Key)
	}
	return f
}

// Close releases the destination and the stores.
func (r *Run) Close() error {
	errs := []error{r.source.Close()}
	for _, t := range r.targets {
		if err := t.Close(); err != nil {
			errs = append(errs, fmt.Errorf("close the destination: %w", err))
		}
	}
	for _, archive := range r.archives {
		errs = append(errs, archive.Store.Close())
	}
	return errors.Join(errs...)
}

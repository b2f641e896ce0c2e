package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// Options say where a run keeps its records, and who hears of its progress.
type Options struct {
	// State is the folder that holds the ledgers of file destinations, unless
	// LedgerDB names a PostgreSQL database for them, or State itself does.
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
	// Spell, if set, words the options that notes and failures name. By default they are flags.
	Spell func(remedy.Remedy) string
	// Permit, if set, is asked before a source is opened that only a ledger or a relocation names.
	Permit func(connect.Address) error

	Reporting

	reopener *reopener
	// draft is set by [OpenDraft], and maxRequests bounds a preview's search for the latest files.
	draft       bool
	maxRequests int
}

func (o Options) spell(m remedy.Message) string {
	if o.Spell == nil {
		return m.Text
	}
	return m.Spell(o.Spell)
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

	// latest is the Cursor's, once discovery has begun.
	latest map[string]Rank
	// resumedArchive says that no earlier run has left a replaced table half archived.
	resumedArchive atomic.Bool

	listing     discover.Stats
	moved       atomic.Int64
	sameContent atomic.Int64 // files that had the bytes of another
	discovering atomic.Bool
	callbacks   sync.Mutex // makes OnFile and OnNote take turns
	mu          sync.Mutex
	summary     Summary
	hints       []partHints
}

// opened is what a Run shares with its forks.
type opened struct {
	transfer Transfer
	source   *Source
	parts    []*part
	archives map[string]*connect.Place // by URL
	// compared says that the source's files are not those of another source.
	compared   atomic.Bool
	dryMarkers dryMarkers

	// A template adds targets as its files are found.
	opening sync.Mutex
	targets []*target
	byTable map[string]*target
}

// Open validates a transfer and connects to all that it names.
func Open(ctx context.Context, t Transfer, opts Options) (*Run, error) {
	if err := t.Validate(); err != nil && !opts.draft {
		return nil, err
	}
	if opts.RunID == "" {
		opts.RunID = rand.Text()
	}
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	if err := t.Datastore.checkState(opts.State); err != nil {
		return nil, err
	}
	opts.reopener = &reopener{known: t.Datastore, permit: opts.Permit}
	source, err := OpenSource(ctx, t.Datastore)
	if err != nil {
		return nil, err
	}
	r := &Run{opts: opts, opened: &opened{transfer: t, source: source, archives: map[string]*connect.Place{}, byTable: map[string]*target{}}}
	if err = source.keepIn(opts.State, !opts.DryRun); err == nil {
		err = r.prepare(ctx)
	}
	if err != nil {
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
		p := &part{Entity: e, format: r.formatOf(e)}
		var table string
		var err error
		if p.template, table, err = parseTable(e.Table); err == nil && p.template == nil {
			if p.target, err = r.open(ctx, e, table); err == nil {
				r.count(p.target, Tally{}) // a table shows in the summary even if nothing happens to it
			}
		}
		if err == nil {
			err = r.openArchive(ctx, e.ArchiveTo)
		}
		if err != nil {
			return err
		}
		p.bandwidth = r.bandwidthOf(p)
		r.parts = append(r.parts, p)
		if err := r.openManifests(ctx, p); err != nil {
			return err
		}
	}
	own, err := r.ownFiles(ctx)
	if err != nil {
		return err
	}
	inCatalog, err := r.tableFolders(ctx)
	if err != nil {
		return err
	}
	own = append(own, inCatalog...)
	for _, p := range r.parts {
		if err = p.compile(r.source, own, r.opts); err == nil && p.Table != "" {
			p.reading, err = r.describeReading(p)
		} else if err == nil {
			p.copying, err = p.describeCopying()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// formatOf returns all that the reader of an entity's files needs.
func (r *Run) formatOf(e Entity) *format.Options {
	options := r.transfer.Datastore.ReadingFor(e)
	options.Keys, options.MemberColumn = r.source.Keys, e.hasPathColumns()
	return options
}

// file describes one of a part's objects to its sink.
func (r *Run) file(p *part, object store.Object) dest.File {
	f := r.bareFile(object)
	f.Format, f.Reading, f.Copying, f.Labels = p.format, p.reading, p.copying, p.labels(object.Key)
	return f
}

// bareFile describes an object that is not to be read as rows.
func (r *Run) bareFile(object store.Object) dest.File {
	return dest.File{Object: object, Source: r.source.Store, Path: r.source.Below(object.Key)}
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
	for _, p := range r.parts {
		errs = append(errs, closePlace(p.manifests))
	}
	r.opts.reopener.close()
	return errors.Join(errs...)
}

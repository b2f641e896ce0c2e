package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// maxSampleRequests bounds the search for files to sample.
const maxSampleRequests = 200

// OpenDraft opens a dry run that takes every ledger to be empty, and opens no table. The
// transfer need have no destination, and only its selections must be valid.
func OpenDraft(ctx context.Context, t Transfer, opts Options) (*Run, error) {
	source, err := t.Datastore.scope()
	if err != nil {
		return nil, invalid.Under("datastore.url", err)
	}
	entities := t.TransferEntity
	t.TransferEntity = make([]Entity, len(entities))
	for i, e := range entities {
		selection, err := source.Compile(e.Selection, time.Now())
		if err != nil {
			return nil, invalid.Under(entityPath(i), err)
		}
		// Only what bears on the choice of files is kept, since the rest may be half written.
		kept := &t.TransferEntity[i]
		kept.Selection, kept.Table, kept.Latest, kept.OrderBy, kept.Marker = e.Selection, e.Table, e.Latest, e.OrderBy, e.Marker
		if _, err := checkTable(e.Table, selection); err != nil || e.Table == "" && t.Destination.TakesRows() {
			kept.Table = fmt.Sprint("table", i)
		}
		if t.Destination.URL != "" {
			kept.ArchiveTo, kept.Manifest = e.ArchiveTo, e.Manifest
		}
	}
	opts.DryRun, opts.draft = true, true
	return Open(ctx, t, opts)
}

// draftTarget is openTarget for [OpenDraft]. A folder is opened only to learn where it is.
func draftTarget(ctx context.Context, d Destination, e Entity, table string) (t *target, err error) {
	t = &target{Sink: emptySink{}, table: table, named: e.Table}
	if url, isFolder := d.Folder(); isFolder && url != "" {
		t.place, err = openFolder(ctx, url, d.Kind().ForStore(d.Credentials))
	}
	return t, err
}

// An emptySink has received nothing. It answers only what a dry run asks.
type emptySink struct{ dest.Sink }

func (emptySink) Lookup(_ context.Context, ids []string) ([]ledger.Status, error) {
	return make([]ledger.Status, len(ids)), nil
}

func (emptySink) Get(context.Context, []string) (map[string]ledger.Entry, error) { return nil, nil }

func (emptySink) Entries(context.Context, ledger.Query) iter.Seq2[ledger.Entry, error] {
	return func(func(ledger.Entry, error) bool) {}
}

func (emptySink) Close() error { return nil }

// A Specimen is a file as a run would hand it to a table.
type Specimen struct {
	format.File
	Labels []dest.Label
}

// Specimen describes a file as e would read it. The run is a draft, and e its one entity.
func (r *Run) Specimen(e Entity, o store.Object) Specimen {
	p := *r.parts[0]
	p.Entity = e
	return Specimen{format.File{Store: r.source.Store, Object: o, Options: r.formatOf(e)}, p.labels(o.Key)}
}

// FirstFiles returns up to n files of a draft's one entity, in the order of their keys, and none that is empty.
func (r *Run) FirstFiles(ctx context.Context, n int) (files []store.Object, err error) {
	p := r.parts[0]
	if p.Latest = p.Latest && p.template == nil; p.Latest {
		if r.latest, err = r.findLatest(ctx, &r.listing); err != nil {
			return nil, err
		}
	}
	for object, err := range r.files(ctx, p, p.whole, discover.Options{MaxRequests: maxSampleRequests, Stats: &r.listing}) {
		if errors.Is(err, discover.ErrBudget) {
			break
		} else if err != nil {
			return nil, err
		}
		if object.Size > 0 && !p.isMarker(object.Key) {
			if files = append(files, object); len(files) == n {
				break
			}
		}
	}
	return files, nil
}

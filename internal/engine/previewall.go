package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/store"
)

// maxSampleRequests bounds the search for a file to sample.
const maxSampleRequests = 200

// selecting returns a Run that knows what a transfer selects from the source, and opens no
// ledger or table. The transfer need have no destination, and only its selections must be valid.
func (s *Source) selecting(ctx context.Context, t Transfer, opts Options) (_ *Run, err error) {
	opts.Now = time.Now()
	r := &Run{opts: opts, opened: &opened{transfer: t, source: s, archives: map[string]*connect.Place{}}}
	var folder *connect.Place
	defer func() { // they are opened only to learn where they are
		err = errors.Join(err, closePlace(folder))
		for _, archive := range r.archives {
			err = errors.Join(err, closePlace(archive))
		}
		for _, p := range r.parts {
			err = errors.Join(err, closePlace(p.manifests))
		}
	}()
	if url, isFolder := t.Destination.Folder(); isFolder && url != "" {
		if folder, err = openFolder(ctx, url, t.Destination.Kind().ForStore(t.Destination.Credentials)); err != nil {
			return nil, err
		}
	}
	for i, e := range t.TransferEntity {
		p := &part{Entity: e}
		r.parts = append(r.parts, p)
		if _, err = s.Compile(e.Selection, opts.Now); err != nil {
			return nil, invalid.Under(entityPath(i), err)
		}
		if t.Destination.URL == "" {
			continue
		}
		if err = cmp.Or(r.openArchive(ctx, e.ArchiveTo), r.openManifests(ctx, p)); err != nil {
			return nil, err
		}
		if folder != nil && !e.FillsTables() {
			r.targets = append(r.targets, &target{table: e.Table, place: folder})
		}
	}
	var own []string
	if t.Destination.URL != "" {
		own, err = r.ownFiles(ctx)
	}
	for _, p := range r.parts {
		err = cmp.Or(err, p.compile(s, own, opts))
	}
	return r, err
}

// PreviewTransfer previews each entity of a transfer, with a budget for each. As in a run, a
// file counts once for each table or folder, and what the transfer itself writes is left out.
func (s *Source) PreviewTransfer(ctx context.Context, t Transfer, opts Options, budget Budget) ([]Preview, error) {
	r, err := s.selecting(ctx, t, opts)
	if err != nil {
		return nil, err
	}
	previews, errs := make([]Preview, len(r.parts)), make([]error, len(r.parts))
	r.latest = map[string]Rank{}
	latest := &latestPreview{run: r, leading: map[string][]rankedFile{}}
	for _, p := range r.parts {
		if p.Latest {
			p.template, _, _ = parseTable(p.Table) // a table's mistakes are not the preview's
		}
	}
	var group sync.WaitGroup
	for i, p := range r.parts {
		counts := func(o store.Object) bool {
			if p.isMarker(o.Key) && !p.comesLast(o.Key) {
				return false
			}
			if p.Latest {
				latest.offer(p, o)
			}
			return !takenWhole(r.parts[:i], p.Table, o)
		}
		missed := func(o store.Object) bool {
			return !slices.ContainsFunc(r.parts, func(other *part) bool {
				// A file that was passed over by its name has no time.
				return other.selects(o) || o.ModTime.IsZero() && other.whole.Match(o.Key)
			})
		}
		group.Go(func() { previews[i], errs[i] = s.preview(ctx, p.whole, budget, counts, missed) })
	}
	group.Wait()
	latest.narrow(previews, budget.samples())
	return previews, cmp.Or(errs...)
}

// A Specimen is a file as a run would hand it to a table.
type Specimen struct {
	format.File
	Labels []dest.Label
}

// Specimen returns a file of a transfer's first entity: the one with this key or, with "", the first
// that a run would take and that is not empty. Its Key is empty if none is found.
func (s *Source) Specimen(ctx context.Context, t Transfer, opts Options, key string) (Specimen, error) {
	r, err := s.selecting(ctx, t, opts)
	if err != nil {
		return Specimen{}, err
	}
	p := r.parts[0]
	var object store.Object
	if key != "" {
		object, err = s.Store.Stat(ctx, key)
	} else {
		object, err = r.firstFile(ctx, p)
	}
	return Specimen{format.File{Store: s.Store, Object: object, Options: r.formatOf(p.Entity)}, p.labels(object.Key)}, err
}

func (r *Run) firstFile(ctx context.Context, p *part) (_ store.Object, err error) {
	if p.Latest = p.Latest && !p.FillsTables(); p.Latest {
		if r.latest, err = r.findLatest(ctx, &r.listing); err != nil {
			return store.Object{}, err
		}
	}
	for object, err := range r.files(ctx, p, p.whole, discover.Options{MaxRequests: maxSampleRequests, Stats: &r.listing}) {
		if errors.Is(err, discover.ErrBudget) {
			break
		}
		if err != nil || object.Size > 0 && !p.isMarker(object.Key) {
			return object, err
		}
	}
	return store.Object{}, nil
}

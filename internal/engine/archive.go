package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

const (
	// archiveAge is how long a file must be still before it is moved, since a
	// writer that only paused would go on writing to a file that is gone.
	archiveAge     = time.Minute
	archivesAtOnce = 32
)

// openArchive connects to an archive folder. One on the source's own server or
// bucket shares its credentials; they are sent nowhere else.
func (r *Run) openArchive(ctx context.Context, url string) error {
	if url == "" || r.archives[url] != nil {
		return nil
	}
	archive, err := connect.ParseFolder(url)
	if err != nil {
		return err
	}
	var credentials map[string]string
	if source, err := connect.Parse(r.transfer.Datastore.URL); err == nil && source.SameServer(archive) {
		archive, credentials = archive.Inherit(source), pgp.Without(r.transfer.Datastore.Credentials)
	}
	place, err := connect.Open(ctx, archive, credentials)
	if err == nil {
		r.archives[url] = place
	}
	return err
}

// A move is a file that may be archived, with what the ledgers say of it.
type move struct {
	dest.File
	// archive is nil if no entity that selects the file has one.
	archive *connect.Place
	targets []*target
	// received says that every entity which wants it has this version, and begun
	// that an earlier run got as far as recording the move.
	received, begun, setAside bool
}

func (m *move) ready() bool {
	return m.archive != nil && m.received && time.Since(m.ModTime) >= archiveAge
}

// archive moves a part's delivered files out of the source. It goes by a fresh
// listing and the ledger, so it also moves what earlier runs had to leave.
//
// Each file takes these steps, in an order that a kill cannot harm:
//
//  1. Copy it. A second attempt finds its own copy and makes no other.
//  2. Record it as archived, so that another version will count as a new file.
//  3. Delete that version from the source.
//  4. Clear the version, so that even a file of equal size and time is new.
func (r *Run) archive(ctx context.Context, p *part) error {
	listing := discover.Files(ctx, r.source.Store, p.polled, discover.Options{Stats: &r.listing})
	for objects := range inBatches(listing, r.listingErrors(ctx, p)) {
		moves, err := r.movesOf(ctx, slices.DeleteFunc(objects, func(o store.Object) bool {
			return p.isMarker(o.Key) || time.Since(o.ModTime) < archiveAge || selectedByReplace(r.parts, o)
		}))
		if err != nil {
			return err
		}
		err = eachMove(ctx, slices.DeleteFunc(moves, func(m *move) bool { return !m.ready() }), func(ctx context.Context, m *move) error {
			copies, err := r.copyOut(ctx, m)
			if err != nil {
				return r.reportMove(ctx, m, err)
			}
			if err := r.recordMove(ctx, m, copies...); err != nil {
				return err
			}
			return r.remove(ctx, m, r.reportMove)
		})
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func eachMove(ctx context.Context, moves []*move, step func(context.Context, *move) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(archivesAtOnce)
	for _, m := range moves {
		group.Go(func() error { return step(ctx, m) })
	}
	return group.Wait()
}

// movesOf asks the ledger of every entity that selects each file.
func (r *Run) movesOf(ctx context.Context, objects []store.Object) ([]*move, error) {
	moves, moveOf := make([]*move, len(objects)), map[string]*move{}
	for i, o := range objects {
		moves[i] = &move{File: r.bareFile(o), received: true}
		moveOf[o.Key] = moves[i]
	}
	for _, p := range r.parts {
		selected := slices.DeleteFunc(slices.Clone(objects), func(o store.Object) bool { return !p.selects(o) })
		shares, err := r.route(ctx, p, selected, func(o store.Object, _ error) { moveOf[o.Key].received = false })
		if err != nil {
			return nil, err
		}
		for _, s := range shares {
			statuses, err := r.lookup(ctx, s.target, s.objects)
			if err != nil {
				return nil, err
			}
			wouldDeliver, err := r.dryRunDeliveries(ctx, p, s, statuses)
			if err != nil {
				return nil, err
			}
			for i, o := range s.objects {
				m, state, current := moveOf[o.Key], statuses[i].State, statuses[i].Version == o.Version()
				m.archive = cmp.Or(m.archive, r.archives[p.ArchiveTo])
				m.received = m.received && (wouldDeliver[o.Key] || current && state.Received())
				m.begun = m.begun || current && state == ledger.Archived
				m.setAside = m.setAside || current && state.SetAside() && p.replaces()
				if !slices.Contains(m.targets, s.target) {
					m.targets = append(m.targets, s.target)
				}
			}
		}
	}
	return moves, nil
}

// dryRunDeliveries returns the keys that a dry run would have delivered by now.
func (r *Run) dryRunDeliveries(ctx context.Context, p *part, s targetFiles, statuses []ledger.Status) (map[string]bool, error) {
	if !r.opts.DryRun {
		return nil, nil
	}
	var due []store.Object
	for i, object := range s.objects {
		if statuses[i].Due(object.Version()) {
			due = append(due, object)
		}
	}
	due, err := r.released(ctx, p, due)
	if err != nil {
		return nil, err
	}
	decisions, err := r.decide(ctx, s.target, due)
	keys := map[string]bool{}
	for i, decision := range decisions {
		keys[due[i].Key] = decision.Action == ledger.Deliver
	}
	return keys, err
}

// copyOut is step 1. It returns what to record of the copy.
func (r *Run) copyOut(ctx context.Context, m *move) ([]ledger.Entry, error) {
	if r.opts.DryRun {
		return nil, nil
	}
	key, err := copyToArchive(ctx, m.File, m.archive)
	if err != nil {
		return nil, err
	}
	return r.copyInSource(ctx, m.archive.Store.ID(key))
}

// recordMove is step 2.
func (r *Run) recordMove(ctx context.Context, m *move, copies ...ledger.Entry) error {
	if err := fault.At("archive.copied"); err != nil {
		return err
	}
	if err := r.recordEverywhere(ctx, m, append(copies, m.Entry(ledger.Archived))...); err != nil {
		return err
	}
	return fault.At("archive.recorded")
}

// remove is steps 3 and 4.
func (r *Run) remove(ctx context.Context, m *move, report func(context.Context, *move, error) error) error {
	if r.opts.DryRun {
		return report(ctx, m, nil)
	}
	failure := m.Source.Delete(ctx, m.Object)
	if err := fault.At("archive.deleted"); err != nil {
		return err
	}
	// The source may have been touched, so the record must follow even on Ctrl-C.
	lasting, entry := context.WithoutCancel(ctx), m.Entry(ledger.Archived)
	switch {
	case failure == nil || errors.Is(failure, store.ErrNotFound) || !errors.Is(failure, store.ErrChanged) && isGone(lasting, m.File):
		failure, entry.Version = nil, ""
	case errors.Is(failure, store.ErrChanged), errors.Is(failure, store.ErrDenied) && !selectedByReplace(r.parts, m.Object):
		entry.State = ledger.Delivered // it stays, so its next version replaces this one
	default:
		// The request may yet take effect. Left as after a kill, the next run sees whether it did.
		return report(ctx, m, failure)
	}
	if err := r.recordEverywhere(lasting, m, entry); err != nil {
		return err
	}
	return report(ctx, m, failure)
}

func isGone(ctx context.Context, f dest.File) bool {
	ctx, cancel := context.WithTimeout(ctx, statTimeout)
	defer cancel()
	_, err := f.Source.Stat(ctx, f.Key)
	return errors.Is(err, store.ErrNotFound)
}

// reportMove tells how a move ended, and returns an error if the run must end too.
func (r *Run) reportMove(ctx context.Context, m *move, failure error) error {
	switch {
	case failure == nil:
		r.report(m.targets[0], dest.Result{File: m.File, Outcome: Archived}, Tally{Archived: 1})
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !dest.MovedOn(failure):
		r.fail(m.targets[0], m.File, fmt.Errorf("delivered, but not archived: %w", failure))
	}
	return nil
}

func (r *Run) recordEverywhere(ctx context.Context, m *move, entries ...ledger.Entry) error {
	for _, t := range m.targets {
		if err := r.record(ctx, t, entries); err != nil {
			return err
		}
	}
	return nil
}

// copyInSource returns an entry for an archived copy that lies inside the source,
// so that a later run which is not told of the archive does not take it for new.
func (r *Run) copyInSource(ctx context.Context, id string) ([]ledger.Entry, error) {
	key, inside := strings.CutPrefix(id, r.source.Store.ID(""))
	if !inside || !strings.HasPrefix(key, r.source.folder()) {
		return nil, nil
	}
	object, err := r.source.Store.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	return []ledger.Entry{r.bareFile(object).Entry(ledger.Duplicate)}, nil
}

// recoverMove decides on a file whose name a killed move left between its steps 2
// and 4, and which is now in another version. If it begins with the bytes that
// were delivered, it never left, and must replace its rows rather than add to them.
func (r *Run) recoverMove(ctx context.Context, t *target, o store.Object) error {
	id := r.source.Store.ID(o.Key)
	for entry, err := range t.Entries(ctx, ledger.Query{Prefix: id, State: ledger.Archived}) {
		if err != nil || entry.ID != id || entry.Version == "" {
			return err
		}
		stayed, err := store.BeginsWith(ctx, r.source.Store, o, entry.Size, entry.Hash)
		if !stayed || err != nil {
			return err
		}
		entry.State, entry.At = ledger.Delivered, time.Now()
		return t.Record(ctx, []ledger.Entry{entry})
	}
	return nil
}

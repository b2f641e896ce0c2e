package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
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
	"example.com/sluice/store/local"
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
		credentials = pgp.Without(r.transfer.Datastore.Credentials)
	}
	place, err := connect.Open(ctx, archive, credentials)
	if err == nil {
		r.archives[url] = place
	}
	return err
}

// archive moves a part's delivered files out of the source. It goes by a fresh
// listing and the ledger, so it also moves what earlier runs had to leave.
func (r *Run) archive(ctx context.Context, p *part) error {
	listing := discover.Files(ctx, r.source.Store, p.polled, discover.Options{Stats: &r.listing})
	for objects := range inBatches(listing, r.listingErrors(ctx, p)) {
		objects = slices.DeleteFunc(objects, func(o store.Object) bool {
			return p.isMarker(o.Key) || time.Since(o.ModTime) < archiveAge
		})
		objects, err := r.deliveredEverywhere(ctx, objects)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(archivesAtOnce)
		for _, object := range objects {
			group.Go(func() error { return r.move(ctx, p, r.file(p, object)) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// deliveredEverywhere keeps the files that every entity which wants them has
// received, in exactly this version.
func (r *Run) deliveredEverywhere(ctx context.Context, objects []store.Object) ([]store.Object, error) {
	for _, p := range r.parts {
		statuses, err := r.lookup(ctx, p.target, objects)
		if err != nil {
			return nil, err
		}
		imagined, err := r.imaginedDeliveries(ctx, p, objects, statuses)
		if err != nil {
			return nil, err
		}
		var kept []store.Object
		for i, object := range objects {
			state := statuses[i].State
			received := state == ledger.Delivered || state == ledger.Duplicate || state == ledger.Archived
			if !p.selects(object) || imagined[object.Key] || received && statuses[i].Version == object.Version() {
				kept = append(kept, object)
			}
		}
		objects = kept
	}
	return objects, nil
}

// imaginedDeliveries returns the keys that a dry run would have delivered by now.
func (r *Run) imaginedDeliveries(ctx context.Context, p *part, objects []store.Object, statuses []ledger.Status) (map[string]bool, error) {
	if !r.opts.DryRun {
		return nil, nil
	}
	var due []store.Object
	for i, object := range objects {
		if p.selects(object) && statuses[i].Due(object.Version()) {
			due = append(due, object)
		}
	}
	due, err := r.released(ctx, p, due)
	keys := map[string]bool{}
	for _, object := range due {
		keys[object.Key] = true
	}
	return keys, err
}

// move archives one file, in an order that a kill at any step cannot harm:
//
//  1. Copy it. A second attempt finds its own copy and makes no other.
//  2. Record it as archived, so that another version will count as a new file.
//  3. Delete that version from the source.
//  4. Clear the version, so that even a file of equal size and time is new.
func (r *Run) move(ctx context.Context, p *part, f dest.File) error {
	moved := dest.Result{File: f, Outcome: Archived}
	if r.opts.DryRun {
		r.report(p.target, moved, Tally{Archived: 1})
		return nil
	}
	entry := entryOf(f, ledger.Archived)
	archive := r.archives[p.ArchiveTo]
	key, err := copyToArchive(ctx, f, archive)
	var copies []ledger.Entry
	if err == nil {
		copies, err = r.copyInSource(ctx, archive.Store.ID(key))
	}
	if err == nil {
		if err := errors.Join(fault.At("archive.copied"), r.recordEverywhere(ctx, f, append(copies, entry)...), fault.At("archive.recorded")); err != nil {
			return err
		}
		if err = f.Source.Delete(ctx, f.Object); err == nil {
			entry.Version = ""
		} else {
			entry.State = ledger.Delivered // it stays, so its next version replaces this one
		}
		// The source has been touched, so the record must follow even on Ctrl-C.
		if err := errors.Join(fault.At("archive.deleted"), r.recordEverywhere(context.WithoutCancel(ctx), f, entry)); err != nil {
			return err
		}
	}
	switch {
	case err == nil:
		r.report(p.target, moved, Tally{Archived: 1})
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !dest.MovedOn(err):
		r.fail(p.target, f, fmt.Errorf("delivered, but not archived: %w", err))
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
	return []ledger.Entry{entryOf(dest.File{Object: object, Source: r.source.Store, Path: r.source.Below(key)}, ledger.Duplicate)}, nil
}

// settleMove decides on a file whose name a killed move left between its steps 2
// and 4, and which is now in another version. If it begins with the bytes that
// were delivered, it never left, and must replace its rows rather than add to them.
func (r *Run) settleMove(ctx context.Context, t *target, o store.Object) error {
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

func (r *Run) recordEverywhere(ctx context.Context, f dest.File, entries ...ledger.Entry) error {
	for _, p := range r.parts {
		if p.selects(f.Object) {
			if err := p.target.Record(ctx, entries); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyToArchive keeps a file's path. Where other bytes have that name already,
// it adds the file's time, and then a number. It returns the copy's key.
func copyToArchive(ctx context.Context, f dest.File, archive *connect.Place) (string, error) {
	folder, name := path.Split(archive.Path + f.Path)
	stem, extension := name, ""
	if dot := strings.IndexByte(name[1:], '.') + 1; dot > 0 {
		stem, extension = name[:dot], name[dot:]
	}
	stamped := stem + f.ModTime.UTC().Format("_20060102T150405Z")
	// Once a name is taken, no write to it can succeed, so any that is unfinished is rubbish.
	tidy := func(err error) error {
		if disk, ok := store.Driver(archive.Store).(*local.Store); ok && err == nil {
			return disk.DiscardPartial(ctx, folder+name)
		}
		return err
	}
	for attempt := 1; ; attempt++ {
		taken, err := archive.Store.Stat(ctx, folder+name)
		if errors.Is(err, store.ErrNotFound) {
			_, err = store.Transfer(ctx, f.Source, f.Object, archive.Store, folder+name, store.TransferOptions{IfAbsent: true})
			if !errors.Is(err, store.ErrExists) {
				return folder + name, tidy(err)
			}
			taken, err = archive.Store.Stat(ctx, folder+name) // another run may have put this very file there
		}
		if err == nil {
			same, err := sameContent(ctx, f.Source, f.Object, archive.Store, taken)
			if err = tidy(err); same || err != nil {
				return folder + name, err
			}
		} else if !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
		if name = stamped + extension; attempt > 1 {
			name = fmt.Sprintf("%s_%d%s", stamped, attempt, extension)
		}
	}
}

func sameContent(ctx context.Context, a store.Store, inA store.Object, b store.Store, inB store.Object) (bool, error) {
	if inA.Size != inB.Size {
		return false, nil
	}
	hashA, errA := store.HashOf(ctx, a, inA)
	hashB, errB := store.HashOf(ctx, b, inB)
	return hashA == hashB, errors.Join(errA, errB)
}

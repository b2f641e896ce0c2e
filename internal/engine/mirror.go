package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/sluice/discover"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// fewDeletions may always be made, unless they would leave no copy at all.
const fewDeletions = 10

// mirror deletes the copies that came from this source, that the part's globs
// select, and whose source file is gone, unless it was archived. The time window plays no part.
func (r *Run) mirror(ctx context.Context, p *part) error {
	timeless := p.options
	timeless.Window = pattern.Window{Location: timeless.Window.Location}
	globs, err := pattern.Compile(timeless)
	if err != nil {
		return err
	}
	// Nothing is deleted until the whole listing has succeeded.
	gone := newSpool()
	defer gone.discard()
	count, err := r.findOrphans(ctx, p, globs, gone)
	gone.end()
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	if count.isMassDeletion() && !p.Force {
		return remedy.Errorf("nothing was deleted: the source has lost %d of the %s copied from it; "+
			"check that it is mounted and spelled right, and then add %v", count.orphans, Count(count.copies, "file"), remedy.Option("force"))
	}
	for batch := range gone.batches() {
		if err := r.deleteCopies(ctx, p, batch.Objects); err != nil {
			return err
		}
	}
	return gone.err()
}

type mirrorCount struct{ copies, orphans int64 }

// isMassDeletion reports whether the deletions look more like an accident than a change.
func (c mirrorCount) isMassDeletion() bool {
	return c.orphans*2 > c.copies && (c.orphans > fewDeletions || c.orphans == c.copies)
}

// findOrphans walks the ledger beside a fresh listing, both in key order, and
// spools the copies that the listing lacks, each with its ledger version as ETag.
func (r *Run) findOrphans(ctx context.Context, p *part, globs *pattern.Pattern, gone *spool) (mirrorCount, error) {
	next, stop := iter.Pull2(discover.Files(ctx, r.source.Store, globs, discover.Options{KeysOnly: true, Stats: &r.listing}))
	defer stop()
	var count mirrorCount
	root := r.source.Store.ID("")
	listed, listErr, more := next()
	for entry, err := range p.target.Entries(ctx, ledger.Query{Prefix: root + r.source.path}) {
		if err != nil {
			return count, err
		}
		key := strings.TrimPrefix(entry.ID, root)
		if entry.Copy == "" || entry.Moved || !globs.Match(key) || entry.Path != r.source.Below(key) {
			continue
		}
		for more && listErr == nil && listed.Key < key {
			listed, listErr, more = next()
		}
		if listErr != nil {
			return count, listErr
		}
		if count.copies++; more && listed.Key == key {
			continue
		}
		count.orphans++
		if err := gone.addOne(store.Object{Key: key, Size: entry.Size, ETag: entry.Version}); err != nil {
			return count, err
		}
	}
	for more && listErr == nil {
		_, listErr, more = next()
	}
	if listErr != nil {
		return count, listErr
	}
	return count, gone.flush()
}

// deleteCopies asks the source about each file once more, since a listing that
// wrongly ends early must not cost a copy.
func (r *Run) deleteCopies(ctx context.Context, p *part, orphans []store.Object) error {
	present, err := r.stat(ctx, keysOf(orphans))
	if err != nil {
		return err
	}
	orphans = slices.DeleteFunc(orphans, func(o store.Object) bool { return slices.ContainsFunc(present, sameKey(o)) })
	entries := make([]ledger.Entry, len(orphans))
	for i, orphan := range orphans {
		entries[i] = ledger.Entry{ID: r.source.Store.ID(orphan.Key), Status: ledger.Status{Version: orphan.ETag}}
	}
	if err := fault.At("mirror.delete"); err != nil {
		return err
	}
	left := make([]ledger.Status, len(orphans))
	var failures error
	if !r.opts.DryRun {
		failures = p.target.copies().Remove(ctx, entries)
		if left, err = r.lookup(ctx, p.target, orphans); err != nil {
			return errors.Join(failures, err)
		}
	}
	for i, orphan := range orphans {
		if left[i].State == "" {
			r.report(p.target, dest.Result{File: r.file(p, orphan), Outcome: Deleted}, Tally{Deleted: 1})
		}
	}
	return failures
}

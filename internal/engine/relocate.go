package engine

import (
	"context"
	"iter"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
)

// Relocate rewrites the ledgers, and the _file of each row, as if the files that came
// from old had come from the datastore. It counts them. Each table changes whole or
// not at all, so after a failure the same call does the rest.
func (h *History) Relocate(ctx context.Context, old string, to Datastore) (files int64, err error) {
	source, err := OpenSource(ctx, to)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	root := source.Root()
	for prefix := range spellings(ctx, old, h.opts.Permit) {
		if prefix == root {
			continue
		}
		for _, t := range h.targets {
			n, err := h.relocate(ctx, t, prefix, root)
			if files += n; err != nil {
				return files, err
			}
		}
		if files > 0 {
			break
		}
	}
	return files, nil
}

func (h *History) relocate(ctx context.Context, t *target, from, to string) (files int64, err error) {
	if known, err := t.hasEntries(ctx, from); !known || err != nil {
		return 0, err
	}
	if !h.opts.DryRun {
		return t.Relocate(ctx, from, to)
	}
	for _, err := range t.Entries(ctx, ledger.Query{Prefix: from}) {
		if err != nil {
			return files, err
		}
		files++
	}
	return files, nil
}

// spellings yields the ways in which a ledger may spell a folder, the cheapest
// first. The folder may be gone, a link by now, or on a server that no longer answers.
func spellings(ctx context.Context, old string, permit func(connect.Address) error) iter.Seq[string] {
	return func(yield func(string) bool) {
		if strings.Contains(old, "://") && !yield(strings.TrimSuffix(old, "/")+"/") {
			return
		}
		address, err := connect.ParseFolder(old)
		if err != nil {
			return
		}
		if roots := address.Roots(); address.Scheme == "" && len(roots) > 0 && !yield(roots[len(roots)-1]) {
			return
		}
		if permit != nil && permit(address) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, statTimeout)
		defer cancel()
		if place, err := connect.Open(ctx, address, nil); err == nil {
			defer place.Store.Close()
			yield(place.Store.ID(place.Path))
		}
	}
}

package engine

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// get is [dest.Sink.Get], with an error that says what failed.
func (t *target) get(ctx context.Context, ids []string) (map[string]ledger.Entry, error) {
	entries, err := t.Get(ctx, ids)
	return entries, readFailure(err)
}

// entries is the same for [ledger.Ledger.Entries].
func (t *target) entries(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Entry, error] {
	return func(yield func(ledger.Entry, error) bool) {
		for entry, err := range t.Entries(ctx, q) {
			if !yield(entry, readFailure(err)) {
				return
			}
		}
	}
}

func readFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read the ledger: %w", err)
}

func (t *target) hasEntries(ctx context.Context, prefix string) (bool, error) {
	for _, err := range t.Entries(ctx, ledger.Query{Prefix: prefix, Unordered: true}) {
		return err == nil, err
	}
	return false, nil
}

// idsIn returns the IDs by which a target's ledger knows some files.
func (r *Run) idsIn(t *target, objects []store.Object) []string {
	ids := make([]string, len(objects))
	for i, object := range objects {
		if ids[i] = r.source.Store.ID(object.Key); t.former != "" && strings.HasPrefix(ids[i], t.present) {
			ids[i] = t.former + ids[i][len(t.present):]
		}
	}
	return ids
}

func (r *Run) lookup(ctx context.Context, t *target, objects []store.Object) ([]ledger.Status, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	statuses, err := t.Lookup(ctx, r.idsIn(t, objects))
	if err != nil {
		return nil, readFailure(err)
	}
	return statuses, r.keepUnloaded(ctx, t, objects, statuses)
}

// record writes entries to a ledger, unless the run is a dry one.
func (r *Run) record(ctx context.Context, t *target, entries []ledger.Entry) error {
	if r.opts.DryRun || len(entries) == 0 {
		return nil
	}
	if err := t.Record(ctx, entries); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

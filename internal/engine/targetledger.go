package engine

import (
	"context"
	"fmt"
	"iter"

	"example.com/sluice/internal/ledger"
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
	for _, err := range t.Entries(ctx, ledger.Query{Prefix: prefix}) {
		return err == nil, err
	}
	return false, nil
}

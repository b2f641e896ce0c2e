package load

import (
	"context"
	"time"

	"example.com/sluice/internal/ledger"
)

// hintsEntry holds the page boundaries of a listing as its Path, and the listing's name as
// its Version. It counts as skipped, so that a replace keeps it.
const hintsEntry = ownEntries + "listing"

// Hints returns what [Loader.KeepHints] last stored, if that was under this name.
func (l *Loader) Hints(ctx context.Context, name string) ([]byte, error) {
	found, err := l.Get(ctx, []string{hintsEntry})
	if e := found[hintsEntry]; e.Version == name {
		return []byte(e.Path), err
	}
	return nil, err
}

// KeepHints stores a listing's hints in the ledger. That takes a commit, so it leaves
// those that are less than a day old and of about the same size.
func (l *Loader) KeepHints(ctx context.Context, name string, hints []byte) error {
	found, err := l.Get(ctx, []string{hintsEntry})
	e := found[hintsEntry]
	growth := float64(len(hints)) / float64(len(e.Path))
	if err != nil || e.Version == name && time.Since(e.At) < 24*time.Hour && 0.98 < growth && growth < 1.02 {
		return err
	}
	e = ledger.Entry{ID: hintsEntry, Path: string(hints), Status: ledger.Status{State: ledger.Skipped, Version: name}, ModTime: time.Now(), At: time.Now()}
	return l.write(ctx, func(t *txn) error { return t.live.tx.Put([]ledger.Entry{e}) })
}

// Package files delivers files to a folder in any store.
//
// A file is claimed in the ledger, sent, and recorded once it is durable. A kill
// can fall between a copy's appearing and its record, and a consumer can take
// the copy before the next run. On disk that loses nothing and doubles nothing,
// since the staging folder proves which files appeared. Other stores keep no
// such proof: there each file is recorded as soon as its write returns, and the
// next run compares those that were in flight with what the destination holds.
package files

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// A Config describes a destination folder.
type Config struct {
	// Place is the folder. The caller closes its store.
	Place *connect.Place
	// State is the folder that holds SQLite ledgers.
	State string
	// LedgerDB is a PostgreSQL URL. If set, it holds the ledger, and several
	// processes can deliver at once.
	LedgerDB string
	// Repair has Deliver send again the delivered files whose copies are gone.
	Repair bool
	// ReadOnly creates nothing and takes no lock.
	ReadOnly bool
	// OnChange says what becomes of a file that changes after its delivery:
	// replace (the default), fail or ignore.
	OnChange string
	// Note, if set, hears what the user should read during calls that have no observer.
	Note func(text string)
	// Converter, if set, writes something else in place of each file's own bytes.
	Converter Converter
}

// A Sink is a destination folder. It is safe for concurrent use. It holds the
// destination's lock while any of its calls is changing something.
type Sink struct {
	config Config
	ledger *ledger.DB
	store  store.Store
	prefix string       // of every key at the destination
	disk   *local.Store // the same as store, if that is on this machine

	// turn is held to join or leave.
	turn    wait.Gate
	session *session
}

var _ dest.Sink = (*Sink)(nil)

// Open opens a destination. The folder is made when something is first recorded.
func Open(ctx context.Context, config Config) (_ *Sink, err error) {
	if !slices.Contains([]string{"", "replace", "fail", "ignore"}, config.OnChange) {
		return nil, invalid.Fieldf("onChange", "%q does not apply to a folder; use replace, fail or ignore", config.OnChange)
	}
	if config.Note == nil {
		config.Note = func(string) {}
	}
	s := &Sink{config: config, store: config.Place.Store, prefix: config.Place.Path, turn: wait.NewGate()}
	where := ledger.Config{State: config.State, Database: config.LedgerDB, ReadOnly: config.ReadOnly, Exclusive: config.Converter != nil}
	if disk, ok := store.Driver(s.store).(*local.Store); ok {
		if s.disk, err = disk.Sub(s.prefix); err != nil {
			return nil, err
		}
		s.store, s.prefix, where.Folder = store.Retrying(s.disk), "", s.disk
	}
	where.Destination = s.store.ID(s.prefix)
	if s.ledger, err = ledger.Open(ctx, where); err != nil {
		return nil, err
	}
	// Until then, the ledger may vouch for copies that a killed run had removed.
	if err := s.tidy(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the ledger.
func (s *Sink) Close() error { return s.ledger.Close() }

// Lookup implements [ledger.Ledger].
func (s *Sink) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	return s.ledger.Lookup(ctx, ids)
}

// Entries implements [ledger.Ledger].
func (s *Sink) Entries(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Entry, error] {
	return s.ledger.Entries(ctx, q)
}

// Record implements [ledger.Ledger].
func (s *Sink) Record(ctx context.Context, entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return s.locked(ctx, s.config.Note, func(held *session) error { return held.record(entries) })
}

// Finish tidies up after any run that was killed meanwhile, in case nothing was
// due to make Deliver do so. It never asks for the files again.
func (s *Sink) Finish(ctx context.Context, _ dest.Run, _ dest.Observer) (again bool, err error) {
	return false, s.tidy(ctx)
}

// tidy settles what killed runs have left.
func (s *Sink) tidy(ctx context.Context) error {
	if s.config.ReadOnly {
		return nil
	}
	if unfinished, err := s.ledger.HasWriters(ctx); err != nil || !unfinished {
		return err
	}
	// A run that has the lock has seen to it already, so there is no need to wait.
	errBusy := errors.New("busy")
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	err := s.locked(ctx, func(string) { giveUp(errBusy) }, func(*session) error { return nil })
	if errors.Is(err, errBusy) {
		return nil
	}
	return err
}

func (s *Sink) url(path string) string { return s.store.URL(s.prefix + path) }

// inParallel calls do for each index below n, as many at once as suits the destination.
func (s *Sink) inParallel(n int, do func(i int)) {
	var workers sync.WaitGroup
	width := min(n, s.width())
	for first := range width {
		workers.Go(func() {
			for i := first; i < n; i += width {
				do(i)
			}
		})
	}
	workers.Wait()
}

// width is how many requests the destination alone is worth having in flight.
func (s *Sink) width() int {
	if s.disk != nil {
		return diskTransfers
	}
	return remoteTransfers
}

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

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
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
	// Repair has Deliver send again the delivered files whose copies are gone or of another size.
	Repair bool
	// ReadOnly creates nothing and takes no lock.
	ReadOnly bool
	// OnChange says what becomes of a file that changes after its delivery:
	// replace (the default), fail or ignore.
	OnChange string
	// Note, if set, hears what the user should read during calls that have no observer.
	Note func(text string)
	// Parallel is the most files in flight, or zero for as many as suit their sizes.
	Parallel int
}

// A Sink is a destination folder. It is safe for concurrent use. It holds the
// destination's lock while any of its calls is changing something.
type Sink struct {
	*Folder
	config Config

	// turn is held to join or leave.
	turn    wait.Gate
	session *session
	limiter Limiter

	// existing is looked for once, by the first delivery, which holds listing meanwhile.
	listing  wait.Gate
	listed   bool
	existing *existing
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
	s := &Sink{config: config, turn: wait.NewGate(), listing: wait.NewGate(), limiter: NewLimiter(config.Parallel)}
	where := ledger.Config{State: config.State, Database: config.LedgerDB, ReadOnly: config.ReadOnly}
	if s.Folder, err = OpenFolder(ctx, config.Place, where); err != nil {
		return nil, err
	}
	// Until then, the ledger may vouch for copies that a killed run had removed.
	if err := s.recoverIfIdle(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the ledger.
func (s *Sink) Close() error { return s.Ledger.Close() }

// Lookup implements [ledger.Ledger].
func (s *Sink) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	return s.Ledger.Lookup(ctx, ids)
}

// Entries implements [ledger.Ledger].
func (s *Sink) Entries(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Entry, error] {
	return s.Ledger.Entries(ctx, q)
}

// Get returns the entries that exist among these IDs.
func (s *Sink) Get(ctx context.Context, ids []string) (map[string]ledger.Entry, error) {
	return s.Ledger.Get(ctx, ids)
}

// Relocate gives the files whose IDs begin with from the prefix to, and counts them.
func (s *Sink) Relocate(ctx context.Context, from, to string) (moved int64, err error) {
	err = s.update(ctx, func(tx *ledger.Tx) error {
		claims, err := tx.Claims()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(claims, func(c ledger.Claim) bool { return c.Writer != ledger.Nobody }) {
			return errors.New("another run is writing to it; try again when that has ended")
		}
		moved, err = tx.Relocate(from, to)
		return err
	})
	return moved, err
}

// Record implements [ledger.Ledger].
func (s *Sink) Record(ctx context.Context, entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return s.locked(ctx, s.config.Note, func(held *session) error { return held.record(ctx, entries) })
}

// Finish tidies up after any run that was killed meanwhile, in case nothing was
// due to make Deliver do so. It never asks for the files again.
func (s *Sink) Finish(ctx context.Context, run dest.Run, _ dest.Observer) (again bool, err error) {
	if err := s.recoverIfIdle(ctx); err != nil || !run.Complete || s.config.ReadOnly {
		return false, err
	}
	return false, s.endTakeover(ctx)
}

// recoverIfIdle recovers from killed runs, unless another run holds the destination.
func (s *Sink) recoverIfIdle(ctx context.Context) error {
	if s.config.ReadOnly {
		return nil
	}
	if unfinished, err := s.Ledger.HasWriters(ctx); err != nil || !unfinished {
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

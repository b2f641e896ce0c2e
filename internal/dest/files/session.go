package files

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store/local"
)

// A session is a Sink's hold on its destination, shared by the calls in progress.
type session struct {
	*ledger.Writer
	users int // guarded by the Sink's turn

	// staging is nil where files are put straight into place.
	staging     *local.Staging
	stagingOnce sync.Once
	// failure is set once a claim could not be released. The session then ends as
	// if it had been killed.
	failure atomic.Pointer[error]

	records *ledger.Batcher
}

// record stores entries, together with those of all who call while it waits its turn.
func (held *session) record(ctx context.Context, entries []ledger.Entry) error {
	return held.records.Record(ctx, entries, func(all []ledger.Entry) error {
		return held.Update(context.Background(), func(tx *ledger.Tx) error { return tx.Record(all) })
	})
}

// locked runs work while the destination is held, after tidying up after the dead.
func (s *Sink) locked(ctx context.Context, note func(string), work func(*session) error) (err error) {
	held, err := s.join(ctx, note)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.leave(held)) }()
	return work(held)
}

// update runs one transaction while the destination is held.
func (s *Sink) update(ctx context.Context, change func(*ledger.Tx) error) error {
	return s.locked(ctx, s.config.Note, func(held *session) error { return held.Update(ctx, change) })
}

func (s *Sink) join(ctx context.Context, note func(string)) (*session, error) {
	if err := s.turn.Enter(ctx); err != nil {
		return nil, err
	}
	defer s.turn.Leave()
	if s.session == nil {
		writer, err := s.Ledger.Join(ctx, func() { note("waiting for another run that is writing to " + s.URL("")) })
		if err != nil {
			return nil, err
		}
		held := &session{Writer: writer, records: ledger.NewBatcher()}
		if _, err := s.Recover(ctx, writer); err != nil {
			return nil, cmp.Or(err, writer.Leave())
		}
		s.session = held
	}
	if err := s.session.broken(); err != nil {
		return nil, err
	}
	s.session.users++
	return s.session, nil
}

func (s *Sink) leave(held *session) (err error) {
	_ = s.turn.Enter(context.Background()) // only the end of its context fails it
	defer s.turn.Leave()
	if held.users--; held.users > 0 {
		return nil
	}
	s.session = nil
	err = cmp.Or(held.broken(), fault.At("files.leave"))
	if held.staging != nil {
		held.staging.Close()
		if err == nil {
			err = held.staging.Remove()
		}
	}
	if err != nil {
		held.Abandon()
		return err
	}
	return held.Leave()
}

func (held *session) broken() error {
	if err := held.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// failOn passes on the error of a step that had to succeed for claims to be released.
func (held *session) failOn(err error) error {
	if err != nil {
		held.failure.CompareAndSwap(nil, &err)
	}
	return err
}

// stagingFor returns the session's staging folder, or nil if it can have none.
func (s *Sink) stagingFor(held *session) *local.Staging {
	held.stagingOnce.Do(func() {
		if s.Disk == nil {
			return
		}
		// Where the folder refuses this, those beneath it may still take files.
		if staging := s.stagingOf(held.ID); staging.Create() == nil {
			held.staging = staging
		}
	})
	return held.staging
}

func (f *Folder) stagingOf(writer ledger.WriterID) *local.Staging {
	return f.Disk.Staging(fmt.Sprintf("%016x", writer))
}

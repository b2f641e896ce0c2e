package files

import (
	"context"
	"errors"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// A Converter turns each source file into one file at the destination. Its
// methods are called concurrently, but in one process at a time.
type Converter interface {
	// Path returns where the output of the file with this ID lies, once so many
	// earlier files of the same name have been archived.
	Path(id string, archivals int64) string
	// Convert puts a file's output, with one call of to.Put, or returns [ErrLater].
	Convert(ctx context.Context, file dest.File, to store.Store, key string, observer dest.Observer) (Output, error)
	// Restore is given the settings that the ledger keeps for the converter, each
	// time the destination's lock is taken.
	Restore(settings []byte) error
	// Settings returns what the ledger is to keep when a delivery ends or the lock is released.
	Settings() ([]byte, error)
}

// ErrLater leaves a file due, and unreported, for the run's next pass.
var ErrLater = errors.New("put off until the next pass")

// An Output describes what was written for one file.
type Output struct {
	// Hash is the source's, if its bytes passed through this machine.
	Hash       string
	Size, Rows int64
}

// Settings returns the converter's settings as last saved, without taking the lock.
func (s *Sink) Settings(ctx context.Context) ([]byte, error) { return s.Ledger.Settings(ctx) }

func (s *Sink) restoreSettings(ctx context.Context) error {
	if s.config.Converter == nil {
		return nil
	}
	settings, err := s.Settings(ctx)
	if err != nil {
		return err
	}
	return s.config.Converter.Restore(settings)
}

func (s *Sink) saveSettings(held *session) error {
	if s.config.Converter == nil {
		return nil
	}
	// They are read within the transaction, so that older ones cannot overtake newer.
	return held.Update(context.Background(), func(tx *ledger.Tx) error {
		settings, err := s.config.Converter.Settings()
		if err != nil {
			return err
		}
		return tx.SetSettings(settings)
	})
}

// Locked runs work under the destination's lock. It can call save to have the
// converter's settings made durable before it goes on.
func (s *Sink) Locked(ctx context.Context, note func(string), work func(save func() error) error) error {
	return s.locked(ctx, note, func(held *session) error {
		return work(func() error { return s.saveSettings(held) })
	})
}

// Revise calls overwrite with the output at path, unless a consumer has taken it.
func (s *Sink) Revise(ctx context.Context, path string, overwrite func(store.Store, store.Object) error) error {
	s.DiscardPartial(ctx, path)
	current, err := s.Store.Stat(ctx, s.Prefix+path)
	if err == nil {
		err = overwrite(s.Store, current)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

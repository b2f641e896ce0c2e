package files

import (
	"cmp"
	"context"
	"errors"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// Missing reports, for each file, whether it counts as delivered although the
// destination no longer holds its copy, or holds one of another size.
func (s *Sink) Missing(ctx context.Context, files []dest.File) ([]bool, error) {
	ids := make([]string, len(files))
	for i, file := range files {
		ids[i] = file.ID()
	}
	entries, err := s.Ledger.Get(ctx, ids)
	if err != nil {
		return nil, err
	}
	missing, errs := make([]bool, len(files)), make([]error, len(files))
	s.InParallel(len(files), func(i int) {
		if e := entries[ids[i]]; repairable(e) {
			missing[i], errs[i] = s.missing(ctx, e)
		}
	})
	return missing, cmp.Or(errs...)
}

func repairable(e ledger.Entry) bool {
	return e.State == ledger.Delivered || e.State == ledger.Marked
}

func (s *Sink) missing(ctx context.Context, e ledger.Entry) (bool, error) {
	there, err := s.Store.Stat(ctx, s.Prefix+e.Occupies())
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadKey) {
		return true, nil
	}
	return err == nil && there.Size != e.Size, err
}

package service

import (
	"context"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// EntryFor returns the place of the transfer's entry that reads a file for a table, in any window.
func (s *Service) EntryFor(ctx context.Context, t catalog.Transfer, file, table string) (at int, err error) {
	share, err := s.Share(ctx, t.Share)
	if err != nil {
		return 0, err
	}
	err = s.WithSource(ctx, share.Datastore, func(source *engine.Source) error {
		key, err := keyOf(source, file)
		if err != nil {
			return invalid.Under("file", err)
		}
		for i, e := range t.TransferEntity {
			e.ModifiedAfter, e.ModifiedBefore = "", ""
			if p, err := source.Compile(e.Selection, time.Now()); err == nil && p.Match(key) && e.MayFill(table) {
				at = i
				return nil
			}
		}
		return invalid.Fieldf("file", "the transfer no longer selects %s", file)
	})
	return at, err
}

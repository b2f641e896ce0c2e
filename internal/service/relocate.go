package service

import (
	"context"
	"errors"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
)

// A Relocation names where a datastore's files used to be.
type Relocation struct {
	From string `json:"from" doc:"the datastore's earlier URL, as the failed run or the ledger gives it"`
}

// Relocate records that the files which a transfer's tables or folder received from
// another URL are now in its datastore, and counts them.
func (s *Service) Relocate(ctx context.Context, transferID string, from Relocation) (int64, error) {
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return 0, err
	}
	tables, err := s.tablesOf(ctx, t, "")
	if err != nil {
		return 0, err
	}
	var files int64
	if len(tables) > 0 {
		history, err := engine.OpenHistory(ctx, t.Destination, tables, s.engineOptions(false))
		if err != nil {
			return 0, unreachable(err)
		}
		files, err = history.Relocate(ctx, from.From, t.Datastore)
		if err = errors.Join(err, history.Close()); err != nil {
			return files, unreachable(err)
		}
	}
	if files == 0 {
		return 0, invalid.Fieldf("from", "the ledger has no file from there; give the URL that the failed run names")
	}
	return files, s.runner.SweepNext(ctx, transferID)
}

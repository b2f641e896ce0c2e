package service

import (
	"context"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
)

// A Fate says what one entry of a transfer makes of a file.
type Fate = engine.Fate

// ExplainFile answers "why was this file not delivered?" for each entry of a
// transfer, from the store, the selection and the ledger.
func (s *Service) ExplainFile(ctx context.Context, transferID, file string) ([]Fate, error) {
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return nil, err
	}
	run, err := engine.Open(ctx, t, s.engineOptions(true))
	if err != nil {
		return nil, unreachable(err)
	}
	defer run.Close()
	key, err := keyOf(run.Source(), file)
	if err != nil {
		return nil, invalid.Under("file", err)
	}
	fates, err := run.Fates(ctx, key)
	return fates, unreachable(err)
}

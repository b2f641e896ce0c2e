package service

import (
	"context"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/jobs"
)

// maxDryRun is as long as someone will wait for a page.
const maxDryRun = 10 * time.Second

// A DryRun is what a transfer's next run would do.
type DryRun struct {
	engine.Summary
	// Partial says that the time ran out, so the counts are lower bounds.
	Partial bool
}

// AsSaved returns a new or edited transfer of a share with the times that saving it now would give it.
func (s *Service) AsSaved(ctx context.Context, shareID string, t catalog.Transfer) (_ catalog.Transfer, err error) {
	var before catalog.Transfer
	if t.Share = shareID; t.ID != "" {
		if before, err = s.Transfer(ctx, t.ID); err != nil {
			return t, err
		}
	}
	jobs.Reschedule(before, &t)
	return t, nil
}

// TryTransfer tries a transfer of a share, which need not have been saved. It changes nothing.
func (s *Service) TryTransfer(ctx context.Context, shareID string, t catalog.Transfer) (DryRun, error) {
	t, err := s.AsSaved(ctx, shareID, t)
	if err != nil {
		return DryRun{}, err
	}
	before, _ := s.Transfer(ctx, t.ID) // a new one has no entries yet
	if err := s.checkSavedKeys(ctx, t, before.TransferEntity); err != nil {
		return DryRun{}, err
	}
	definition, err := s.define(ctx, t)
	if err != nil {
		return DryRun{}, err
	}
	bounded, cancel := context.WithTimeout(ctx, maxDryRun)
	defer cancel()
	summary, err := engine.Execute(bounded, definition, s.engineOptions(true))
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return DryRun{Summary: summary, Partial: true}, nil
	}
	return DryRun{Summary: summary}, unreachable(err)
}

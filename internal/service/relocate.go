package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
)

// A Relocation names where a datastore's files used to be.
type Relocation struct {
	From string `json:"from" doc:"the datastore's earlier URL, as the failed run or the ledger gives it"`
}

// Relocate records that the files which a transfer's tables or folder received from
// another URL are now in its datastore, and counts them.
func (s *Service) Relocate(ctx context.Context, transferID string, from Relocation) (int64, error) {
	files, err := s.relocate(ctx, transferID, from.From)
	if err == nil && files == 0 {
		return 0, invalid.Fieldf("from", "the ledger has no file from there; give the URL that the failed run names")
	}
	return files, err
}

func (s *Service) relocate(ctx context.Context, transferID, from string) (int64, error) {
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return 0, err
	}
	tables, err := s.tablesOf(ctx, t, "")
	if err != nil || len(tables) == 0 {
		return 0, err
	}
	history, err := engine.OpenHistory(ctx, t.Destination, tables, s.engineOptions(false))
	if err != nil {
		return 0, unreachable(err)
	}
	files, err := history.Relocate(ctx, from, t.Datastore)
	if err = errors.Join(err, history.Close()); err != nil || files == 0 {
		return files, unreachable(err)
	}
	return files, s.runner.SweepNext(ctx, transferID)
}

// TransfersFrom returns the transfers of all of a datastore's shares.
func (s *Service) TransfersFrom(ctx context.Context, datastoreID string) ([]catalog.Transfer, error) {
	return catalog.Transfers.All(ctx, s.catalog.Reader(), catalog.TransfersFrom(datastoreID))
}

// MoveDatastore is [Service.UpdateDatastore] for a new URL that has the same files, so
// that none is delivered again. Its transfers are paused meanwhile, and one whose
// ledger cannot be changed stays so.
func (s *Service) MoveDatastore(ctx context.Context, id string, edit func(*catalog.Datastore) error) error {
	from, err := s.rootOf(ctx, id)
	if err != nil {
		return err
	}
	transfers, err := s.TransfersFrom(ctx, id)
	if err != nil {
		return err
	}
	var refusal, failures error
	for _, t := range transfers {
		refusal = cmp.Or(refusal, s.bringToRest(ctx, t))
	}
	if refusal == nil {
		_, refusal = s.UpdateDatastore(ctx, id, edit)
	}
	for _, t := range transfers {
		if refusal == nil {
			if _, err := s.relocate(ctx, t.ID, from); err != nil {
				failures = errors.Join(failures, remedy.Errorf("%w: %v. Before you resume it, use %v with %s",
					Conflict(fmt.Sprintf("the URL is saved, but transfer %s stays paused", cmp.Or(t.Name, t.ID))), remedy.Of(err), remedy.Command("relocate"), from))
				continue
			}
		}
		_, err := s.SetPaused(IfMatch(context.WithoutCancel(ctx), ""), t.ID, t.Paused)
		failures = errors.Join(failures, err)
	}
	return cmp.Or(refusal, failures)
}

// rootOf returns how ledgers spell a datastore or, if it does not answer, its URL.
func (s *Service) rootOf(ctx context.Context, id string) (string, error) {
	d, err := s.Datastore(ctx, id)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	root := d.URL
	_ = s.WithSource(ctx, id, func(source *engine.Source) error {
		root = source.Root()
		return nil
	})
	return root, nil
}

// bringToRest pauses a transfer, and fails if it has a run under way.
func (s *Service) bringToRest(ctx context.Context, t catalog.Transfer) error {
	if _, err := s.SetPaused(IfMatch(ctx, ""), t.ID, true); err != nil {
		return err
	}
	runs, err := catalog.Runs.All(ctx, s.catalog.Reader(), catalog.UnfinishedOf(t.ID))
	if slices.ContainsFunc(runs, func(run catalog.Run) bool { return run.Status != catalog.Queued }) {
		return Conflict(fmt.Sprintf("transfer %s is running from the earlier URL; wait for its run, or cancel it", cmp.Or(t.Name, t.ID)))
	}
	return err
}

package service

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/events"
	"example.com/sluice/internal/service/jobs"
)

// CreateTransfer saves a new transfer of a share. If it polls at intervals or
// takes events, its first run starts at once.
func (s *Service) CreateTransfer(ctx context.Context, shareID string, t catalog.Transfer) (catalog.Transfer, error) {
	t.Record, t.Share = catalog.NewRecord(), shareID
	if err := s.ValidateTransfer(ctx, shareID, t); err != nil {
		return t, err
	}
	if err := s.checkSavedKeys(ctx, t, nil); err != nil {
		return t, err
	}
	jobs.Reschedule(catalog.Transfer{}, &t)
	return t, s.catalog.Write(ctx, func(tx *sql.Tx) error {
		if _, err := catalog.Shares.Lock(ctx, tx, shareID); err != nil {
			return err
		}
		return catalog.Transfers.Put(ctx, tx, t)
	})
}

// checkSavedKeys is checkKeys for a transfer as it would be saved.
func (s *Service) checkSavedKeys(ctx context.Context, t catalog.Transfer, earlier []engine.Entity) error {
	if !slices.ContainsFunc(t.TransferEntity, hasKey) {
		return nil
	}
	definition, err := s.define(ctx, t)
	if err != nil || definition.Validate() != nil { // saving says what is wrong, or else the run
		return nil
	}
	return s.checkKeys(ctx, definition, earlier)
}

// ValidateTransfer returns the first mistake that would keep t from being saved. It sends no request.
func (s *Service) ValidateTransfer(ctx context.Context, shareID string, t catalog.Transfer) error {
	route, err := catalog.RouteOf(ctx, s.catalog.Reader(), shareID)
	if err != nil {
		return err
	}
	return cmp.Or(validate(route, t), s.permit(route.Define(t)))
}

func validate(route catalog.Route, t catalog.Transfer) error {
	if t.Name != "" {
		if err := checkName(t.Name); err != nil {
			return err
		}
	}
	if t.Expect.Every != "" && t.Expect.Cron != "" {
		return invalid.Fieldf("expect", "give every or cron, not both")
	}
	err := cmp.Or(route.Define(t).Validate(), invalid.Under("expect", t.Expect.Deadlines().Validate()))
	if err != nil || t.Schedule.Queue == "" {
		return err
	}
	if address, _ := connect.Parse(route.Datastore.URL); address.Scheme != connect.S3 {
		return invalid.Fieldf("schedule.queue", "events come only from s3:// datastores; poll with every or cron")
	}
	return invalid.Under("schedule.queue", events.CheckURL(t.Schedule.Queue))
}

// stillValid refuses a change to a datastore or share that breaks a transfer.
func stillValid(ctx context.Context, tx *sql.Tx, which catalog.Filter) error {
	transfers, err := catalog.Transfers.All(ctx, tx, which)
	if err != nil {
		return err
	}
	for _, t := range transfers {
		route, err := catalog.RouteOf(ctx, tx, t.Share)
		if err != nil {
			return err
		}
		if err := validate(route, t); err != nil {
			return wouldBreak(t, err)
		}
	}
	return nil
}

// wouldBreak is a [Conflict], since the mistake is not in the request's own fields.
func wouldBreak(t catalog.Transfer, mistake error) error {
	why := remedy.Of(mistake)
	if field, ok := errors.AsType[*invalid.Field](mistake); ok && field.Path != "" {
		why = remedy.Sprintf("%v: %v", remedy.Field(field.Path), remedy.Message{Text: field.Problem, Remedies: field.Named})
	}
	return remedy.Errorf("%w: %v", Conflict(fmt.Sprintf("that would break transfer %s, so change it first", cmp.Or(t.Name, t.ID))), why)
}

// Transfer returns one transfer.
func (s *Service) Transfer(ctx context.Context, id string) (catalog.Transfer, error) {
	return catalog.Transfers.Get(ctx, s.catalog.Reader(), id)
}

// Transfers lists a share's transfers, or with "" all, oldest first.
func (s *Service) Transfers(ctx context.Context, shareID string, paging catalog.Paging) (catalog.Page[catalog.Transfer], error) {
	if shareID != "" {
		if _, err := s.Share(ctx, shareID); err != nil {
			return catalog.Page[catalog.Transfer]{}, err
		}
	}
	return catalog.Transfers.List(ctx, s.catalog.Reader(), paging, catalog.TransfersOf(shareID))
}

// UpdateTransfer changes a transfer through edit. A run that is under way keeps
// to the old definition, and the next one lists the whole window again. It calls edit twice.
func (s *Service) UpdateTransfer(ctx context.Context, id string, edit func(*catalog.Transfer) error) (catalog.Transfer, error) {
	// Files are not read under the catalog's lock, so their keys are checked on a copy.
	if trial, err := s.Transfer(ctx, id); err == nil && checkETag(ctx, trial) == nil {
		share, earlier := trial.Share, slices.Clone(trial.TransferEntity)
		if edit(&trial) == nil {
			trial.Share = share
			if err := s.checkSavedKeys(ctx, trial, earlier); err != nil {
				return catalog.Transfer{}, err
			}
		}
	}
	return s.runner.Edit(ctx, id, func(tx *sql.Tx, t *catalog.Transfer) error {
		if err := checkETag(ctx, t); err != nil {
			return err
		}
		record, share := t.Record, t.Share
		if err := edit(t); err != nil {
			return err
		}
		t.Record, t.Share = record, share
		route, err := catalog.RouteOf(ctx, tx, share)
		if err != nil {
			return err
		}
		return cmp.Or(validate(route, *t), s.permit(route.Define(*t)))
	})
}

// SetPaused pauses or resumes a transfer. A paused transfer starts no runs, and
// one that is under way goes on.
func (s *Service) SetPaused(ctx context.Context, id string, paused bool) (catalog.Transfer, error) {
	return s.runner.Edit(ctx, id, func(_ *sql.Tx, t *catalog.Transfer) error {
		if err := checkETag(ctx, t); err != nil {
			return err
		}
		t.Paused = paused
		return nil
	})
}

// DeleteTransfer deletes a transfer with its runs, and stops one that is under
// way. What it has delivered stays, and so does the destination's ledger.
func (s *Service) DeleteTransfer(ctx context.Context, id string) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error {
		if err := lockUnchanged(ctx, tx, catalog.Transfers.Lock, id); err != nil {
			return err
		}
		return catalog.Transfers.Delete(ctx, tx, id)
	})
}

// engineOptions returns the options of whatever the service does outside a run.
func (s *Service) engineOptions(readOnly bool) engine.Options {
	return engine.Options{
		State: s.config.State, LedgerDB: s.config.DB, DryRun: readOnly, Spell: remedy.AsField,
		Permit: func(a connect.Address) error { return s.permitAddress(a, nil) },
	}
}

// definition returns a saved transfer in the engine's shape, ready to be opened.
func (s *Service) definition(ctx context.Context, id string) (engine.Transfer, error) {
	t, err := s.Transfer(ctx, id)
	if err != nil {
		return engine.Transfer{}, err
	}
	return s.define(ctx, t)
}

// define is definition for a transfer that need not have been saved.
func (s *Service) define(ctx context.Context, t catalog.Transfer) (engine.Transfer, error) {
	route, err := catalog.RouteOf(ctx, s.catalog.Reader(), t.Share)
	if err != nil {
		return engine.Transfer{}, err
	}
	err = cmp.Or(s.permit(route.Define(t)), s.unseal(datastoreLogin(&route.Datastore)), s.unseal(shareLogin(&route.Share)))
	return route.Pinned(t), err
}

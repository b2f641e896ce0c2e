package service

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/jobs"
)

// StartRun queues a run of a transfer: over its own windows or, as a backfill,
// over the given one.
func (s *Service) StartRun(ctx context.Context, transferID string, window catalog.Window) (catalog.Run, error) {
	if window != (catalog.Window{}) {
		if _, err := (engine.Selection{ModifiedAfter: window.ModifiedAfter, ModifiedBefore: window.ModifiedBefore}).Window(time.Now()); err != nil {
			return catalog.Run{}, err
		}
	}
	return s.runner.Queue(ctx, transferID, jobs.Order{Trigger: catalog.Request, Window: window})
}

// Run returns one run, with counts that are at most half a second old.
func (s *Service) Run(ctx context.Context, id string) (catalog.Run, error) {
	return catalog.Runs.Get(ctx, s.catalog.Reader(), id)
}

// A RunFilter narrows a list of runs. Its zero value lets all through.
type RunFilter struct {
	Transfer, Share string
	Status          catalog.Status
	// HideIdle leaves out the polls and events that found nothing to do, or only repeated a failure.
	HideIdle bool
}

// Runs lists runs, newest first.
func (s *Service) Runs(ctx context.Context, filter RunFilter, paging catalog.Paging) (catalog.Page[catalog.Run], error) {
	if filter.Transfer != "" {
		if _, err := s.Transfer(ctx, filter.Transfer); err != nil {
			return catalog.Page[catalog.Run]{}, err
		}
	}
	filters := []catalog.Filter{catalog.RunsOf(filter.Transfer), catalog.RunsOfShare(filter.Share), catalog.WithStatus(filter.Status)}
	if filter.HideIdle {
		filters = append(filters, catalog.NotIdle())
	}
	return catalog.Runs.List(ctx, s.catalog.Reader(), paging, filters...)
}

// RunFiles lists what a run did with each due file, or only the files with one
// outcome. A file shows once its batch has ended.
func (s *Service) RunFiles(ctx context.Context, id string, outcome dest.Outcome, paging catalog.Paging) (catalog.Page[engine.Report], error) {
	run, err := s.Run(ctx, id)
	if err != nil {
		return catalog.Page[engine.Report]{}, err
	}
	stored := outcome
	if outcome == engine.Held { // only the run's end shows which deliveries those are
		stored = dest.Delivered
	}
	for {
		page, err := catalog.Files(ctx, s.catalog.Reader(), id, string(stored), paging)
		for i, file := range page.Items {
			if file.Outcome == dest.Delivered && run.Summary.Tables[file.Table].HeldBack > 0 {
				page.Items[i].Outcome, page.Items[i].Rows = engine.Held, 0
			}
		}
		page.Items = slices.DeleteFunc(page.Items, func(file engine.Report) bool { return outcome != "" && file.Outcome != outcome })
		if paging.Cursor = page.Next; err != nil || len(page.Items) > 0 || page.Next == "" {
			return page, err
		}
	}
}

// CancelRun stops a run. Its status becomes canceled once its jobs have stopped.
func (s *Service) CancelRun(ctx context.Context, id string) (catalog.Run, error) {
	run, err := s.Run(ctx, id)
	if err != nil {
		return run, err
	}
	return s.runner.Cancel(ctx, run)
}

// RetryRun queues a run for the files that an earlier one failed to deliver. If
// that run broke off, its failures are many, or one of them is gone, the new one lists again.
func (s *Service) RetryRun(ctx context.Context, id string) (catalog.Run, error) {
	run, err := s.Run(ctx, id)
	if err != nil {
		return run, err
	}
	if run.Status != catalog.Failed && run.Status != catalog.Canceled {
		return run, Conflict(fmt.Sprintf("only a failed or canceled run can be retried, and this one's status is %s", run.Status))
	}
	order := jobs.Order{Trigger: catalog.Retry, Window: run.Window}
	if run.Work.Recorded && run.Summary.Unsettled == 0 && run.Summary.Failed <= jobs.MaxKeys {
		for file, err := range s.failures(ctx, id) {
			if err != nil {
				return run, err
			}
			order.Keys = append(order.Keys, file.Key)
		}
		if int64(len(order.Keys)) < run.Summary.Failed { // some failed before they had a batch
			order.Keys = nil
		}
	}
	return s.runner.Queue(ctx, run.Transfer, order)
}

// retrySearch is how many of a transfer's failed runs are searched for a file.
const retrySearch = 20

// RetryFile retries the latest run in which a file failed, since that may have been a backfill.
// If there is none on record, it starts a run. The file is a path below the datastore.
func (s *Service) RetryFile(ctx context.Context, transferID, file string) (catalog.Run, error) {
	failed, err := s.Runs(ctx, RunFilter{Transfer: transferID, Status: catalog.Failed}, catalog.Paging{Limit: retrySearch})
	if err != nil {
		return catalog.Run{}, err
	}
	for _, run := range failed.Items {
		for report, err := range s.failures(ctx, run.ID) {
			if err != nil {
				return catalog.Run{}, err
			}
			if report.Path == file {
				return s.RetryRun(ctx, run.ID)
			}
		}
	}
	return s.StartRun(ctx, transferID, catalog.Window{})
}

// failures yields the files that failed in a run.
func (s *Service) failures(ctx context.Context, runID string) iter.Seq2[engine.Report, error] {
	return func(yield func(engine.Report, error) bool) {
		for paging := (catalog.Paging{Limit: jobs.MaxKeys}); ; {
			page, err := s.RunFiles(ctx, runID, dest.Failed, paging)
			if err != nil {
				yield(engine.Report{}, err)
				return
			}
			for _, file := range page.Items {
				if !yield(file, nil) {
					return
				}
			}
			if paging.Cursor = page.Next; page.Next == "" {
				return
			}
		}
	}
}

// DeleteRun deletes the record of a run that has ended. The ledger is not touched.
func (s *Service) DeleteRun(ctx context.Context, id string) error {
	if run, err := s.Run(ctx, id); err != nil {
		return err
	} else if !run.Finished() {
		return Conflict("the run has not ended; cancel it first")
	}
	return s.catalog.Write(ctx, func(tx *sql.Tx) error { return catalog.Runs.Delete(ctx, tx, id) })
}

// Days returns what was delivered on each of the last few days that had
// deliveries, by one transfer or with "" by all.
func (s *Service) Days(ctx context.Context, transferID string, days int) ([]catalog.Day, error) {
	if transferID != "" {
		if _, err := s.Transfer(ctx, transferID); err != nil {
			return nil, err
		}
	}
	return catalog.Days(ctx, s.catalog.Reader(), transferID, time.Now().AddDate(0, 0, 1-days))
}

package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/service/catalog"
)

const (
	// ledgerPatience keeps a locked destination from holding up a page of statuses.
	ledgerPatience = 3 * time.Second
	// lateAfter is far longer than a working service takes to start a run.
	lateAfter = 2 * time.Minute
)

// A TransferStatus says how a transfer is doing.
type TransferStatus struct {
	Transfer string           `json:"transfer"`
	Name     string           `json:"name,omitempty"`
	Share    string           `json:"share"`
	Paused   bool             `json:"paused"`
	Running  bool             `json:"running" doc:"a run is queued or under way"`
	Waiting  *catalog.Waiting `json:"waiting,omitempty" doc:"what is holding that run up"`

	LastRun        string    `json:"lastRun,omitempty" doc:"the id of the latest run that succeeded or failed"`
	LastDeliveryAt time.Time `json:"lastDeliveryAt,omitzero"`
	NextRunAt      time.Time `json:"nextRunAt,omitzero"`
	FailedFiles    int64     `json:"failedFiles" doc:"files that failed, and have been neither delivered nor skipped since"`
	Overdue        bool      `json:"overdue" doc:"a deadline of expect has passed, and the file has still not come"`

	Problems []string `json:"problems" nullable:"false" doc:"why it needs attention; empty if it does not"`
}

// Statuses lists how each transfer is doing, oldest first.
func (s *Service) Statuses(ctx context.Context, paging catalog.Paging) (catalog.Page[TransferStatus], error) {
	transfers, err := s.Transfers(ctx, "", paging)
	if err != nil {
		return catalog.Page[TransferStatus]{}, err
	}
	page := catalog.Page[TransferStatus]{Items: make([]TransferStatus, len(transfers.Items)), Next: transfers.Next}
	deadline := time.Now().Add(ledgerPatience)
	var group errgroup.Group
	group.SetLimit(8)
	for i, t := range transfers.Items {
		group.Go(func() (err error) {
			page.Items[i], err = s.statusOf(ctx, t, deadline)
			return err
		})
	}
	return page, group.Wait()
}

// TransferStatus says how one transfer is doing.
func (s *Service) TransferStatus(ctx context.Context, id string) (TransferStatus, error) {
	t, err := s.Transfer(ctx, id)
	if err != nil {
		return TransferStatus{}, err
	}
	return s.statusOf(ctx, t, time.Now().Add(ledgerPatience))
}

func (s *Service) statusOf(ctx context.Context, t catalog.Transfer, ledgerDeadline time.Time) (TransferStatus, error) {
	status := TransferStatus{
		Transfer: t.ID, Name: t.Name, Share: t.Share, Paused: t.Paused, Problems: []string{},
		LastDeliveryAt: t.Memory.LastDelivery, NextRunAt: t.NextRunAt, Overdue: len(t.Memory.Overdue) > 0,
	}
	q := s.catalog.Reader()
	unfinished, errUnfinished := catalog.Runs.All(ctx, q, catalog.UnfinishedOf(t.ID))
	last, errLast := catalog.LastOutcome(ctx, q, t.ID)
	if err := errors.Join(errUnfinished, errLast); err != nil {
		return status, err
	}
	status.Running, status.LastRun = len(unfinished) > 0, last.ID
	var err error
	if status.LastDeliveryAt.IsZero() {
		if status.LastDeliveryAt, err = catalog.LastDeliveryOnRecord(ctx, q, t.ID); err != nil {
			return status, err
		}
	}
	if status.FailedFiles, err = s.failedFiles(ctx, t, last, ledgerDeadline); err != nil {
		return status, err
	}

	problem := func(format string, args ...any) {
		status.Problems = append(status.Problems, fmt.Sprintf(format, args...))
	}
	if last.Status == catalog.Failed {
		problem("its last run failed: %s", last.Error)
	} else if status.FailedFiles > 0 {
		problem("%s failed in earlier runs", engine.Count(status.FailedFiles, "file"))
	}
	if tables := strings.Join(t.Memory.Overdue, ", "); tables != "" {
		problem("a file is overdue for %s", tables)
	} else if status.Overdue {
		problem("a file is overdue")
	}
	for _, run := range unfinished {
		if run.Waiting == nil {
			continue
		}
		if status.Waiting = run.Waiting; run.Work.Wait.Alerted {
			problem("its run has waited since %s for %s", run.Waiting.Since.UTC().Format(time.RFC3339), run.Waiting.For)
		}
	}
	if t.QueueError != "" {
		problem("its queue cannot be read: %s", t.QueueError)
	}
	// A poll that fell due during a long run starts when that ends.
	if !status.Running && !t.NextRunAt.IsZero() && min(time.Since(t.NextRunAt), time.Since(last.FinishedAt)) > lateAfter {
		problem("the run that was scheduled for %s has not started", t.NextRunAt.UTC().Format(time.RFC3339))
	}
	return status, nil
}

// failedFiles counts the files that are still failed. A run over the whole selection
// tries them all again, so only the runs from the last such one on matter. What later
// runs have fixed is known only to the ledger.
func (s *Service) failedFiles(ctx context.Context, t catalog.Transfer, last catalog.Run, ledgerDeadline time.Time) (int64, error) {
	failed, err := catalog.Runs.List(ctx, s.catalog.Reader(), catalog.Paging{}, catalog.RunsOf(t.ID), catalog.WithStatus(catalog.Failed))
	if err != nil || len(failed.Items) == 0 {
		return 0, err
	}
	route, err := catalog.RouteOf(ctx, s.catalog.Reader(), t.Share)
	if err != nil {
		return 0, err
	}
	whole := t.Memory.LastPoll
	if route.Define(t).HasDates() {
		whole = t.Memory.LastSweep
	}
	var atLeast, atMost int64
	for _, run := range failed.Items {
		if !run.StartedAt.Before(whole) {
			atLeast, atMost = max(atLeast, run.Summary.Failed), atMost+run.Summary.Failed
		}
	}
	if atMost == last.Summary.Failed {
		return atMost, nil
	}
	ctx, cancel := context.WithDeadline(ctx, ledgerDeadline)
	defer cancel()
	if recorded, err := s.failedInLedger(ctx, t.ID, int(atMost)); err == nil {
		atLeast = max(min(recorded, atMost), last.Summary.Failed)
	}
	return atLeast, nil
}

// failedInLedger counts the failed files that a transfer selects, up to a limit for each table.
func (s *Service) failedInLedger(ctx context.Context, id string, limit int) (int64, error) {
	t, err := s.definition(ctx, id)
	if err != nil {
		return 0, err
	}
	tables, err := s.tablesOf(ctx, t, "")
	if err != nil {
		return 0, err
	}
	files := map[[2]string]bool{}
	for _, e := range t.TransferEntity {
		for _, table := range slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !e.MayFill(table) }) {
			records, err := s.records(ctx, t, table, engine.Filter{Source: t.Datastore, Selection: e.Selection, State: ledger.Failed}, limit)
			if err != nil {
				return 0, err
			}
			for _, record := range records {
				files[[2]string{table, record.ID}] = true
			}
		}
	}
	return int64(len(files)), nil
}

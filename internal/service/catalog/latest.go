package catalog

import (
	"context"
	"time"
)

// LastOutcome returns a transfer's latest run that succeeded or failed, or the zero Run.
func LastOutcome(ctx context.Context, q Querier, transferID string) (Run, error) {
	page, err := Runs.List(ctx, q, Paging{Limit: 1}, RunsOf(transferID), Filter{"finished_at IS NOT NULL AND status <> ?", string(Canceled)})
	if err != nil || len(page.Items) == 0 {
		return Run{}, err
	}
	return page.Items[0], nil
}

// LastDeliveryOnRecord returns when the latest of a transfer's recent runs that delivered
// a file ended. It stands in for [TransferMemory.LastDelivery] in a catalog that lacks that.
func LastDeliveryOnRecord(ctx context.Context, q Querier, transferID string) (time.Time, error) {
	page, err := Runs.List(ctx, q, Paging{}, RunsOf(transferID), NotIdle())
	for _, run := range page.Items {
		if run.Summary.Delivered > 0 && run.Finished() {
			return run.FinishedAt, nil
		}
	}
	return time.Time{}, err
}

package jobs

import (
	"context"
	"database/sql"

	"example.com/sluice/internal/service/catalog"
)

// Replace is [Runner.Edit] within a larger transaction, which holds the lock on the transfer.
func (r *Runner) Replace(ctx context.Context, tx *sql.Tx, before, after catalog.Transfer) error {
	Reschedule(before, &after)
	c := &change{Runner: r, tx: tx, transfer: after}
	if err := c.startNext(ctx); err != nil {
		return err
	}
	return catalog.Transfers.Put(ctx, tx, c.transfer)
}

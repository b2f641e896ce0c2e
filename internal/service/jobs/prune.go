package jobs

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/service/catalog"
)

// A pruneJob deletes old history. Ledgers are not history, and are never pruned.
type pruneJob struct{}

func (pruneJob) Kind() string { return "prune" }

func (r *Runner) prune(ctx context.Context, _ *river.Job[pruneJob]) error {
	r.glances.forgetOld()
	const atOnce = 50 // other writers wait meanwhile
	for idle, keep := range map[bool]time.Duration{false: r.History, true: min(r.History, idleHistory)} {
		for pruned := int64(atOnce); pruned == atOnce; {
			err := r.Catalog.Write(ctx, func(tx *sql.Tx) (err error) {
				pruned, err = catalog.PruneRuns(ctx, tx, idle, time.Now().Add(-keep), atOnce)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return r.dropUnsentAlerts(ctx)
}

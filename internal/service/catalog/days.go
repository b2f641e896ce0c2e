package catalog

import (
	"context"
	"database/sql"
	"time"

	"example.com/sluice/internal/engine"
)

// A Day is what was delivered on one day, in UTC. Days are never pruned, and outlast their transfer.
type Day struct {
	Day   string `json:"day" example:"2026-01-31"`
	Files int64  `json:"files"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows"`
}

// AddToDay counts deliveries towards a transfer's total for today.
func AddToDay(ctx context.Context, tx *sql.Tx, transferID string, more engine.Tally) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO days (transfer_id, day, files, bytes, row_count) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (transfer_id, day) DO UPDATE SET
			files = days.files + excluded.files,
			bytes = days.bytes + excluded.bytes,
			row_count = days.row_count + excluded.row_count`,
		transferID, Now().Format(time.DateOnly), more.Delivered, more.Bytes, more.Rows)
	return err
}

// Days returns the days with deliveries from since on, oldest first, for one
// transfer or with "" for all.
func Days(ctx context.Context, q Querier, transferID string, since time.Time) ([]Day, error) {
	return collect(ctx, q, `
		SELECT day, sum(files), sum(bytes), sum(row_count) FROM days
		WHERE day >= $1 AND $2 IN ('', transfer_id) GROUP BY day ORDER BY day`,
		[]any{since.UTC().Format(time.DateOnly), transferID},
		func(rows *sql.Rows, d *Day) error { return rows.Scan(&d.Day, &d.Files, &d.Bytes, &d.Rows) })
}

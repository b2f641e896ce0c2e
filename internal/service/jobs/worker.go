package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"example.com/sluice/internal/wait"
)

// A job may rightly take hours, as one huge file does, so its age cannot tell
// River that its process has died. Its silence does. River looks every 30 s and
// requeues within 5 s more, so a dead process's jobs are taken over in 47 s.
const (
	heartbeatInterval = 3 * time.Second
	silenceLimit      = 12 * time.Second

	maxRetryWait, maxAlertWait = 30 * time.Second, 15 * time.Minute
)

var errTakenOver = errors.New("another process has taken this job over")

// A worker runs one kind of job, with a heartbeat.
type worker[T river.JobArgs] struct {
	river.WorkerDefaults[T]
	work func(context.Context, *river.Job[T]) error
}

func addWorker[T river.JobArgs](workers *river.Workers, work func(context.Context, *river.Job[T]) error) {
	river.AddWorker(workers, &worker[T]{work: work})
}

func (w *worker[T]) Work(ctx context.Context, job *river.Job[T]) error {
	client := river.ClientFromContext[*sql.Tx](ctx)
	err := watched(ctx, heartbeatInterval, func(ctx context.Context) error { return w.work(ctx, job) }, func() error {
		// A beat that is not written is only silence.
		row, err := client.JobUpdate(ctx, job.ID, &river.JobUpdateParams{Output: time.Now()})
		if err == nil && (row.State != rivertype.JobStateRunning || row.Attempt != job.Attempt) {
			return errTakenOver
		}
		return nil
	})
	// River would take this attempt's error for that of a later one, and so stop it.
	for err != nil && takenOver(ctx, client, job.JobRow) && wait.For(ctx, time.Second) {
	}
	return err
}

func takenOver(ctx context.Context, client *river.Client[*sql.Tx], job *rivertype.JobRow) bool {
	row, err := client.JobGet(ctx, job.ID)
	return err == nil && row.State == rivertype.JobStateRunning && row.Attempt != job.Attempt
}

// Timeout is asked when a job starts, and again each time River considers
// rescuing it. River never rescues a job that has no timeout.
func (w *worker[T]) Timeout(job *river.Job[T]) time.Duration {
	if silent(job.JobRow) {
		return silenceLimit
	}
	return -1
}

// NextRetry waits 1, 4, 9… seconds after an error.
func (w *worker[T]) NextRetry(job *river.Job[T]) time.Time {
	n := time.Duration(len(job.Errors) + 1)
	limit := maxRetryWait
	if job.Queue == queueAlerts {
		limit = maxAlertWait
	}
	return time.Now().Add(min(n*n*time.Second, limit))
}

func silent(job *rivertype.JobRow) bool {
	var beat time.Time
	_ = json.Unmarshal(job.Output(), &beat) // a young job has none
	return time.Since(beat) > silenceLimit && job.AttemptedAt != nil && time.Since(*job.AttemptedAt) > silenceLimit
}

// watched runs work, and meanwhile calls check at intervals. If check fails,
// work is stopped with that error.
func watched(ctx context.Context, interval time.Duration, work func(context.Context) error, check func() error) error {
	ctx, stop := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	defer func() { stop(nil); <-stopped }()
	go func() {
		defer close(stopped)
		for wait.For(ctx, interval) {
			if err := check(); err != nil {
				stop(err)
			}
		}
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
)

// A Status says how far a run has come.
type Status string

// The statuses of a run. Files are delivered during discovery too.
const (
	Queued      Status = "queued"
	Discovering Status = "discovering"
	Processing  Status = "processing"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Canceled    Status = "canceled"
)

// A Trigger says why a run began.
type Trigger string

// The triggers of a run.
const (
	Request  Trigger = "request"
	Retry    Trigger = "retry"
	Schedule Trigger = "schedule"
	Event    Trigger = "event"
)

// Unattended reports whether the run began without anyone asking for it.
func (t Trigger) Unattended() bool { return t == Schedule || t == Event }

// A Window, where it is set, takes the place of every entry's own for one run.
type Window struct {
	ModifiedAfter  string `json:"modifiedAfter,omitempty" doc:"backfill from this time on: 2026-01-01, RFC 3339, or an age such as 7d"`
	ModifiedBefore string `json:"modifiedBefore,omitempty" doc:"backfill up to this time"`
}

// A Run is one execution of a transfer.
type Run struct {
	Record
	Transfer string  `json:"transfer"`
	Share    string  `json:"share"`
	Trigger  Trigger `json:"trigger" enum:"request,retry,schedule,event"`
	Window
	Status     Status          `json:"status" enum:"queued,discovering,processing,succeeded,failed,canceled"`
	Stopping   Status          `json:"stopping,omitempty" enum:"failed,canceled" doc:"how the run will end, once its jobs have stopped"`
	Error      string          `json:"error,omitempty" doc:"why the run failed, or why one of its jobs is being tried again"`
	Remedies   []remedy.Remedy `json:"remedies,omitempty" doc:"the options and commands that the error names"`
	Waiting    *Waiting        `json:"waiting,omitempty" doc:"the lock or server that is holding the run up"`
	StartedAt  time.Time       `json:"startedAt,omitzero"`
	FinishedAt time.Time       `json:"finishedAt,omitzero"`

	Summary    engine.Summary `json:"summary"`
	MovedBytes int64          `json:"movedBytes" doc:"source bytes handled, those of unfinished files included"`

	Repeats    int64     `json:"repeats,omitempty" doc:"how many later polls in a row did nothing but fail in the same way"`
	RepeatedAt time.Time `json:"repeatedAt,omitzero" doc:"when the last of them ended"`
	RepeatOf   string    `json:"repeatOf,omitempty" doc:"the id of the run that counts this one among its repeats"`

	Work Work `json:"-"`
}

// Waiting says what is holding a run up.
type Waiting struct {
	For   string    `json:"for" doc:"such as: another program to close /data/w.duckdb"`
	Since time.Time `json:"since"`
}

// A Wait is what a run's jobs know of its [Waiting].
type Wait struct {
	// Job finds out when it is over.
	Job         string `json:"job"`
	Unreachable bool   `json:"unreachable,omitempty"`
	Alerted     bool   `json:"alerted,omitempty"`
}

// SetError says why the run failed or is being tried again. Nil clears that.
func (r *Run) SetError(err error) {
	problem := remedy.Of(err)
	r.Error, r.Remedies = problem.Spell(remedy.AsField), problem.Remedies
}

// Finished reports whether the run has ended, in whatever way.
func (r Run) Finished() bool { return !r.FinishedAt.IsZero() }

// Work is what a run's jobs know between them.
type Work struct {
	// Fingerprint names the definition that the run follows. It is empty for a
	// run that covers only part of it by choice, and so says nothing of the rest.
	Fingerprint string `json:"fingerprint,omitempty"`
	engine.Pass
	Discovered bool `json:"discovered,omitempty"`

	// Of the manifest's Batches, the first Enqueued have had a job, and Done are done.
	Batches  int `json:"batches,omitempty"`
	Enqueued int `json:"enqueued,omitempty"`
	Done     int `json:"done,omitempty"`
	// Finishing and Ending say that those jobs have been enqueued.
	Finishing bool `json:"finishing,omitempty"`
	Ending    bool `json:"ending,omitempty"`

	// Busy holds the jobs under way, whose work is not yet in Counted.
	Busy map[string]engine.Progress `json:"busy,omitempty"`
	// Owners names the latest attempt at each. Only it may say how the job ended, since only it counts what the others did.
	Owners map[string]string `json:"owners,omitempty"`
	// Blocked holds the jobs that have given up waiting, and Crashes counts the
	// processes that have died under each.
	Blocked map[string]bool `json:"blocked,omitempty"`
	Crashes map[string]int  `json:"crashes,omitempty"`
	Wait    Wait            `json:"wait,omitzero"`
	// GaveUp says that the run will wait for no more servers.
	GaveUp bool `json:"gaveUp,omitempty"`

	// Replaced names the tables that get the run's files only once it has Finished them.
	Replaced []string `json:"replaced,omitempty"`
	Finished bool     `json:"finished,omitempty"`

	// Recorded says that the run reached its end, with every outcome in the ledger.
	Recorded bool `json:"recorded,omitempty"`
}

// Runs stores each [Run]. Change one only under the lock on its transfer.
var Runs = Table[Run]{
	name: "runs", noun: "run", newestFirst: true,
	private: func(r *Run) any { return &r.Work },
	columns: []string{"transfer_id", "status", "idle", "finished_at"},
	values: func(r *Run) []any {
		idle := r.Trigger.Unattended() && r.Status == Succeeded && r.Summary.Quiet() || r.RepeatOf != ""
		return []any{r.Transfer, string(r.Status), idle, millis(r.FinishedAt)}
	},
}

// RunsOf picks a transfer's runs, or with "" all.
func RunsOf(transferID string) Filter { return having("transfer_id = ?", transferID) }

// RunsOfShare picks the runs of all of a share's transfers, or with "" all.
func RunsOfShare(shareID string) Filter {
	return having("transfer_id IN (SELECT id FROM transfers WHERE share_id = ?)", shareID)
}

// WithStatus picks the runs that have a status, or with "" all.
func WithStatus(status Status) Filter { return having("status = ?", string(status)) }

// NotIdle leaves out the polls and events that found nothing to do, or only repeated a failure.
func NotIdle() Filter { return Filter{"idle = ?", false} }

// UnfinishedOf picks a transfer's queued and running runs.
func UnfinishedOf(transferID string) Filter {
	return Filter{"finished_at IS NULL AND transfer_id = ?", transferID}
}

// BusyTransfers returns the IDs of the transfers that have an unfinished run.
func BusyTransfers(ctx context.Context, q Querier) (map[string]bool, error) {
	busy := map[string]bool{}
	_, err := collect(ctx, q, `SELECT DISTINCT transfer_id FROM runs WHERE finished_at IS NULL`, nil, func(rows *sql.Rows, id *string) error {
		err := rows.Scan(id)
		busy[*id] = true
		return err
	})
	return busy, err
}

// CountUnfinished returns how many runs have each status short of an end.
func CountUnfinished(ctx context.Context, q Querier) (map[Status]int, error) {
	counts := map[Status]int{Queued: 0, Discovering: 0, Processing: 0}
	_, err := collect(ctx, q, `SELECT status, count(*) FROM runs WHERE finished_at IS NULL GROUP BY status`, nil,
		func(rows *sql.Rows, status *Status) error {
			var n int
			err := rows.Scan(status, &n)
			counts[*status] = n
			return err
		})
	return counts, err
}

// PruneRuns deletes up to limit runs that ended before a time, either idle ones
// or the others, and returns how many. Each transfer keeps its latest run.
func PruneRuns(ctx context.Context, tx *sql.Tx, idle bool, before time.Time, limit int) (int64, error) {
	result, err := tx.ExecContext(ctx, `
		DELETE FROM runs WHERE id IN (
			SELECT id FROM runs old WHERE idle = $1 AND finished_at < $2
				AND EXISTS (SELECT 1 FROM runs newer WHERE newer.transfer_id = old.transfer_id AND newer.id > old.id)
			LIMIT $3)`,
		idle, millis(before), limit)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// A Plan is what a run is to do.
type Plan struct {
	// Definition is the transfer as it stood when the run began, so that an edit
	// cannot change it halfway. It holds no credentials.
	Definition engine.Transfer `json:"definition"`
	// Keys, if there are any, are checked in place of a listing. They are bytes
	// because keys need not be UTF-8.
	Keys [][]byte `json:"keys,omitempty"`
}

// PutPlan stores a run's plan.
func PutPlan(ctx context.Context, tx *sql.Tx, runID string, plan Plan) error {
	doc, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO plans (run_id, plan) VALUES ($1, $2) ON CONFLICT (run_id) DO UPDATE SET plan = excluded.plan`,
		runID, string(doc))
	return err
}

// GetPlan returns the plan of an unfinished run.
func GetPlan(ctx context.Context, q Querier, runID string) (plan Plan, err error) {
	var doc []byte
	if err := q.QueryRowContext(ctx, `SELECT plan FROM plans WHERE run_id = $1`, runID).Scan(&doc); err != nil {
		return plan, orNotFound(err)
	}
	return plan, json.Unmarshal(doc, &plan)
}

// DropPlan deletes a run's plan, and the batches that it never came to.
func DropPlan(ctx context.Context, tx *sql.Tx, runID string) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM plans WHERE run_id = $1`, runID); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM batches WHERE run_id = $1 AND outcomes IS NULL`, runID)
	return err
}

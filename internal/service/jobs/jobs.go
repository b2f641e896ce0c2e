// Package jobs carries out the service's runs as River jobs.
//
// A run is one job that discovers its files into a manifest, one for each batch
// of the manifest, and one that finishes. Three rules let any of them be killed:
//
//  1. A job may run twice, even at once. The destination's ledger, and nothing
//     here, keeps a file from being delivered twice.
//  2. A job's result commits together with the jobs that it calls for.
//  3. Every change to a run is made under the lock on its transfer, so the runs
//     of one transfer take turns.
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/secret"
)

// River's queues. Each has its own workers, so a backfill, which fills only the
// queue of batches, holds up no poll or event.
const (
	queueSteps   = "steps"
	queueBatches = "batches"
	queueListen  = "listen"
	queueChores  = "chores"
	queueAlerts  = "alerts"
)

// The defaults of a [Config].
const (
	// DefaultBatches keeps a destination busy while one batch ends and the next begins.
	DefaultBatches = 3
	DefaultHistory = 30 * 24 * time.Hour
)

// drainTime is how long jobs may go on after a stop, before they are put back
// for the next process. It is within the ten seconds that Docker allows.
const drainTime = 5 * time.Second

// slowPoll is for queues whose jobs can bear a dropped notification, since looking
// for jobs is most of what a service with nothing to do spends.
const slowPoll = 2 * time.Second

// Config says how a process works.
type Config struct {
	Catalog *catalog.Catalog
	Key     *secret.Key
	// Folder holds the service's own files. State and LedgerDB are as in [engine.Options].
	Folder, State, LedgerDB string
	// Permit is asked before a transfer is opened, in the process that opens it.
	Permit func(engine.Transfer) error
	// Batches is how many batches of large runs this process delivers at once.
	Batches int
	// History is how long a run is kept after it ends.
	History time.Duration
	// Webhook, if set, is the URL that this process posts alerts to.
	Webhook string
	// WebhookKey, if set, signs them.
	WebhookKey []byte
	Log        *slog.Logger
	Metrics    prometheus.Registerer
}

// A Runner queues runs and, once it is started, carries them out.
type Runner struct {
	Config
	river    *river.Client[*sql.Tx]
	sessions sessions
	glances  glances
	metrics  metrics
	crews    map[string]*crew // by queue
	// suspects is held by a job that may have caused crashes.
	suspects sync.Mutex
	// stopping ends when the process begins to shut down.
	stopping context.Context
}

// New returns a Runner that is not working yet.
func New(config Config) (*Runner, error) {
	config.History = cmp.Or(config.History, DefaultHistory)
	r := &Runner{Config: config, metrics: newMetrics(config.Metrics, config.Catalog)}
	r.sessions = sessions{open: r.openRun, log: r.Log, byPass: map[pass]*session{}}

	r.glances = glances{active: map[string]time.Time{}, seen: map[string]glance{}}

	workers := river.NewWorkers()
	addWorker(workers, stepWork[discoverJob](r))
	addWorker(workers, stepWork[deliverJob](r))
	addWorker(workers, stepWork[finishJob](r))
	addWorker(workers, r.endStoppedRun)
	addWorker(workers, r.tick)
	addWorker(workers, r.prune)
	addWorker(workers, r.listen)
	addWorker(workers, r.postAlert)
	queues := map[string]river.QueueConfig{
		queueSteps:   {MaxWorkers: 16},
		queueBatches: {MaxWorkers: cmp.Or(config.Batches, DefaultBatches), FetchPollInterval: slowPoll / 2},
		queueListen:  {MaxWorkers: 1000, FetchPollInterval: slowPoll},
		queueChores:  {MaxWorkers: 2, FetchPollInterval: slowPoll},
	}
	r.crews = map[string]*crew{}
	for name, queue := range queues {
		r.crews[name] = &crew{size: queue.MaxWorkers}
	}
	if config.Webhook != "" {
		queues[queueAlerts] = river.QueueConfig{MaxWorkers: 4, FetchPollInterval: slowPoll}
	}
	var err error
	r.river, err = river.NewClient(config.Catalog.Driver(), &river.Config{
		Workers: workers, Queues: queues,
		PeriodicJobs: []*river.PeriodicJob{periodic(tickInterval, tickJob{}), periodic(pruneInterval, pruneJob{})},
		Logger:       slog.New(warningsOnly{config.Log.Handler()}),

		// Notifications within the cooldown are dropped, and their jobs wait for a poll.
		FetchCooldown: time.Millisecond, FetchPollInterval: 250 * time.Millisecond,
		// See worker.Timeout.
		JobTimeout: -1, RescueStuckJobsAfter: silenceLimit,
		// A job that River gave up on would leave its run unfinished for ever, so
		// each step counts its own attempts.
		MaxAttempts:                 10_000,
		SoftStopTimeout:             drainTime,
		CompletedJobRetentionPeriod: time.Minute,
	})
	return r, err
}

// Start begins to work on jobs. When ctx ends it winds down, and wait returns.
func (r *Runner) Start(ctx context.Context) (wait func(), err error) {
	lock := flock.New(filepath.Join(r.Folder, "service.lock"))
	if !r.Catalog.Shared() {
		if err := r.takeOver(ctx, lock); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	r.stopping = ctx
	if err := r.river.Start(ctx); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() {
		<-r.river.Stopped()
		r.glances.ended.Wait()
		r.sessions.wait()
		_ = lock.Close()
	}, nil
}

// takeOver makes this the only process that works on an SQLite catalog. Whatever
// is marked as running then died with the last one, and need not wait for rescue.
func (r *Runner) takeOver(ctx context.Context, lock *flock.Flock) error {
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another sluice is serving from %s; give this one its own --state, or let both share --db postgres://…", r.State)
	}
	return r.Catalog.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE river_job SET state = 'available' WHERE state = 'running'; DELETE FROM river_leader`)
		return err
	})
}

func periodic(interval time.Duration, job river.JobArgs) *river.PeriodicJob {
	return river.NewPeriodicJob(river.PeriodicInterval(interval), func() (river.JobArgs, *river.InsertOpts) {
		return job, &river.InsertOpts{Queue: queueChores, MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true})
}

// warningsOnly leaves River's routine reports out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

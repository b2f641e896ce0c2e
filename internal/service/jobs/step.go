package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/secret"
	"example.com/sluice/store"
)

const (
	// progressInterval is how often a job publishes its counts and looks for a cancel.
	progressInterval = 500 * time.Millisecond

	// A job that fails is tried again for 5 s if its run has yet to find a file,
	// so that a mistake shows soon, and otherwise for 55 s.
	earlyTries, laterTries = 3, 6
)

var (
	errStopping = errors.New("the run is stopping")
	errTurnOver = errors.New("other jobs are waiting for a worker")
)

// A task is a job that does part of a run with the engine.
type task interface {
	river.JobArgs
	ofRun() pass
	// name is unique among the tasks of one pass.
	name() string
	// needed returns errStale if another attempt has done the task.
	needed(context.Context, *change, *catalog.Run) error
	do(context.Context, *step) error
	// conclude records what do did: all of the task, unless the run is stopping.
	conclude(context.Context, *change, *catalog.Run, *step) error
}

// A step is one attempt at a task.
type step struct {
	*Runner
	task task
	job  *rivertype.JobRow
	// id is in the run's Owners, unless a later attempt has begun.
	id string
	// run is as it was when the attempt began.
	run catalog.Run
	// resumed says that there was an earlier attempt, and cutShort that it never said how it ended.
	resumed, cutShort bool
	// suspect says that it holds the Runner's suspects.
	suspect bool

	crew  *crew
	began time.Time
	// wasBlocked says that an earlier attempt gave up waiting, and blocked that this one has.
	wasBlocked, blocked bool
	waitsForServers     bool
	sighting            atomic.Pointer[sighting]

	plan   catalog.Plan
	engine *engine.Run // nil unless the run could be opened
	// onFile hears of each file. reports are those that are yet to be stored.
	onFile   func(engine.Report)
	reports  []engine.Report
	outcomes catalog.Outcomes
	// batch is what a deliverJob was given.
	batch engine.Batch
	// again is what the engine's Finish returned.
	again bool
	// finished says that it has dealt with every table for good.
	finished bool
}

func stepWork[T task](r *Runner) func(context.Context, *river.Job[T]) error {
	return func(ctx context.Context, job *river.Job[T]) error {
		s := &step{Runner: r, task: job.Args, job: job.JobRow, id: rand.Text(), crew: r.crews[job.Queue], began: time.Now()}
		s.crew.busy.Add(1)
		defer func() {
			if s.crew.busy.Add(-1); s.suspect {
				r.suspects.Unlock()
			}
		}()
		s.onFile = func(report engine.Report) { s.reports = append(s.reports, report) }
		return unlessStale(s.attempt(ctx))
	}
}

func (s *step) attempt(ctx context.Context) error {
	if err := s.enter(ctx); err != nil || s.run.Stopping != "" {
		return err
	}
	err := s.work(ctx)
	obstacle, blocked := s.obstacleIn(err)
	switch {
	case ctx.Err() != nil:
		if s.stopping.Err() != nil {
			s.excuseShutdown(ctx)
		}
		return context.Cause(ctx) // the task stays busy, and whoever takes it next resumes it
	case errors.Is(err, errStale), errors.Is(err, errTakenOver):
		return err
	case errors.Is(err, errTurnOver):
		return s.goToBack(ctx)
	case blocked && (s.again || len(s.batch.Objects) > 0 && len(s.reports) > 0):
		s.blocked, err = true, nil // it has got somewhere, and leaves the rest to another job
	case blocked:
		return s.snoozeFor(ctx, obstacle)
	case err != nil && !errors.Is(err, errStopping) && s.worthRetrying(err):
		return s.retryLater(ctx, err)
	}
	return s.leave(ctx, err)
}

// enter marks the task as busy, unless the run is stopping. It may snooze instead.
func (s *step) enter(ctx context.Context) error {
	return s.update(ctx, func(c *change, run *catalog.Run) error {
		w := &run.Work
		if run.Waiting != nil && w.Wait.Job != s.task.name() && run.Stopping == "" {
			return snoozeOf(run)
		}
		s.wasBlocked, s.waitsForServers = w.Blocked[s.task.name()], c.mayWaitForServers(run)
		_, s.cutShort = w.Busy[s.task.name()]
		s.resumed = s.cutShort || s.job.Attempt > 1
		if s.cutShort {
			if err := s.countCrash(c, run); err != nil {
				return err
			}
		}
		if w.Busy == nil {
			w.Busy = map[string]engine.Progress{}
		}
		if w.Owners == nil {
			w.Owners = map[string]string{}
		}
		w.Owners[s.task.name()] = s.id
		if w.Busy[s.task.name()] = (engine.Progress{}); run.Stopping != "" {
			delete(w.Busy, s.task.name())
		}
		s.run = *run
		return nil
	})
}

// update changes the run, if it still needs the task.
func (s *step) update(ctx context.Context, edit func(*change, *catalog.Run) error) error {
	return s.changeRun(ctx, s.task.ofRun(), func(c *change, run *catalog.Run) error {
		if err := s.task.needed(ctx, c, run); err != nil {
			return err
		}
		return edit(c, run)
	})
}

// work does the task in the run's session, for as long as the run wants it.
func (s *step) work(ctx context.Context) error {
	ctx, stop := s.impatient(ctx)
	defer stop(nil)
	var shared *session
	err := watched(ctx, progressInterval, func(ctx context.Context) (err error) {
		shared, err = s.sessions.join(ctx, s.run) // it may wait for another run's lock
		return err
	}, func() error { return s.publish(ctx) })
	if err != nil {
		return err
	}
	s.plan = shared.plan
	s.engine = shared.engine.Fork(engine.Reporting{Resumed: s.resumed, OnFile: func(r engine.Report) { s.onFile(r) }})
	err = watched(ctx, progressInterval,
		func(ctx context.Context) error { return s.task.do(ctx, s) },
		func() error { return s.publish(ctx) })

	// Once a run shows as ended, its destination must be free for others to open.
	if _, last := s.task.(finishJob); last || err != nil {
		return errors.Join(err, s.sessions.leaveForGood(shared), fault.At("jobs.left"))
	}
	s.sessions.leave(shared)
	return fault.At("jobs.worked")
}

// publish stores the task's progress, and returns an error if it should stop.
func (s *step) publish(ctx context.Context) error {
	var stop error
	err := s.update(ctx, func(c *change, run *catalog.Run) error {
		if s.showProgress(run); run.Stopping != "" {
			stop = errStopping
		}
		return s.showWait(ctx, c, run)
	})
	if errors.Is(err, errStale) {
		return err
	}
	return stop // the work can go on while the catalog is out of reach
}

func (s *step) showProgress(run *catalog.Run) {
	if _, busy := run.Work.Busy[s.task.name()]; busy && s.engine != nil {
		run.Work.Busy[s.task.name()] = s.engine.Progress()
	}
}

func (s *step) worthRetrying(err error) bool {
	_, mistake := errors.AsType[*invalid.Field](err)
	if mistake || errors.Is(err, engine.ErrSourceMoved) || errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrNotFound) || errors.Is(err, secret.ErrCannotOpen) {
		return false
	}
	tries := laterTries
	if _, delivering := s.task.(deliverJob); !delivering && (s.engine == nil || s.run.Work.Batches == 0) {
		tries = earlyTries
	}
	for _, earlier := range s.job.Errors {
		if strings.HasPrefix(earlier.Error, s.task.name()) { // the others are River's rescues
			tries--
		}
	}
	return tries > 1
}

// retryLater hands the task back to River.
func (s *step) retryLater(ctx context.Context, cause error) error {
	s.Log.Warn("job failed, and will be tried again", "run", s.run.ID, "job", s.task.name(), "error", cause)
	err := s.update(ctx, func(_ *change, run *catalog.Run) error {
		delete(run.Work.Busy, s.task.name())
		s.endWait(run)
		if run.Stopping == "" {
			run.SetError(cause)
		}
		return nil
	})
	return errors.Join(fmt.Errorf("%s: %w", s.task.name(), cause), err)
}

// goToBack puts a task that has saved its progress at the end of its queue.
func (s *step) goToBack(ctx context.Context) error {
	err := s.update(ctx, func(_ *change, run *catalog.Run) error {
		delete(run.Work.Busy, s.task.name())
		return nil
	})
	return cmp.Or(err, river.JobSnooze(0))
}

// leave records the attempt as the task's last. A failure fails the run.
func (s *step) leave(ctx context.Context, failure error) (err error) {
	if s.outcomes, err = catalog.PackOutcomes(s.reports); err != nil {
		return err
	}
	var did engine.Summary
	if s.engine != nil {
		did = s.engine.Summary()
	}
	return s.update(ctx, func(c *change, run *catalog.Run) error {
		if _, delivers := s.task.(deliverJob); delivers && run.Work.Owners[s.task.name()] != s.id {
			return errTakenOver
		}
		delete(run.Work.Owners, s.task.name())
		if failure != nil {
			fail(run, failure)
		} else if s.resumed && run.Stopping == "" {
			run.SetError(nil)
		}
		delete(run.Work.Busy, s.task.name())
		delete(run.Work.Blocked, s.task.name())
		s.endWait(run)
		if s.engine != nil {
			run.Work.Replaced = s.plan.Definition.ReplacedTables()
		}
		if err := c.count(ctx, run, did); err != nil {
			return err
		}
		return s.task.conclude(ctx, c, run, s)
	})
}

// count adds what a job did to every total that it belongs in.
func (c *change) count(ctx context.Context, run *catalog.Run, did engine.Summary) error {
	run.Work.Counted.Add(did)
	c.committed = append(c.committed, func() { c.metrics.count(run.Transfer, did) })
	_, arrived := did.Split(run.Work.Replaced)
	return c.countArrivals(ctx, arrived)
}

// fail stops a run, unless it is stopping already.
func fail(run *catalog.Run, cause error) {
	if run.Stopping == "" {
		run.Stopping = catalog.Failed
		run.SetError(cause)
	}
}

package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	// maxAttempts ends a run whose job keeps killing the process that takes it.
	maxAttempts = 25
)

var errStopping = errors.New("the run is stopping")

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
	// run is as it was when the attempt began.
	run catalog.Run
	// resumed says that there was an earlier attempt, and cutShort that it never said how it ended.
	resumed, cutShort bool

	plan   catalog.Plan
	engine *engine.Run // nil unless the run could be opened
	// onFile hears of each file. reports are those that are yet to be stored.
	onFile   func(engine.Report)
	reports  []engine.Report
	outcomes catalog.Outcomes
	// again is what the engine's Finish returned.
	again bool
}

func stepWork[T task](r *Runner) func(context.Context, *river.Job[T]) error {
	return func(ctx context.Context, job *river.Job[T]) error {
		s := &step{Runner: r, task: job.Args, job: job.JobRow}
		s.onFile = func(report engine.Report) { s.reports = append(s.reports, report) }
		return unlessStale(s.attempt(ctx))
	}
}

func (s *step) attempt(ctx context.Context) error {
	if err := s.enter(ctx); err != nil || s.run.Stopping != "" {
		return err
	}
	err := s.work(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx) // the task stays busy, and whoever takes it next resumes it
	case errors.Is(err, errStale), errors.Is(err, errTakenOver):
		return err
	case err != nil && !errors.Is(err, errStopping) && s.worthRetrying(err):
		return s.retryLater(ctx, err)
	}
	return s.leave(ctx, err)
}

// enter marks the task as busy, unless the run is stopping.
func (s *step) enter(ctx context.Context) error {
	return s.update(ctx, func(_ *change, run *catalog.Run) error {
		w := &run.Work
		_, s.cutShort = w.Busy[s.task.name()]
		s.resumed = s.cutShort || s.job.Attempt > 1
		if s.job.Attempt > maxAttempts {
			fail(run, fmt.Errorf("%s was cut short %d times; look for crashes or lack of memory in the workers", s.task.name(), maxAttempts))
		}
		if w.Busy == nil {
			w.Busy = map[string]engine.Progress{}
		}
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
	err := s.update(ctx, func(_ *change, run *catalog.Run) error {
		if s.showProgress(run); run.Stopping != "" {
			stop = errStopping
		}
		return nil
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
		if run.Stopping == "" {
			run.SetError(cause)
		}
		return nil
	})
	return errors.Join(fmt.Errorf("%s: %w", s.task.name(), cause), err)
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
		if failure != nil {
			fail(run, failure)
		} else if s.resumed && run.Stopping == "" {
			run.SetError(nil)
		}
		delete(run.Work.Busy, s.task.name())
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
	if did.Delivered == 0 {
		return nil
	}
	c.noteArrivals(did)
	return catalog.AddToDay(ctx, c.tx, run.Transfer, did.Tally)
}

// fail stops a run, unless it is stopping already.
func fail(run *catalog.Run, cause error) {
	if run.Stopping == "" {
		run.Stopping = catalog.Failed
		run.SetError(cause)
	}
}

package jobs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/wait"
)

// A job that meets an obstacle gives its worker back by snoozing, which costs it no
// attempt. It then tries again for its whole run, whose other jobs snooze unopened.
const (
	// Giving up wastes what has been read, so a job waits for longPatience while
	// half the workers are free. That outlasts a connection's timeout, but not a lock's.
	longPatience  = 20 * time.Second
	stepPatience  = 200 * time.Millisecond
	batchPatience = 2 * time.Second
	// serverPatience ends a wait before a store gives up, and fails the files.
	serverPatience = 500 * time.Millisecond

	// A wait shows once it has lasted for shownAfter, and is over when it has not been
	// reported for goneAfter.
	shownAfter, goneAfter = time.Second, 3 * time.Second
	// maxSnooze is the longest that River times exactly, less our jitter.
	maxSnooze = 4 * time.Second

	// After longWait, a lock raises an alert and an unreachable server fails the run.
	longWait = 10 * time.Minute
)

// A blockedError ends an attempt that will wait no longer.
type blockedError struct{ wait.Obstacle }

func (e blockedError) Error() string { return "waiting for " + e.What }

// A crew is this process's workers for one queue.
type crew struct {
	size int
	busy atomic.Int64
}

func (c *crew) full() bool    { return int(c.busy.Load()) >= c.size }
func (c *crew) crowded() bool { return int(c.busy.Load()) > c.size/2 }

// A sighting is the latest report of an obstacle.
type sighting struct {
	wait.Obstacle
	at time.Time
}

// impatient returns a context that ends, with a [blockedError], once an obstacle
// has lasted for too long.
func (s *step) impatient(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	return wait.WithListener(ctx, func(o wait.Obstacle) {
		if o.Unreachable && !s.waitsForServers {
			return
		}
		s.sighting.Store(&sighting{o, time.Now()})
		if time.Since(o.Since) >= s.patience(o) {
			stop(blockedError{o})
		}
	}), stop
}

func (s *step) patience(o wait.Obstacle) time.Duration {
	// The more a job has done, the more there is to lose.
	invested := max(o.Since.Sub(s.began), 0) / 2
	switch {
	case o.Unreachable:
		return serverPatience
	case !s.crew.crowded():
		return longPatience + invested
	case s.job.Queue == queueBatches:
		return batchPatience + invested
	}
	return stepPatience + invested
}

// obstacleIn returns the obstacle that ended an attempt, if one did.
func (s *step) obstacleIn(err error) (wait.Obstacle, bool) {
	if blocked, ok := errors.AsType[blockedError](err); ok {
		return blocked.Obstacle, true
	}
	if _, network := errors.AsType[*net.OpError](err); s.waitsForServers && (network || errors.Is(err, context.DeadlineExceeded)) {
		return wait.Obstacle{What: fmt.Sprintf("a server that cannot be reached (%v)", err), Since: time.Now(), Unreachable: true}, true
	}
	return wait.Obstacle{}, false
}

// mayWaitForServers reports whether a server that cannot be reached is an outage
// to sit out. One that has never been reached is more likely a mistake.
func (c *change) mayWaitForServers(run *catalog.Run) bool {
	w, swept := &run.Work, c.transfer.Memory.Swept
	if run.Waiting != nil && w.Wait.Unreachable && time.Since(run.Waiting.Since) >= longWait {
		w.GaveUp = true
	}
	reached := w.Batches > 0 || swept != "" && (w.Fingerprint == "" || w.Fingerprint == swept)
	return reached && !w.GaveUp
}

// snoozeFor hands a task back to River, until its obstacle may have gone.
func (s *step) snoozeFor(ctx context.Context, o wait.Obstacle) error {
	var snooze error
	err := s.update(ctx, func(c *change, run *catalog.Run) error {
		if s.cutShort { // the next attempt must know that too
			excuse(run, s.task.name())
		} else {
			delete(run.Work.Busy, s.task.name())
		}
		if run.Work.Blocked == nil {
			run.Work.Blocked = map[string]bool{}
		}
		run.Work.Blocked[s.task.name()] = true
		err := s.noteWait(ctx, c, run, o)
		snooze = snoozeOf(run)
		return err
	})
	if err != nil {
		return err
	}
	return snooze
}

// snoozeOf returns the snooze for a job of a run that is waiting. Its jitter
// spreads out the jobs that met one obstacle together.
func snoozeOf(run *catalog.Run) error {
	length := min(time.Since(run.Waiting.Since)/2, maxSnooze)
	return river.JobSnooze(max(length, 0) + time.Second/2 + rand.N(time.Second/2))
}

// noteWait has the run say what it is waiting for, unless another job has.
func (s *step) noteWait(ctx context.Context, c *change, run *catalog.Run, o wait.Obstacle) error {
	w := &run.Work.Wait
	if run.Waiting != nil && w.Job != s.task.name() {
		return nil
	}
	if run.Waiting == nil || w.Unreachable != o.Unreachable {
		run.Waiting = &catalog.Waiting{Since: o.Since.UTC().Truncate(time.Millisecond)}
		*w = catalog.Wait{Job: s.task.name(), Unreachable: o.Unreachable}
		c.committed = append(c.committed, func() { c.Log.Info("run is waiting", "run", run.ID, "transfer", run.Transfer, "for", o.What) })
	}
	if run.Waiting.For = o.What; w.Alerted || o.Unreachable || time.Since(run.Waiting.Since) < longWait {
		return nil
	}
	w.Alerted = true
	return c.alert(ctx, Alert{Event: "run.waiting", Run: run.ID}, fmt.Sprintf("a run has waited %.0f minutes for %s", longWait.Minutes(), o.What))
}

// showWait brings what the run is waiting for up to date, while the task is at work.
func (s *step) showWait(ctx context.Context, c *change, run *catalog.Run) error {
	if last := s.sighting.Load(); last != nil && time.Since(last.at) < goneAfter {
		if last.at.Sub(last.Since) < shownAfter {
			return nil
		}
		return s.noteWait(ctx, c, run, last.Obstacle)
	}
	// A server that says nothing takes long to fail, so only progress shows it to be back.
	progress := run.Work.Busy[s.task.name()]
	if time.Since(s.began) > goneAfter && (!run.Work.Wait.Unreachable || progress.Moved+progress.Scanned > 0) {
		s.endWait(run)
	}
	return nil
}

// endWait lets the run's other jobs go on, if they were waiting for this one.
func (s *step) endWait(run *catalog.Run) {
	if run.Work.Wait.Job == s.task.name() {
		run.Waiting, run.Work.Wait = nil, catalog.Wait{}
	}
}

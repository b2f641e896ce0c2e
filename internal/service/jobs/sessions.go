package jobs

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
)

// linger is how long a session outlasts its last job. It spans the gap to the
// run's next job, and is as long as another run can be kept from the destination.
const linger = 500 * time.Millisecond

// A session is a run that is open in this process. Its jobs share it, so only
// the first pays for connections and locks.
type session struct {
	pass pass
	// opened is closed once the next three are set.
	opened chan struct{}
	engine *engine.Run
	plan   catalog.Plan
	err    error

	users int
	idle  *time.Timer
}

type sessions struct {
	open func(context.Context, catalog.Run) (*engine.Run, catalog.Plan, error)
	log  *slog.Logger

	mu      sync.Mutex
	byPass  map[pass]*session
	closing sync.WaitGroup
}

// join returns a run's session, which it opens if need be. The caller must leave it.
func (all *sessions) join(ctx context.Context, run catalog.Run) (*session, error) {
	all.mu.Lock()
	s, found := all.byPass[passOf(run)]
	if !found {
		s = &session{pass: passOf(run), opened: make(chan struct{})}
		all.byPass[s.pass] = s
	}
	s.users++
	all.mu.Unlock()

	if !found {
		// The job may interrupt the opening, but what is open must outlive it.
		lasting, interrupt := context.WithCancel(context.WithoutCancel(ctx))
		release := context.AfterFunc(ctx, interrupt)
		s.engine, s.plan, s.err = all.open(lasting, run)
		if !release() && s.err != nil {
			s.err = context.Cause(ctx)
		}
		close(s.opened)
	}
	<-s.opened // whatever holds this job up or interrupts it does so to the one that is opening too
	if s.err != nil {
		return nil, errors.Join(s.err, all.leaveForGood(s))
	}
	return s, nil
}

// leave ends a job's use of a session that the run's next job may want.
func (all *sessions) leave(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.idle != nil && s.idle.Stop() {
		all.closing.Done()
	}
	s.users--
	all.closing.Add(1)
	s.idle = time.AfterFunc(linger, func() {
		defer all.closing.Done()
		all.closeUnused(s)
	})
}

// leaveForGood ends a job's use of a session that is finished with or may be
// broken. No later job joins it, and it closes as soon as it is unused.
func (all *sessions) leaveForGood(s *session) error {
	all.mu.Lock()
	s.users--
	all.forget(s)
	engine := all.takeUnused(s)
	all.mu.Unlock()
	if engine == nil {
		return nil
	}
	return engine.Close()
}

// end closes a run's session, if this process has one.
func (all *sessions) end(p pass) {
	all.mu.Lock()
	s := all.byPass[p]
	all.mu.Unlock()
	if s != nil {
		all.closeUnused(s)
	}
}

// wait waits for every session to close, once no job is running.
func (all *sessions) wait() { all.closing.Wait() }

func (all *sessions) closeUnused(s *session) {
	all.mu.Lock()
	engine := all.takeUnused(s)
	all.mu.Unlock()
	if engine == nil {
		return
	}
	if err := engine.Close(); err != nil {
		all.log.Warn("closing a run", "run", s.pass.Run, "error", err)
	}
}

// takeUnused hands over an unused session's engine, to only one caller.
func (all *sessions) takeUnused(s *session) (engine *engine.Run) {
	if s.users == 0 {
		all.forget(s)
		engine, s.engine = s.engine, nil
	}
	return engine
}

func (all *sessions) forget(s *session) {
	if all.byPass[s.pass] == s {
		delete(all.byPass, s.pass)
	}
}

// openRun connects to all that a run's plan names.
func (r *Runner) openRun(ctx context.Context, run catalog.Run) (*engine.Run, catalog.Plan, error) {
	plan, err := catalog.GetPlan(ctx, r.Catalog.Reader(), run.ID)
	if err != nil {
		return nil, plan, err
	}
	route, err := catalog.RouteOf(ctx, r.Catalog.Reader(), run.Share)
	if err != nil {
		return nil, plan, err
	}
	if err := r.Permit(plan.Definition); err != nil {
		return nil, plan, err
	}
	definition, err := route.Unseal(r.Key, plan.Definition)
	if err != nil {
		return nil, plan, err
	}
	engine, err := engine.Open(ctx, definition, engine.Options{
		State: r.State, LedgerDB: r.LedgerDB, RunID: run.ID, Now: run.StartedAt, Since: run.Work.Since, Spell: remedy.AsField,
		Permit: func(a connect.Address) error {
			other := plan.Definition
			other.Datastore.URL = a.String()
			return r.Permit(other)
		},
	})
	return engine, plan, err
}

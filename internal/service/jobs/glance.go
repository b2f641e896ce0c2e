package jobs

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/wait"
)

// After a poll that found nothing, the next ones are glances: they need no job, and
// those of one destination share a connection and a transaction. A glance that sees
// anything, fails or is slow starts a real run. It has only read, so a kill loses nothing.
const (
	// glanceFor is how long glances stand in for real polls, which also tidy up
	// after other programs' runs.
	glanceFor = time.Hour
	// glanceLimit is how long one glance may hold up those that follow it.
	glanceLimit = 3 * time.Second
	// After maxFailedGlances in a row the rest would be as slow to fail, and their runs will say why.
	maxFailedGlances = 2
	// glancesAtOnce are recorded together.
	glancesAtOnce = 50
)

// glances is what this process knows of them.
type glances struct {
	mu sync.Mutex
	// active has, by destination, when the glance that is under way began.
	active map[string]time.Time
	seen   map[string]glance // by transfer
	ended  sync.WaitGroup
}

// A glance is one poll of an idle transfer.
type glance struct {
	transfer catalog.Transfer
	route    catalog.Route
	at       time.Time
	since    time.Time
	// sight is nil if a real run is needed.
	sight *engine.Sight
}

func mayGlance(t catalog.Transfer, now time.Time) bool {
	return now.Sub(t.Memory.IdleAt) < glanceFor && t.Memory.Swept != "" && t.Schedule.Queue == "" &&
		!t.NextRunAt.IsZero() && !t.NextRunAt.After(now) && (t.ExpectedBy.IsZero() || t.ExpectedBy.After(now))
}

// startGlances takes on those due transfers that are idle, and returns the others.
func (r *Runner) startGlances(ctx context.Context, due []catalog.Transfer) (others []catalog.Transfer) {
	now := time.Now()
	idle := func(t catalog.Transfer) bool { return mayGlance(t, now) }
	if !slices.ContainsFunc(due, idle) {
		return due
	}
	routes, err := catalog.RoutesWakingBy(ctx, r.Catalog.Reader(), now)
	if err != nil {
		return due
	}
	groups := map[string][]glance{}
	for _, t := range due {
		route, known := routes[t.Share]
		if url := route.Share.Destination.URL; idle(t) && known && route.Define(t).CanGlance() {
			groups[url] = append(groups[url], glance{transfer: t, route: route})
		} else {
			others = append(others, t)
		}
	}
	all := &r.glances
	all.mu.Lock()
	defer all.mu.Unlock()
	for url, group := range groups {
		if began, active := all.active[url]; !active {
			all.active[url] = time.Now()
			all.ended.Go(func() { r.glanceAt(r.stopping, url, group) })
		} else if time.Since(began) > 2*glanceLimit { // a folder that hangs heeds no context
			for _, g := range group {
				others = append(others, g.transfer)
			}
		}
	}
	return others
}

// glanceAt polls transfers that have one destination. Any that it leaves are still due.
func (r *Runner) glanceAt(ctx context.Context, url string, group []glance) {
	all := &r.glances
	defer func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.active, url)
	}()
	var glancer engine.Glancer
	failures := 0
	for some := range slices.Chunk(group, glancesAtOnce) {
		for i := range some {
			all.mu.Lock()
			all.active[url] = time.Now()
			last := all.seen[some[i].transfer.ID]
			all.mu.Unlock()
			if failures == maxFailedGlances {
				break
			}
			if failures++; r.glance(ctx, &glancer, &some[i], last) == nil {
				failures = 0
			}
		}
		glancer.Close() // a real run may need the database
		if err := r.recordGlances(ctx, some); err != nil {
			if ctx.Err() == nil {
				r.Log.Error("recording polls", "error", err)
			}
			return
		}
	}
}

func (r *Runner) glance(ctx context.Context, glancer *engine.Glancer, g *glance, last glance) error {
	t, memory := g.transfer, g.transfer.Memory
	definition := g.route.Pinned(t)
	if now, err := fingerprint(definition); err != nil || now != memory.Swept {
		return err
	}
	if err := r.Permit(definition); err != nil {
		return err
	}
	definition, err := g.route.Unseal(r.Key, definition)
	if err != nil {
		return err
	}
	if !last.transfer.Memory.IdleAt.Equal(memory.IdleAt) {
		last.sight = nil // there has been a real run since, perhaps of another definition
	}
	ctx, stop := context.WithTimeout(ctx, glanceLimit)
	defer stop()
	g.at = catalog.Now()
	g.since = t.Schedule.Since(g.at, memory.LastPoll, memory.LastSweep)
	g.sight, err = glancer.Glance(wait.WithListener(ctx, func(wait.Obstacle) { stop() }), definition,
		engine.Options{State: r.State, LedgerDB: r.LedgerDB, Now: g.at, Since: g.since}, last.sight)
	return err
}

// recordGlances stores each as a run that found nothing, or starts a real one.
func (r *Runner) recordGlances(ctx context.Context, some []glance) error {
	var committed []func()
	err := r.Catalog.Write(ctx, func(tx *sql.Tx) error {
		for _, g := range some {
			c := &change{Runner: r, tx: tx}
			if err := c.apply(ctx, g.transfer.ID, func(c *change) error { return c.recordGlance(ctx, g) }); err != nil && !errors.Is(err, catalog.ErrNotFound) {
				return err
			}
			committed = append(committed, c.committed...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, f := range committed {
		f()
	}
	r.glances.mu.Lock()
	defer r.glances.mu.Unlock()
	for _, g := range some {
		r.glances.seen[g.transfer.ID] = g
	}
	return nil
}

func (c *change) recordGlance(ctx context.Context, g glance) error {
	t, before := &c.transfer, g.transfer
	idleAt := t.Memory.IdleAt
	// A run clears IdleAt when it starts, so there is none under way.
	if g.sight == nil || !idleAt.Equal(before.Memory.IdleAt) || t.Memory.Swept != before.Memory.Swept || !t.NextRunAt.Equal(before.NextRunAt) {
		return c.wake(ctx)
	}
	run := catalog.Run{
		Record: catalog.NewRecord(), Transfer: t.ID, Share: t.Share, Trigger: catalog.Schedule, StartedAt: g.at,
		Work: catalog.Work{Fingerprint: t.Memory.Swept, Recorded: true, Pass: engine.Pass{Since: g.since, Counted: g.sight.Summary}},
	}
	run.CreatedAt = g.at
	c.scheduleNext(catalog.Now())
	if err := errors.Join(c.count(ctx, &catalog.Run{Transfer: t.ID}, g.sight.Summary), c.end(ctx, &run, catalog.Succeeded)); err != nil {
		return err
	}
	t.Memory.IdleAt = idleAt // it counts from the last real poll
	return catalog.Runs.Put(ctx, c.tx, run)
}

// forgetOld drops what is known of transfers that have been busy, paused or deleted for long.
func (all *glances) forgetOld() {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.seen, func(_ string, g glance) bool { return time.Since(g.at) > glanceFor })
}

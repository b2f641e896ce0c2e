package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

const (
	// MaxKeys is how many files a run checks one by one. For more, a listing is
	// cheaper, and needs no memory.
	MaxKeys = 10_000
	// maxQueued stops a script in a loop from queueing runs without end.
	maxQueued = 100
)

// A Conflict is a request that the present state of things does not allow.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// An Order asks for a run.
type Order struct {
	Trigger catalog.Trigger
	Window  catalog.Window
	// Keys, if there are any, are the only files to check.
	Keys []string
}

// Queue adds a run, which starts when the transfer's earlier ones have ended.
func (r *Runner) Queue(ctx context.Context, transferID string, order Order) (run catalog.Run, err error) {
	err = r.changeTransfer(ctx, transferID, func(c *change) error {
		run, err = c.queue(ctx, order)
		return err
	})
	return run, err
}

func (c *change) queue(ctx context.Context, order Order) (catalog.Run, error) {
	unfinished, err := c.unfinished(ctx)
	switch {
	case err != nil:
		return catalog.Run{}, err
	case c.transfer.Paused:
		return catalog.Run{}, errPaused
	case refuseWindow(c.transfer.TransferEntity, order.Window) != nil:
		return catalog.Run{}, refuseWindow(c.transfer.TransferEntity, order.Window)
	case order.Trigger == catalog.Event:
		// However long an earlier run takes, one run after it takes all the events.
		for _, run := range unfinished {
			if run.Trigger == catalog.Event && run.Status == catalog.Queued {
				return run, c.addKeys(ctx, run.ID, order.Keys)
			}
		}
	case len(unfinished) >= maxQueued:
		return catalog.Run{}, Conflict(fmt.Sprintf("the transfer has %d runs queued already; wait for them, or cancel some", maxQueued))
	}
	run := catalog.Run{
		Record: catalog.NewRecord(), Transfer: c.transfer.ID, Share: c.transfer.Share,
		Trigger: order.Trigger, Window: order.Window, Status: catalog.Queued,
	}
	if err := catalog.Runs.Put(ctx, c.tx, run); err != nil {
		return run, err
	}
	if err := catalog.PutPlan(ctx, c.tx, run.ID, planFor(nil, order.Keys)); err != nil || len(unfinished) > 0 {
		return run, err
	}
	return run, c.start(ctx, &run)
}

// refuseWindow keeps a run over a window from replacing a table with only that much.
func refuseWindow(entities []engine.Entity, window catalog.Window) error {
	if window == (catalog.Window{}) || !(engine.Transfer{TransferEntity: entities}).Replaces() {
		return nil
	}
	return invalid.Fieldf("modifiedAfter", "with mode replace, a window would leave the table with only its files; start a run without one")
}

const errPaused = Conflict("the transfer is paused; resume it first")

func (c *change) addKeys(ctx context.Context, runID string, keys []string) error {
	plan, err := catalog.GetPlan(ctx, c.tx, runID)
	if err != nil || len(plan.Keys) == 0 { // it will list everything
		return err
	}
	return catalog.PutPlan(ctx, c.tx, runID, planFor(plan.Keys, keys))
}

func planFor(earlier [][]byte, keys []string) catalog.Plan {
	if len(earlier)+len(keys) > MaxKeys {
		return catalog.Plan{}
	}
	for _, key := range keys {
		earlier = append(earlier, []byte(key))
	}
	return catalog.Plan{Keys: earlier}
}

// unfinished returns the transfer's queued and running runs, newest first.
func (c *change) unfinished(ctx context.Context) ([]catalog.Run, error) {
	return catalog.Runs.All(ctx, c.tx, catalog.UnfinishedOf(c.transfer.ID))
}

// startNext starts the oldest queued run, if it is its turn.
func (c *change) startNext(ctx context.Context) error {
	runs, err := c.unfinished(ctx)
	running := func(run catalog.Run) bool { return run.Status != catalog.Queued }
	if err != nil || len(runs) == 0 || c.transfer.Paused || slices.ContainsFunc(runs, running) {
		return err
	}
	return c.start(ctx, &runs[len(runs)-1])
}

// start fixes what a run is to do, and enqueues its discovery.
func (c *change) start(ctx context.Context, run *catalog.Run) error {
	route, err := catalog.RouteOf(ctx, c.tx, run.Share)
	if err != nil {
		return err
	}
	plan, err := catalog.GetPlan(ctx, c.tx, run.ID)
	if err != nil {
		return err
	}
	run.Status, run.StartedAt = catalog.Discovering, catalog.Now()
	c.transfer.Memory.IdleAt, c.edited = time.Time{}, true
	plan.Definition = route.Define(c.transfer)
	// The transfer may have been edited while the run was queued.
	if err := refuseWindow(plan.Definition.TransferEntity, run.Window); err != nil {
		fail(run, err)
		return c.save(ctx, run)
	}
	if plan.Definition.NeedsListing() {
		plan.Keys = nil
	}
	memory := &c.transfer.Memory
	if c.transfer.Schedule.Repeats() {
		if memory.PinnedAt.IsZero() {
			memory.PinnedAt, c.edited = run.StartedAt, true
		}
		plan.Definition = route.Pinned(c.transfer)
	}
	if run.Window != (catalog.Window{}) || len(plan.Keys) > 0 {
		plan.Definition = narrow(plan.Definition, run.Window)
	} else if run.Work.Fingerprint, err = fingerprint(plan.Definition); err != nil {
		return err
	}
	// A queue's scheduled runs are all sweeps, and so is the first after an edit.
	if run.Trigger == catalog.Schedule && c.transfer.Schedule.Queue == "" && memory.Swept == run.Work.Fingerprint {
		run.Work.Since = c.transfer.Schedule.Since(run.StartedAt, memory.LastPoll, memory.LastSweep)
	}
	if err := catalog.PutPlan(ctx, c.tx, run.ID, plan); err != nil {
		return err
	}
	if err := c.enqueue(ctx, queueSteps, discoverJob{passOf(*run)}); err != nil {
		return err
	}
	return c.save(ctx, run)
}

// narrow returns the definition of a run that covers only some files: those in
// a window or, with the zero window, some that are named. It deletes nothing.
func narrow(t engine.Transfer, window catalog.Window) engine.Transfer {
	t.TransferEntity = slices.Clone(t.TransferEntity)
	for i := range t.TransferEntity {
		e := &t.TransferEntity[i]
		e.Mirror, e.Force, e.FailIfEmpty = false, false, false
		if window != (catalog.Window{}) {
			e.ModifiedAfter, e.ModifiedBefore = window.ModifiedAfter, window.ModifiedBefore
		}
	}
	return t
}

func fingerprint(t engine.Transfer) (string, error) {
	t.Schedule = engine.Schedule{}
	doc, err := json.Marshal(t)
	return fmt.Sprintf("%x", sha256.Sum256(doc)), err
}

// Cancel stops a run. Its status changes once its jobs have stopped, and the
// files that it has delivered stay delivered.
func (r *Runner) Cancel(ctx context.Context, run catalog.Run) (catalog.Run, error) {
	err := r.changeTransfer(ctx, run.Transfer, func(c *change) (err error) {
		switch run, err = catalog.Runs.Get(ctx, c.tx, run.ID); {
		case err != nil || run.Status == catalog.Canceled:
			return err
		case run.Finished():
			return Conflict(fmt.Sprintf("the run has %s already", run.Status))
		case run.Status == catalog.Queued:
			err = c.end(ctx, &run, catalog.Canceled)
		case run.Stopping == "":
			run.Stopping = catalog.Canceled
			run.SetError(nil)
		}
		return errors.Join(err, c.save(ctx, &run))
	})
	return run, err
}

// An endJob ends a run that was canceled or has failed, once no job is busy with it.
type endJob struct{ pass }

func (endJob) Kind() string { return "end" }

func (r *Runner) endStoppedRun(ctx context.Context, job *river.Job[endJob]) error {
	r.sessions.end(job.Args.pass)
	return unlessStale(r.changeRun(ctx, job.Args.pass, func(c *change, run *catalog.Run) error {
		return c.end(ctx, run, run.Stopping)
	}))
}

// end gives a run its last status, and tells its transfer what came of it.
func (c *change) end(ctx context.Context, run *catalog.Run, status catalog.Status) error {
	if err := errors.Join(c.countReplaced(ctx, run), c.foldRepeat(ctx, run, status)); err != nil {
		return err
	}
	run.Status, run.Stopping, run.Waiting, run.FinishedAt = status, "", nil, catalog.Now()
	run.Work = catalog.Work{
		Fingerprint: run.Work.Fingerprint, Recorded: run.Work.Recorded, Pass: engine.Pass{Since: run.Work.Since, Counted: run.Work.Counted},
	}
	recount(run)
	c.edited = true
	c.notePoll(*run)
	c.committed = append(c.committed, func() { c.reportEnd(*run, c.transfer.Name) })
	if err := c.alertIfDelivered(ctx, *run); err != nil {
		return err
	}
	return c.alertIfFailed(ctx, *run)
}

func (r *Runner) reportEnd(run catalog.Run, name string) {
	r.metrics.ended(run)
	log := r.Log.Info
	fields := []any{"run", run.ID, "transfer", run.Transfer, "name", name, "trigger", run.Trigger}
	if run.Status == catalog.Succeeded || !run.Summary.Quiet() { // one that broke off at once has not found "nothing new"
		fields = append(fields, "summary", run.Summary.Line(false))
	}
	if run.Status == catalog.Failed {
		log, fields = r.Log.Error, append(fields, "error", run.Error)
	} else if run.Trigger.Unattended() && run.Summary.Quiet() {
		log = r.Log.Debug
	}
	log("run "+string(run.Status), append(fields, "took", run.FinishedAt.Sub(run.CreatedAt).Round(time.Millisecond).String())...)
}

func unlessStale(err error) error {
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/store"
)

// A deliverJob delivers one batch of a run's manifest.
type deliverJob struct {
	pass
	Batch int `json:"batch"`
}

func (deliverJob) Kind() string   { return "deliver" }
func (j deliverJob) name() string { return fmt.Sprint("batch ", j.Batch) }

func (j deliverJob) needed(ctx context.Context, c *change, _ *catalog.Run) error {
	pending, err := catalog.IsPending(ctx, c.tx, j.Run, j.Batch)
	if err == nil && !pending {
		return errStale
	}
	return err
}

func (j deliverJob) do(ctx context.Context, s *step) error {
	batch, err := catalog.PendingBatch(ctx, s.Catalog.Reader(), j.Run, j.Batch)
	if err != nil {
		return err
	}
	s.batch = batch
	if s.wasBlocked && len(batch.Objects) > 1 { // one file finds out whether the rest are worth reading
		first := batch
		first.Objects, batch.Objects = batch.Objects[:1], batch.Objects[1:]
		if err := s.engine.Deliver(ctx, slices.Values([]engine.Batch{first})); err != nil {
			return err
		}
	}
	return s.engine.Deliver(ctx, slices.Values([]engine.Batch{batch}))
}

// addRest makes a batch of the files that a blocked job did not come to, so that
// the others are not read again.
func (s *step) addRest(ctx context.Context, c *change, run *catalog.Run) error {
	done := map[string]bool{}
	for _, report := range s.reports {
		done[report.Key] = true
	}
	rest := s.batch
	rest.Objects = slices.DeleteFunc(slices.Clone(rest.Objects), func(o store.Object) bool { return done[o.Key] })
	if len(rest.Objects) == 0 {
		return nil
	}
	run.Work.Batches++
	return catalog.AddBatch(ctx, c.tx, run.ID, run.Work.Batches-1, rest)
}

func (j deliverJob) conclude(ctx context.Context, c *change, run *catalog.Run, s *step) error {
	if s.blocked {
		if err := s.addRest(ctx, c, run); err != nil {
			return err
		}
	}
	run.Work.Done++
	return catalog.CompleteBatch(ctx, c.tx, j.Run, j.Batch, s.outcomes)
}

// A finishJob does what is safe only once every batch is done, and ends the run.
type finishJob struct{ pass }

func (finishJob) Kind() string { return "finish" }
func (finishJob) name() string { return "the last step" }

// needed is always true, since a finishJob ends its pass.
func (finishJob) needed(context.Context, *change, *catalog.Run) error { return nil }

func (finishJob) do(ctx context.Context, s *step) (err error) {
	// A destination asks only once for another pass, and an earlier attempt may
	// have been the one to hear it. So whichever follows that makes one anyway.
	if s.cutShort {
		s.again = true
		return nil
	}
	// A mirror or an archive reports on any number of files.
	var unstored error
	s.onFile = func(report engine.Report) {
		if s.reports = append(s.reports, report); len(s.reports) == batchFiles {
			outcomes, err := catalog.PackOutcomes(s.reports)
			if s.reports = nil; err == nil {
				err = s.update(ctx, func(c *change, run *catalog.Run) error { return c.addOutcomes(ctx, run, outcomes) })
			}
			unstored = cmp.Or(unstored, err)
		}
	}
	s.again, err = s.engine.Finish(ctx, s.run.Work.Counted)
	s.finished = err == nil && !s.again
	s.again = s.again || (s.resumed || s.wasBlocked) && err == nil
	return cmp.Or(err, unstored)
}

func (finishJob) conclude(ctx context.Context, c *change, run *catalog.Run, s *step) error {
	if len(s.reports) > 0 {
		if err := c.addOutcomes(ctx, run, s.outcomes); err != nil {
			return err
		}
	}
	w := &run.Work
	w.Finished = s.finished
	switch {
	case run.Stopping != "":
		return nil
	case s.again:
		if err := w.Next(); err != nil {
			fail(run, err)
			return nil
		}
		w.Discovered, w.Finishing = false, false
		run.Status = catalog.Discovering
		return c.enqueue(ctx, queueSteps, discoverJob{passOf(*run)})
	}
	w.Recorded = w.Counted.Unlisted == 0
	err := w.Counted.Err(s.plan.Definition)
	if run.SetError(err); err != nil {
		if len(w.Counted.Failures) > 0 {
			first := w.Counted.Failures[0].String()
			run.Error += ": " + first
			run.Remedies = slices.DeleteFunc(slices.Clone(w.Counted.Remedies), func(r remedy.Remedy) bool {
				return !strings.Contains(first, remedy.AsField(r))
			})
		}
		return c.end(ctx, run, catalog.Failed)
	}
	return c.end(ctx, run, catalog.Succeeded)
}

// addOutcomes adds a batch that is done already.
func (c *change) addOutcomes(ctx context.Context, run *catalog.Run, outcomes catalog.Outcomes) error {
	w := &run.Work
	w.Batches, w.Enqueued, w.Done = w.Batches+1, w.Enqueued+1, w.Done+1
	return catalog.CompleteBatch(ctx, c.tx, run.ID, w.Batches-1, outcomes)
}

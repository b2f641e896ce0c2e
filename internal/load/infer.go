package load

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/load/schema"
)

// inferTypes returns the schema that takes all of these files that can be taken,
// and leaves each of those converted to it.
func (t *txn) inferTypes(to *target, jobs []*job) (schema.Schema, error) {
	base, err := t.viewOf(to)
	if err != nil {
		return schema.Schema{}, err
	}
	for range schema.MaxReadings {
		next := &view{rules: base.rules, revision: to.Revision}
		refusals := t.admit(&base.schema, &next.schema, jobs, to.Revision)
		var stale []*job
		for i, j := range jobs {
			fits := j.against != nil
			if fits && j.err != nil {
				fits = !j.unfit || j.against.schema.ReadsLike(next.schema)
			} else if fits && refusals[i] == nil && t.counts(j) {
				j.positions, fits = j.converter.Positions(next.schema)
			}
			if !fits {
				stale = append(stale, j)
			}
		}
		if len(stale) == 0 {
			for i, j := range jobs {
				t.judge(to, j, refusals[i])
			}
			return next.schema, nil
		}
		t.inParallel(stale, func(j *job) { j.read(t.ctx, j.Source, func() *view { return next }, func(int) bool { return true }) })
		if t.ctx.Err() != nil {
			return schema.Schema{}, context.Cause(t.ctx)
		}
	}
	return schema.Schema{}, schema.ErrTypesKeepChanging
}

// counts reports whether a file has a bearing on the columns. A header alone says
// nothing of types, so it cannot add a column that must be final at once, as one
// that partitions the table must.
func (l *Loader) counts(j *job) bool {
	return !j.surveyed || !j.empty || !l.traits.FinalTypesOnly && len(l.Options.PartitionBy) == 0
}

// admit sets next to base with the files that it takes, and returns what keeps
// each of the others out. Ambiguous files leave their hints in base.
func (t *txn) admit(base, next *schema.Schema, jobs []*job, revision int64) []error {
	refusals := make([]error, len(jobs))
	for _, j := range jobs {
		if ambiguous(j.err) {
			*base = base.Hint(j.converter)
		}
	}
	*next = *base
	try := func(i int) {
		var admitted schema.Schema
		if admitted, refusals[i] = next.Admit(jobs[i].converter, revision); t.counts(jobs[i]) {
			*next = admitted
		}
	}
	for i, j := range jobs {
		if refusals[i] = j.err; j.err == nil && j.against != nil {
			try(i)
		}
	}
	for i, j := range jobs { // a later file may have settled an earlier one
		if j.err == nil && undecidable(refusals[i]) {
			try(i)
		}
	}
	return refusals
}

func (t *txn) judge(to *target, j *job, refusal error) {
	switch {
	case undecidable(refusal) && !to.join(t.RunID).Retried:
		to.join(t.RunID).NeedsAnotherPass = true
		j.result = dest.Result{Outcome: deferred}
	case refusal != nil:
		j.fail(refusal)
	}
}

// mustSurvey reports whether files have to wait for the next schema to be final.
func (t *txn) mustSurvey(to *target, next schema.Schema, taken []*job) bool {
	return t.traits.FinalTypesOnly && (to.Survey != nil || len(taken) > 0 && (next.IsOpen() || len(schema.Changes(to.Schema, next)) > 0))
}

// survey notes what files need of the columns, and leaves them to the next pass,
// which also reports those that failed.
func (t *txn) survey(to *target, next schema.Schema, jobs []*job) {
	to.Survey, to.join(t.RunID).Surveyed = &next, true
	for _, j := range jobs {
		if j.result.Outcome == "" || j.result.Outcome == dest.Failed && !dest.MovedOn(j.result.Err) {
			j.result = dest.Result{Outcome: deferred}
		}
	}
}

// inParallel calls work, which reads the file, for each job.
func (t *txn) inParallel(jobs []*job, work func(*job)) {
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for _, j := range jobs {
		group.Go(func() error {
			defer t.beginReread(j)()
			work(j)
			return nil
		})
	}
	_ = group.Wait() // work keeps its errors in the jobs
}

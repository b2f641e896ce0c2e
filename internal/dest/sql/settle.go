package sql

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/load/schema"
)

// settle returns the schema that takes all of these files that can be taken, and
// leaves each of those converted to it.
func (t *txn) settle(to *target, loads []*load) (schema.Schema, error) {
	base, err := t.sink.viewOf(to)
	if err != nil {
		return schema.Schema{}, err
	}
	for range schema.MostReadings {
		next := &view{rules: base.rules, revision: to.Revision}
		refusals := admit(&base.schema, &next.schema, loads, to.Revision)
		var stale []*load
		for i, l := range loads {
			fits := l.against != nil
			if fits && l.err != nil {
				fits = !l.unfit || l.against.schema.ReadsLike(next.schema)
			} else if fits && refusals[i] == nil {
				l.positions, fits = l.converter.Positions(next.schema)
			}
			if !fits {
				stale = append(stale, l)
			}
		}
		if len(stale) == 0 {
			for i, l := range loads {
				t.judge(to, l, refusals[i])
			}
			return next.schema, nil
		}
		inParallel(stale, func(l *load) { l.read(t.ctx, l.Source, func() *view { return next }, func(int) bool { return true }) })
		if t.ctx.Err() != nil {
			return schema.Schema{}, context.Cause(t.ctx)
		}
	}
	return schema.Schema{}, schema.ErrUnsettled
}

// admit sets next to base with the files that it takes, and returns what keeps
// each of the others out. Ambiguous files leave their hints in base.
func admit(base, next *schema.Schema, loads []*load, revision int64) []error {
	refusals := make([]error, len(loads))
	for _, l := range loads {
		if ambiguous(l.err) {
			*base = base.Hint(l.converter)
		}
	}
	*next = *base
	for i, l := range loads {
		if refusals[i] = l.err; l.err == nil && l.against != nil {
			*next, refusals[i] = next.Admit(l.converter, revision)
		}
	}
	for i, l := range loads { // a later file may have settled an earlier one
		if l.err == nil && ambiguous(refusals[i]) {
			*next, refusals[i] = next.Admit(l.converter, revision)
		}
	}
	return refusals
}

func (t *txn) judge(to *target, l *load, refusal error) {
	switch {
	case ambiguous(refusal) && !to.join(t.sink.runID).Retried:
		to.join(t.sink.runID).Owed = true
		l.result = dest.Result{Outcome: deferred}
	case refusal != nil:
		l.fail(refusal)
	}
}

func inParallel(loads []*load, work func(*load)) {
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for _, l := range loads {
		group.Go(func() error { work(l); return nil })
	}
	_ = group.Wait() // work keeps its errors in the loads
}

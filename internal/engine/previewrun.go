package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

// ledgerTimes is how many of its budget's Times a preview may take in all, before it does without the ledger.
const ledgerTimes = 5

// PreviewTransfer is a dry run that lists no more of each entity than a budget allows. If the
// transfer has a mistake, or its destination is slow, locked or away, the previews are those
// of [OpenDraft], and say so.
func PreviewTransfer(ctx context.Context, t Transfer, opts Options, budget Budget) ([]Preview, error) {
	opts.DryRun, opts.maxRequests = true, budget.requests()
	if t.Destination.URL == "" {
		return previewWith(ctx, OpenDraft, t, opts, budget)
	}
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timer := time.AfterFunc(ledgerTimes*budget.time(), func() { stop(errors.New("there was no answer in time")) })
	defer timer.Stop()
	previews, failure := previewWith(wait.WithListener(limited, func(o wait.Obstacle) {
		if time.Since(o.Since) > budget.time() {
			stop(errors.New("sluice is waiting for " + o.What))
		}
	}), Open, t, opts, budget)
	if failure == nil || ctx.Err() != nil {
		return previews, failure
	}
	previews, err := previewWith(ctx, OpenDraft, t, opts, budget)
	for i := range previews {
		previews[i].NoLedger = opts.spell(remedy.Of(cmp.Or(context.Cause(limited), failure)))
	}
	return previews, err
}

// A previewRun lists a run's entities all at once.
type previewRun struct {
	*Run
	budget   Budget
	entities []*entityPreview
	// deciding is held while one batch goes through the run, and guards its reports.
	deciding sync.Mutex
	reports  map[string]Report // by key
}

type entityPreview struct {
	*boundedListing
	// left samples the selected files that would not be delivered, and reasons says why, by key.
	left    *sampler
	reasons map[string]string
}

type opener func(context.Context, Transfer, Options) (*Run, error)

func previewWith(ctx context.Context, open opener, t Transfer, opts Options, budget Budget) (_ []Preview, err error) {
	r := &previewRun{budget: budget, reports: map[string]Report{}}
	opts.OnFile = func(report Report) { r.reports[report.Key] = report }
	if r.Run, err = open(ctx, t, opts); err != nil {
		return nil, err
	}
	defer r.Close()
	r.compared.Store(true) // to tell whether the source has moved, a run reads whole files

	for _, p := range r.parts {
		r.entities = append(r.entities, &entityPreview{r.source.newListing(p.whole, budget), &sampler{limit: budget.samples()}, map[string]string{}})
	}
	if first := slices.IndexFunc(r.parts, func(p *part) bool { return p.Latest }); first >= 0 {
		bounded, cancel := context.WithTimeout(ctx, budget.time())
		defer cancel()
		if r.latest, err = r.findLatest(bounded, &r.entities[first].stats); err != nil && bounded.Err() == nil && !errors.Is(err, discover.ErrBudget) {
			return nil, err
		}
	}
	var group errgroup.Group
	for i := range r.parts {
		group.Go(func() error { return r.list(ctx, i) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := r.countMarkers(ctx); err != nil {
		return nil, err
	}
	previews := make([]Preview, len(r.parts))
	for i, p := range r.parts {
		if previews[i], err = r.describe(ctx, p, r.entities[i]); err != nil {
			return nil, err
		}
	}
	return previews, nil
}

// takes is selects, with the markers that are copied.
func (p *part) takes(o store.Object) bool {
	return p.selects(o) || p.comesLast(o.Key) && p.whole.Select(o.Key, o.ModTime)
}

func (r *previewRun) list(ctx context.Context, entity int) error {
	p, e := r.parts[entity], r.entities[entity]
	e.missed = func(o store.Object) bool {
		return !slices.ContainsFunc(r.parts, func(other *part) bool {
			// A file that was passed over by its name has no time.
			return other.takes(o) || o.ModTime.IsZero() && other.whole.Match(o.Key)
		})
	}
	if p.Latest && r.latest == nil {
		e.Partial, e.Advice = true, append(e.Advice, "There are too many files to find the latest in a preview. A run will find them.")
		return nil
	}
	for objects := range e.batches(ctx, func(ctx context.Context, opts discover.Options) iter.Seq2[store.Object, error] {
		opts.Unsorted = p.template == nil // of two kinds of file that would name one table, the first gets it
		return r.files(ctx, p, p.whole, opts)
	}) {
		if err := r.decideBatch(ctx, entity, objects); err != nil {
			return err
		}
	}
	if p.Latest {
		r.findOlder(ctx, p, e)
	}
	return nil
}

// decideBatch takes some listed files through the dry run, and counts them.
func (r *previewRun) decideBatch(ctx context.Context, entity int, objects []store.Object) error {
	r.deciding.Lock()
	defer r.deciding.Unlock()
	clear(r.reports)
	batch, err := r.due(ctx, entity, slices.Clone(objects))
	if err == nil {
		err = r.Deliver(ctx, slices.Values([]Batch{batch}))
	}
	p, e := r.parts[entity], r.entities[entity]
	e.Waiting += r.TakeSummary().Waiting
	for _, o := range objects {
		switch report, reported := r.reports[o.Key]; {
		case reported:
			e.count(o, report)
		case p.isMarker(o.Key) && !p.comesLast(o.Key):
			e.misses.offer(o)
		case !r.dryMarkers.holds(o.Key) && !r.takenByEarlier(ctx, entity, o):
			e.count(o, Report{})
		}
	}
	return err
}

// countMarkers counts those that the dry run has kept for its end.
func (r *previewRun) countMarkers(ctx context.Context) error {
	clear(r.reports)
	err := r.releaseDryMarkers(ctx)
	for key, held := range r.dryMarkers.held {
		e := r.entities[held.entity]
		if e.count(held.Object, r.reports[key]); r.reports[key].Outcome == "" {
			e.Waiting, e.reasons[key] = e.Waiting+1, "it waits until the rest of its folder is copied"
		}
	}
	return err
}

// count adds a selected file. Its report is zero if the dry run has made none.
func (e *entityPreview) count(o store.Object, report Report) {
	e.Selected, e.Bytes = e.Selected+1, e.Bytes+o.Size
	switch {
	case report.Outcome == dest.Delivered:
		e.Pending, e.PendingBytes = e.Pending+1, e.PendingBytes+o.Size
		e.matches.offer(o)
	case !e.left.offer(o):
	case report.Outcome == Marked:
		e.reasons[o.Key] = "it will be marked as delivered, and not sent"
	case report.Error != "":
		e.reasons[o.Key] = "it will fail: " + report.Error
	}
}

// describe returns an entity's preview, with the reason for each file that it shows.
func (r *previewRun) describe(ctx context.Context, p *part, e *entityPreview) (Preview, error) {
	preview, err := e.end(ctx)
	if err != nil {
		return preview, err
	}
	for i, miss := range preview.Misses {
		if p.whole.Select(miss.key, miss.Modified) && p.isMarker(miss.key) && !p.comesLast(miss.key) {
			preview.Misses[i].Reason = "left out as it is a marker"
		} else if p.whole.Select(miss.key, miss.Modified) && p.Latest {
			preview.Misses[i].Reason = "left out as there is a newer file"
		}
	}
	e.left.kept = e.left.kept[:min(len(e.left.kept), r.budget.samples()-len(preview.Matches))]
	decided, err := r.whyLeft(ctx, p, e.left.kept)
	for _, sample := range r.source.samples(p.whole, e.left) {
		sample.NotPending = cmp.Or(e.reasons[sample.key], decided[sample.key])
		preview.Matches = append(preview.Matches, sample)
	}
	return preview, err
}

func (r *previewRun) takenByEarlier(ctx context.Context, entity int, o store.Object) bool {
	if entity == 0 {
		return false
	}
	t, err := r.targetFor(ctx, r.parts[entity], o.Key)
	return err == nil && slices.ContainsFunc(r.parts[:entity], func(earlier *part) bool { return r.brings(earlier, t, o) })
}

// findOlder adds a few of the files that latest leaves out to the misses, since a run does not list them.
func (r *previewRun) findOlder(ctx context.Context, p *part, e *entityPreview) {
	few := r.budget
	few.Requests = min(few.requests(), 4)
	for objects := range r.source.newListing(p.whole, few).batches(ctx, r.source.plainListing(p.whole)) {
		for _, o := range objects {
			if !slices.ContainsFunc(r.parts, func(q *part) bool { return q.takes(o) && (!q.Latest || r.isLatest(q, o)) }) {
				e.misses.offer(o)
			}
		}
		break // one batch has enough to show
	}
}

// whyLeft says, by key, why the dry run has not delivered some selected files.
func (r *previewRun) whyLeft(ctx context.Context, p *part, objects []store.Object) (map[string]string, error) {
	reasons := map[string]string{}
	shares, err := r.route(ctx, p, objects, nil)
	if err != nil {
		return nil, err
	}
	for _, s := range shares {
		decisions, err := r.decide(ctx, s.target, s.objects)
		if err != nil {
			return nil, err
		}
		for i, o := range s.objects {
			switch {
			case decisions[i].Action == ledger.Leave || decisions[i].Action == ledger.Skip:
				reasons[o.Key] = decisions[i].Reason
			case len(r.withoutLinks(p, s.target, []store.Object{o})) == 0:
				reasons[o.Key] = "it is a link to a file that is loaded under its real name"
			case p.Marker != "":
				reasons[o.Key] = "it waits until its folder holds " + p.Marker
			default:
				reasons[o.Key] = "it is left for a later run"
			}
		}
	}
	return reasons, nil
}

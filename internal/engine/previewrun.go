package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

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
	timer := time.AfterFunc(ledgerTimes*budget.time(), func() { stop(errors.New("the destination did not answer in time")) })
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
	budget Budget
	// deciding is held while one batch goes through the run, and guards its reports.
	deciding sync.Mutex
	reports  map[string]Report // by key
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

	previews, errs := make([]Preview, len(r.parts)), make([]error, len(r.parts))
	listings := make([]*boundedListing, len(r.parts))
	for i, p := range r.parts {
		listings[i] = r.source.newListing(p.whole, budget)
	}
	if first := slices.IndexFunc(r.parts, func(p *part) bool { return p.Latest }); first >= 0 {
		bounded, cancel := context.WithTimeout(ctx, budget.time())
		defer cancel()
		if r.latest, err = r.findLatest(bounded, &listings[first].stats); err != nil && bounded.Err() == nil && !errors.Is(err, discover.ErrBudget) {
			return nil, err
		}
	}
	var group sync.WaitGroup
	for i, l := range listings {
		group.Go(func() { previews[i], errs[i] = r.previewPart(ctx, i, l) })
	}
	group.Wait()
	return previews, cmp.Or(errs...)
}

func (r *previewRun) previewPart(ctx context.Context, entity int, l *boundedListing) (Preview, error) {
	p := r.parts[entity]
	l.missed = func(o store.Object) bool {
		return !slices.ContainsFunc(r.parts, func(other *part) bool {
			// A file that was passed over by its name has no time.
			return other.selects(o) || o.ModTime.IsZero() && other.whole.Match(o.Key)
		})
	}
	if p.Latest && r.latest == nil {
		l.Partial, l.Advice = true, append(l.Advice, "There are too many files to find the latest in a preview. A run will find them.")
		return l.end(ctx)
	}
	left := &sampler{limit: r.budget.samples()}
	failures := map[string]string{}
	for objects := range l.batches(ctx, func(ctx context.Context, opts discover.Options) iter.Seq2[store.Object, error] {
		opts.Unsorted = p.template == nil // of two kinds of file that would name one table, the first gets it
		return r.files(ctx, p, p.whole, opts)
	}) {
		if err := r.decideBatch(ctx, entity, objects, l, func(o store.Object, why string) {
			if left.offer(o) && why != "" {
				failures[o.Key] = why
			}
		}); err != nil {
			return Preview{}, err
		}
	}
	if p.Latest {
		r.findOlder(ctx, p, l)
	}
	preview, err := l.end(ctx)
	if err != nil {
		return preview, err
	}
	for i, miss := range preview.Misses {
		if p.isMarker(miss.key) && p.whole.Select(miss.key, miss.Modified) {
			preview.Misses[i].Reason = "left out as it is a marker"
		} else if p.Latest && p.whole.Select(miss.key, miss.Modified) {
			preview.Misses[i].Reason = "left out as there is a newer file"
		}
	}
	left.kept = left.kept[:min(len(left.kept), r.budget.samples()-len(preview.Matches))]
	reasons, err := r.whyLeft(ctx, p, left.kept)
	for _, sample := range r.source.samples(p.whole, left) {
		sample.NotPending = cmp.Or(failures[sample.key], reasons[sample.key])
		preview.Matches = append(preview.Matches, sample)
	}
	return preview, err
}

// decideBatch takes some listed files through the dry run, and counts them. It hands those that the
// run would not deliver to leave, with any error.
func (r *previewRun) decideBatch(ctx context.Context, entity int, objects []store.Object, l *boundedListing, leave func(store.Object, string)) error {
	r.deciding.Lock()
	defer r.deciding.Unlock()
	clear(r.reports)
	batch, err := r.due(ctx, entity, slices.Clone(objects))
	if err == nil {
		err = r.Deliver(ctx, slices.Values([]Batch{batch}))
	}
	l.Waiting += r.TakeSummary().Waiting
	p := r.parts[entity]
	for _, o := range objects {
		report, reported := r.reports[o.Key]
		switch {
		case report.Outcome == dest.Delivered:
			l.Pending, l.PendingBytes = l.Pending+1, l.PendingBytes+o.Size
			l.matches.offer(o)
		case report.Outcome == Marked:
			leave(o, "it will be marked as delivered, and not sent")
		case report.Error != "":
			leave(o, "it will fail: "+report.Error)
		case !reported && p.isMarker(o.Key) && !p.comesLast(o.Key):
			l.misses.offer(o)
			continue
		case !reported && r.isEarlierEntitys(ctx, entity, o):
			continue
		default:
			leave(o, "")
		}
		l.Selected, l.Bytes = l.Selected+1, l.Bytes+o.Size
	}
	return err
}

func (r *previewRun) isEarlierEntitys(ctx context.Context, entity int, o store.Object) bool {
	if entity == 0 {
		return false
	}
	t, err := r.targetFor(ctx, r.parts[entity], o.Key)
	return err == nil && slices.ContainsFunc(r.parts[:entity], func(earlier *part) bool { return r.brings(earlier, t, o) })
}

// findOlder adds a few of the files that latest leaves out to the misses, since a run does not list them.
func (r *previewRun) findOlder(ctx context.Context, p *part, l *boundedListing) {
	few := r.budget
	few.Requests = min(few.requests(), 4)
	for objects := range r.source.newListing(p.whole, few).batches(ctx, r.source.plainListing(p.whole)) {
		for _, o := range objects {
			if !slices.ContainsFunc(r.parts, func(q *part) bool { return (q.selects(o) || q == p) && (!q.Latest || r.isLatest(q, o)) }) {
				l.misses.offer(o)
			}
		}
		break
	}
}

// whyLeft says, by key, why the dry run has not delivered some selected files.
func (r *previewRun) whyLeft(ctx context.Context, p *part, objects []store.Object) (map[string]string, error) {
	r.deciding.Lock()
	defer r.deciding.Unlock()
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
			case len(r.withoutSecondNames(p, s.target, []store.Object{o})) == 0:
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

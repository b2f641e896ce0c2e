package load

import (
	"context"
	"errors"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// A verdict is what one transaction makes of a file.
type verdict struct {
	// earlier is the file's entry as it was, and fate says what becomes of its rows.
	earlier ledger.Entry
	fate    ledger.Disposition
	// entry is its next, if it is loaded.
	entry ledger.Entry
	// rank and original are for that entry.
	rank     int64
	original bool
	// keepsKeys says that its first rows have just the keys that its earlier version had.
	keepsKeys bool
	// positions has the index in the schema of each of the file's columns.
	positions []int
	// result has no Outcome while the file is still to be loaded.
	result dest.Result
}

// deferred is the outcome of a file that waits for the run's next pass, since
// another file may yet decide how it is to be read. It is not reported.
const deferred dest.Outcome = "deferred"

func (j *job) fail(err error) { j.result = dest.Result{Outcome: dest.Failed, Err: err} }

// undecided returns the files that are still to be loaded.
func undecided(jobs []*job) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.result.Outcome != "" })
}

// errAgain rolls back a transaction whose large file or later group turned out
// otherwise than it began. Enough has been learnt for the next to end differently.
var errAgain = errors.New("the file must be loaded again")

// commit loads files in one transaction, or in several where the table refuses
// one of them.
func (d *delivery) commit(ctx context.Context, jobs []*job) error {
	var done *txn
	var loaded *view
	var pending *commit
	var err error
	for range schema.MaxReadings {
		pending, err = d.update(ctx, func(t *txn) (err error) {
			if done = t; jobs[0].large {
				defer d.beginRead()()
			}
			if loaded, err = t.load(jobs, nil); jobs[0].rest != nil {
				jobs[0].discard() // a stream serves one attempt, and even the commit may need another
			}
			return err
		})
		if !errors.Is(err, errAgain) {
			break
		}
	}
	switch refusal, refused := errors.AsType[*Refusal](err); {
	case err == nil:
	case ctx.Err() != nil || !refused || len(jobs) == 1 && jobs[0].err != nil:
		return err
	case len(jobs) > 1:
		if err := d.commit(ctx, jobs[:len(jobs)/2]); err != nil {
			return err
		}
		return d.commit(ctx, jobs[len(jobs)/2:])
	default:
		jobs[0].refuse(refusal.Err)
		return d.commit(ctx, jobs)
	}
	return d.committed(ctx, stagedGroup{pending, slices.Clone(jobs), done.notes}, loaded)
}

// committed follows a transaction that succeeded, and left the columns as loaded has them.
func (d *delivery) committed(ctx context.Context, group stagedGroup, loaded *view) error {
	d.latest.Store(loaded)
	for _, j := range group.jobs {
		d.free(j)
	}
	d.staged = append(d.staged, group)
	if table, buffered := d.table.(Buffered); buffered && !table.Full() {
		return nil
	}
	return d.report(ctx)
}

// free lets go of all but a written file's result, which makes room to read others.
func (d *delivery) free(j *job) {
	j.discard()
	j.converter, j.earlier, j.entry = nil, ledger.Entry{}, ledger.Entry{}
	d.memory.resize(&j.reserved, 0)
}

// A stagedGroup is the files of a transaction that may not be durable yet.
type stagedGroup struct {
	commit *commit
	jobs   []*job
	notes  []remedy.Message
}

// report makes the staged groups durable, and tells of their files.
func (d *delivery) report(ctx context.Context) error {
	groups := d.staged
	d.staged = nil
	for _, group := range groups {
		err := d.flush(ctx, group.commit)
		if errors.Is(err, ErrConflict) {
			d.undone = append(d.undone, group.jobs...)
			continue
		}
		if err == nil {
			err = fault.At("load.committed")
		}
		if err != nil {
			return err
		}
		for _, note := range group.notes {
			d.observer.Note(note)
		}
		for _, j := range group.jobs {
			j.report()
		}
	}
	return nil
}

func (j *job) report() {
	j.progress.Reach(j.Size, j.observer)
	if j.result.Outcome == deferred {
		return
	}
	if j.result.Outcome == dest.Delivered && !j.result.Repeated {
		for _, note := range j.notes {
			j.observer.Note(note)
		}
	}
	j.result.File = j.File
	j.observer.Done(j.result)
}

// load takes the steps of one transaction, and returns the columns as it leaves
// them. All that alters a table comes before all that changes rows. So where
// the transaction has loaded a group already, which left earlier, nothing may alter it.
func (t *txn) load(jobs []*job, earlier *view) (*view, error) {
	to, err := t.destination()
	if err != nil {
		return nil, err
	}
	if err := t.claim(to, jobs); err != nil {
		return nil, err
	}
	to.Revision++
	next, err := t.inferTypes(to, undecided(jobs))
	if err != nil {
		return nil, err
	}
	to.refuseBlank(undecided(jobs))
	if err := t.markDuplicates(to, undecided(jobs)); err != nil {
		return nil, err
	}
	regrouping, err := t.regroup(to, undecided(jobs))
	if err != nil {
		return nil, err
	}
	taken := undecided(jobs)
	var stream *job
	if len(taken) == 1 && taken[0].rest != nil {
		stream = taken[0]
	}
	if earlier != nil && len(schema.Changes(to.Schema, next)) > 0 {
		return nil, errAgain
	}
	surveys := t.mustSurvey(to, next, taken)
	// Where altering commits, a file that fails must leave no column behind.
	if stream != nil && !stream.surveyed && (surveys || t.traits.AlterCommits && len(schema.Changes(to.Schema, next)) > 0) {
		stream.survey()
		return nil, errAgain
	}
	if next.IsOpen() {
		to.join(t.RunID)
	}
	switch {
	case surveys:
		t.survey(to, next, jobs)
		stream, regrouping = nil, nil
	case len(taken) == 0:
		to.Schema.Hints = next.Hints
	default:
		if err := t.migrate(to, next, taken); err != nil {
			return nil, err
		}
	}
	if err := t.writeRows(to, jobs, regrouping, stream); err != nil {
		return nil, err
	}
	t.rememberOptions(undecided(jobs))
	if err := fault.At("load.written"); err != nil {
		return nil, err
	}
	if err := t.recordJobs(to, jobs, regrouping); err != nil {
		return nil, err
	}
	if !next.IsOpen() && !slices.ContainsFunc(jobs, func(j *job) bool { return j.result.Outcome != dest.Failed && j.result.Outcome != dest.Unchanged }) {
		to.Revision-- // so that a table which keeps each commit has none for a file that fails at every poll
	}
	return t.viewOf(to)
}

// endStream makes the checks that had to wait for the end of a large file.
func (t *txn) endStream(to *target, j *job) error {
	err := j.rest.err
	if err == nil && j.converter.NeedsReread() {
		return errAgain
	}
	next := to.Schema
	if err == nil && t.counts(j) {
		next, err = to.Schema.Admit(j.converter, to.Revision)
	}
	if err != nil {
		j.failStream(err)
		return errAgain
	}
	if len(schema.Changes(to.Schema, next)) > 0 {
		return errAgain
	}
	to.Schema = next
	if err := t.markDuplicates(to, []*job{j}); err != nil || j.result.Outcome != dest.Duplicate {
		return err
	}
	return errAgain
}

// recordJobs writes each file's outcome to the ledger.
func (t *txn) recordJobs(to *target, jobs []*job, regrouping *regrouping) error {
	changed := regrouping.entries()
	var failures []ledger.Entry
	for _, j := range jobs {
		e := j.entry
		switch err := j.result.Err; j.result.Outcome {
		case "":
			j.result.Outcome, e.Hash, e.Rows = dest.Delivered, j.hash, j.result.Rows
			e.Original = j.original && e.Rows > 0
			to.HasRows = to.HasRows || e.Rows > 0
		case dest.Duplicate:
			e = withoutRows(e, ledger.Duplicate)
			e.Hash = j.hash
		case dest.Outdated:
			e = withoutRows(e, ledger.Superseded)
			if j.surveyed {
				e.Hash = j.hash
			}
		case dest.Ignored:
			changed[j.id] = j.Entry(ledger.Skipped).After(j.earlier)
			continue
		case dest.Failed:
			if !dest.MovedOn(err) {
				failures = append(failures, j.Entry(ledger.Failed).Fail(err))
			}
			continue
		default:
			continue
		}
		if changed[j.id] = e; j.fate == ledger.Stay && j.earlier.Original {
			kept := keptHash(j.earlier)
			changed[kept.ID] = kept
		}
	}
	if err := put(to.tx, inOrder(changed)); err != nil {
		return err
	}
	if err := t.handOver(to, departures(jobs, changed)); err != nil || len(failures) == 0 {
		return err
	}
	return t.record(failures)
}

// withoutRows returns an entry of which the table holds nothing.
func withoutRows(e ledger.Entry, state ledger.State) ledger.Entry {
	e.State, e.Held, e.Rows, e.LoadedAt, e.Original, e.Moved, e.ReadWith, e.Copy = state, "", 0, 0, false, false, "", ""
	e.Span, e.KeySum = ledger.Span{}, 0
	return e
}

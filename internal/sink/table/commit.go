package table

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/sink"
	"example.com/sluice/internal/sink/table/dialect"
	"example.com/sluice/internal/sink/table/schema"
	"example.com/sluice/store"
)

// A verdict is what one transaction makes of a file.
type verdict struct {
	entry *entry
	// earlier says what becomes of the rows that the file brought before.
	earlier fate
	// positions has the index in the schema of each of the file's columns.
	positions []int
	// result has no Outcome while the file is still to be loaded.
	result sink.Result
}

// deferred is the outcome of a file that waits for the run's next pass, since
// another file may yet settle how it is to be read. It is not reported.
const deferred sink.Outcome = "deferred"

func (l *load) fail(err error) { l.result = sink.Result{Outcome: sink.Failed, Err: err} }

// undecided returns the files that are still to be loaded.
func undecided(loads []*load) []*load {
	return slices.DeleteFunc(slices.Clone(loads), func(l *load) bool { return l.result.Outcome != "" })
}

// errAgain rolls back a transaction whose large file turned out otherwise than
// it began. The load has learnt enough for the next to end differently.
var errAgain = errors.New("the file must be loaded again")

// mostReadings bounds the loops that end when types stop changing. Types only
// widen, in a few steps, so it is a guard against a mistake.
const mostReadings = 24

// commit loads files in one transaction, or in several where the database
// refuses one of them, and reports them.
func (d *delivery) commit(ctx context.Context, loads []*load) error {
	var done *txn
	var loaded *view
	var err error
	for range mostReadings {
		err = d.write(ctx, func(t *txn) (err error) {
			done = t
			if loaded, err = t.load(loads); loads[0].rest != nil {
				loads[0].discard() // a stream serves one attempt, and even the commit may need another
			}
			return err
		})
		if !errors.Is(err, errAgain) {
			break
		}
	}
	switch {
	case err == nil:
	case ctx.Err() != nil || d.db.Classify(err) != dialect.Refused || len(loads) == 1 && loads[0].err != nil:
		return err
	case len(loads) > 1:
		if err := d.commit(ctx, loads[:len(loads)/2]); err != nil {
			return err
		}
		return d.commit(ctx, loads[len(loads)/2:])
	default:
		loads[0].refuse(fmt.Errorf("the database refused the file: %w", errors.Unwrap(err)))
		return d.commit(ctx, loads)
	}
	if err := fault.At("table.committed"); err != nil {
		return err
	}
	d.latest.Store(loaded)
	for _, note := range done.notes {
		d.observer.Note(note)
	}
	for _, l := range loads {
		l.discard()
		d.memory.resize(&l.reserved, 0)
		l.report()
	}
	return nil
}

// refuse fails a file for the rest of this delivery.
func (l *load) refuse(err error) {
	l.discard()
	l.against, l.err = &view{revision: math.MaxInt64}, err
}

func (l *load) report() {
	l.advance(l.Size)
	if l.result.Outcome == deferred {
		return
	}
	if l.result.Outcome == sink.Delivered && !l.result.Repeated {
		for _, note := range l.notes {
			l.observer.Note(note)
		}
	}
	l.result.File = l.File
	l.observer.Done(l.result)
}

// load takes the steps of one transaction, and returns the columns as it leaves
// them. All that alters a table comes before all that changes rows.
func (t *txn) load(loads []*load) (*view, error) {
	to, err := t.destination()
	if err != nil {
		return nil, err
	}
	if err := t.claim(to, loads); err != nil {
		return nil, err
	}
	to.Revision++
	next, err := t.settle(to, undecided(loads))
	if err != nil {
		return nil, err
	}
	if err := t.markDuplicates(to, undecided(loads)); err != nil {
		return nil, err
	}
	taken := undecided(loads)
	streamed := len(taken) == 1 && taken[0].rest != nil
	if streamed && t.traits.DDLCommits && !taken[0].surveyed && len(schema.Changes(to.Schema, next)) > 0 {
		return nil, taken[0].survey() // a file that fails must leave no column behind
	}
	if next.IsOpen() {
		to.join(t.sink.runID)
	}
	if to.table == nil && t.traits.VariedText != "" {
		t.varied = variedText(next, taken)
	}
	if len(taken) == 0 {
		to.Schema.Hints = next.Hints
	} else if err := t.migrate(to, next); err != nil {
		return nil, err
	}
	if err := errors.Join(t.prepareRejects(taken), t.prepareUpsert(to, taken)); err != nil {
		return nil, err
	}
	if err := t.retire(to, loads); err != nil {
		return nil, err
	}
	loadedAt := to.nextLoadTime(taken)
	if err := t.insert(to, taken, loadedAt); err != nil {
		return nil, err
	}
	if streamed {
		if err := t.endStream(to, taken[0]); err != nil {
			return nil, err
		}
	}
	if err := fault.At("table.inserted"); err != nil {
		return nil, err
	}
	if err := t.recordLoads(to, loads, loadedAt); err != nil {
		return nil, err
	}
	return t.sink.viewOf(to)
}

// settle returns the schema that takes all of these files that can be taken, and
// leaves each of those converted to it.
func (t *txn) settle(to *target, loads []*load) (schema.Schema, error) {
	base, err := t.sink.viewOf(to)
	if err != nil {
		return schema.Schema{}, err
	}
	for range mostReadings {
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
	return schema.Schema{}, errors.New("the types of the columns do not settle; give them with --type")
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
		l.result = sink.Result{Outcome: deferred}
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

// survey reads the rest of a large file only to learn its columns.
func (l *load) survey() error {
	for rows, ok := l.next(); ok; rows, ok = l.next() {
		rows.Release()
	}
	if err := l.rest.err; err != nil {
		l.refuse(err)
	}
	return errAgain
}

// endStream makes the checks that had to wait for the end of a large file.
func (t *txn) endStream(to *target, l *load) error {
	err := l.rest.err
	if err == nil && l.converter.Spoilt() {
		return errAgain
	}
	var next schema.Schema
	if err == nil {
		next, err = to.Schema.Admit(l.converter, to.Revision)
	}
	if err != nil {
		l.refuse(err)
		return errAgain
	}
	if len(schema.Changes(to.Schema, next)) > 0 {
		return errAgain
	}
	to.Schema = next
	if err := t.markDuplicates(to, []*load{l}); err != nil || l.result.Outcome != sink.Duplicate {
		return err
	}
	return errAgain
}

// nextLoadTime returns a value for _loaded_at that tells the rows of these files
// from any that they brought before.
func (t *target) nextLoadTime(loads []*load) int64 {
	step := time.Microsecond
	if t.Fixed {
		step = time.Second // the user's column may hold no less
	}
	when := time.Now().Truncate(step).UnixMicro()
	for _, l := range loads {
		if l.entry.holds() {
			when = max(when, time.UnixMicro(l.entry.loadedAt).Truncate(step).Add(step).UnixMicro())
		}
	}
	return when
}

// recordLoads writes each file's outcome to the ledger.
func (t *txn) recordLoads(to *target, loads []*load, loadedAt int64) error {
	var entries []*entry
	var failures []ledger.Entry
	superseded := supersededHashes(loads)
	for _, l := range loads {
		seen := ledger.Entry{ID: l.ID(), Path: l.Path, Status: ledger.Status{Version: l.Version()}, Size: l.Size, ModTime: l.ModTime}
		e := l.entry
		held := holding{hash: l.hash, kept: e.kept}
		if l.earlier == stay {
			held.kept = 1
		}
		switch err := l.result.Err; l.result.Outcome {
		case "":
			l.result.Outcome, seen.State = sink.Delivered, ledger.Delivered
			held.heldVersion, held.heldSize, held.rows = Escape(seen.Version), l.Size, l.result.Rows
			if l.result.SameAs == "" && held.rows > 0 {
				held.hashKey = hashKey(l.hash)
			}
			held.loadedAt, held.revision, held.run = loadedAt, to.Revision, t.sink.runID
			e.holding, to.HasRows = held, to.HasRows || held.rows > 0
		case sink.Duplicate:
			held.hashKey, held.revision = -hashKey(l.hash), to.Revision
			seen.State, e.holding = ledger.Duplicate, held
		case sink.Ignored:
			seen.State = ledger.Skipped
		case sink.Failed:
			if !errors.Is(err, store.ErrChanged) && !errors.Is(err, store.ErrNotFound) {
				seen.State, seen.Error = ledger.Failed, err.Error()
				failures = append(failures, seen)
			}
			continue
		default:
			continue
		}
		e.record(seen)
		entries = append(entries, e)
	}
	if err := t.writeEntries(entries); err != nil {
		return err
	}
	if err := t.reviveDuplicates(to, superseded); err != nil {
		return err
	}
	return t.record(failures)
}

package sql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// A verdict is what one transaction makes of a file.
type verdict struct {
	entry *entry
	// earlier says what becomes of the rows that the file brought before.
	earlier fate
	// positions has the index in the schema of each of the file's columns.
	positions []int
	// result has no Outcome while the file is still to be loaded.
	result dest.Result
}

// deferred is the outcome of a file that waits for the run's next pass, since
// another file may yet settle how it is to be read. It is not reported.
const deferred dest.Outcome = "deferred"

func (l *load) fail(err error) { l.result = dest.Result{Outcome: dest.Failed, Err: err} }

// undecided returns the files that are still to be loaded.
func undecided(loads []*load) []*load {
	return slices.DeleteFunc(slices.Clone(loads), func(l *load) bool { return l.result.Outcome != "" })
}

// errAgain rolls back a transaction whose large file turned out otherwise than
// it began. The load has learnt enough for the next to end differently.
var errAgain = errors.New("the file must be loaded again")

// commit loads files in one transaction, or in several where the database
// refuses one of them, and reports them.
func (d *delivery) commit(ctx context.Context, loads []*load) error {
	var done *txn
	var loaded *view
	var err error
	for range schema.MostReadings {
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
	l.progress.Reach(l.Size, l.observer)
	if l.result.Outcome == deferred {
		return
	}
	if l.result.Outcome == dest.Delivered && !l.result.Repeated {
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
			l.result.Outcome, seen.State = dest.Delivered, ledger.Delivered
			held.heldVersion, held.heldSize, held.rows = Escape(seen.Version), l.Size, l.result.Rows
			if l.result.SameAs == "" && held.rows > 0 {
				held.hashKey = hashKey(l.hash)
			}
			held.loadedAt, held.revision, held.run = loadedAt, to.Revision, t.sink.runID
			e.holding, to.HasRows = held, to.HasRows || held.rows > 0
		case dest.Duplicate:
			held.hashKey, held.revision = -hashKey(l.hash), to.Revision
			seen.State, e.holding = ledger.Duplicate, held
		case dest.Ignored:
			seen.State = ledger.Skipped
		case dest.Failed:
			if !dest.MovedOn(err) {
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

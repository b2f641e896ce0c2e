package load

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// A runState is what is remembered of a run that has met open columns, or has
// had to put files off.
type runState struct {
	// First and Last are the revisions of its first and latest such transaction.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// NeedsAnotherPass says that some of its files are due again.
	NeedsAnotherPass bool `json:"owed,omitempty"`
	// Surveyed says that some wait for the table's survey to end.
	Surveyed bool `json:"surveyed,omitempty"`
	// Retried says that it has begun another pass, so no ambiguous file is put off again.
	Retried bool `json:"retried,omitempty"`
	Ended   bool `json:"ended,omitempty"`
}

// maxRuns bounds the runs that are remembered, since a killed one never ends.
const maxRuns = 32

// join returns the state of a run, which is working on the table now.
func (t *target) join(id string) *runState {
	if t.Runs[id] == nil {
		if t.Runs == nil {
			t.Runs = map[string]*runState{}
		}
		if len(t.Runs) == maxRuns {
			delete(t.Runs, slices.MinFunc(slices.Collect(maps.Keys(t.Runs)), func(a, b string) int { return cmp.Compare(t.Runs[a].Last, t.Runs[b].Last) }))
		}
		t.Runs[id] = &runState{First: t.Revision}
	}
	run := t.Runs[id]
	run.Last, run.Ended = t.Revision, false
	return run
}

// repeatAll has every run that is under way make another pass.
func (t *target) repeatAll() {
	for _, run := range t.Runs {
		run.NeedsAnotherPass = !run.Ended
	}
}

// beginPass reports whether a run needs another pass, and notes that it will make one.
func (t *target) beginPass(id string) bool {
	run := t.Runs[id]
	if run == nil || !run.NeedsAnotherPass {
		return false
	}
	run.NeedsAnotherPass, run.Retried = false, true
	return true
}

// Finish implements [dest.Sink].
func (l *Loader) Finish(ctx context.Context, run dest.Run, observer dest.Observer) (again bool, err error) {
	if l.ReadOnly {
		return false, nil
	}
	var live *target
	err = l.table.Read(ctx, func(r Reader) (err error) {
		live, err = readTarget(r)
		return err
	})
	if err != nil {
		return false, err
	}
	var notes []remedy.Message
	if l.Options.Mode == ledger.Replace {
		again, notes, err = l.finishReplace(ctx, run, live, observer)
	} else if live.Runs[l.RunID] != nil || live.Schema.IsOpen() || len(live.Schema.Hints) > 0 || live.Survey != nil || live.Intent != nil || l.markIsBehind(live) {
		err = l.write(ctx, func(t *txn) (err error) {
			if again, err = t.endPass(run); err != nil {
				return err
			}
			notes = t.notes
			return fault.At("load.finish")
		})
	}
	if err == nil && !again && live.Unindexed >= LargeTable {
		err = l.write(ctx, func(t *txn) error {
			// Also where the table is no longer sluice's to index, or every run would try again.
			if t.live.Unindexed = 0; !t.live.seen.Exists {
				return nil
			}
			return t.live.write(Write{Ends: true})
		})
	}
	if err != nil {
		return false, err
	}
	if !again {
		notes = slices.Concat(l.opening, notes, l.unusedTypes(live))
	}
	for _, note := range notes {
		observer.Note(note)
	}
	return again, nil
}

// markIsBehind reports whether this run has changed the table since it marked it.
func (l *Loader) markIsBehind(t *target) bool {
	return t.MarkedBy == l.RunID && t.Mark > 0 && t.Mark < t.Revision
}

func (t *txn) endPass(run dest.Run) (again bool, err error) {
	live := t.live
	if live.beginPass(t.RunID) {
		return true, nil
	}
	if survey := live.Survey; survey != nil {
		final, notes := survey.Finalize()
		live.Survey = nil
		live.Revision++
		if err := t.migrate(live, final, nil); err != nil {
			return false, err
		}
		t.tell(notes...)
		v, err := t.viewOf(live)
		if err != nil {
			return false, err
		}
		t.latest.Store(v)
	}
	if own := live.Runs[t.RunID]; own != nil && own.Surveyed {
		own.Surveyed, own.Retried = false, true
		return true, t.identify(live)
	}
	if !run.Partial { // a partial run leaves the columns to the next, as a killed one does
		t.finalizeTypes()
	}
	if t.markIsBehind(live) {
		return false, t.mark(live)
	}
	return false, nil
}

// finalizeTypes ends this run, and fixes the types of the open columns unless
// another run is still adding to them.
func (t *txn) finalizeTypes() {
	live, began := t.live, t.openedAt
	if run := live.Runs[t.RunID]; run != nil {
		run.Ended, began = true, min(began, run.First)
	}
	for _, other := range live.Runs {
		if !other.Ended && other.Last > began {
			return
		}
	}
	maps.DeleteFunc(live.Runs, func(_ string, run *runState) bool {
		return run.Ended || !run.NeedsAnotherPass && !run.Retried && !run.Surveyed
	})
	if live.Schema.Hints = nil; live.HasRows { // headers alone say nothing of types
		var notes []remedy.Message
		live.Schema, notes = live.Schema.Finalize()
		t.tell(notes...)
	}
}

// unusedTypes points out a type that was chosen for a column which no file has had.
func (l *Loader) unusedTypes(live *target) (notes []remedy.Message) {
	seen := l.latest.Load().schema
	for _, name := range slices.Sorted(maps.Keys(l.Options.Type)) {
		if len(seen.Columns) > 0 && seen.Find(name) < 0 && live.Schema.Find(name) < 0 {
			notes = append(notes, remedy.Sprintf("%s: %v names %q, but there is no such column", l.traits.Name, remedy.Option("type"), name))
		}
	}
	return notes
}

package sql

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/remedy"
)

// A runState is what is remembered of a run that has met open columns, or has
// had to put files off.
type runState struct {
	// First and Last are the revisions of its first and latest such transaction.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Owed says that some of its files are due again.
	Owed bool `json:"owed,omitempty"`
	// Retried says that it has begun another pass, so nothing more is put off.
	Retried bool `json:"retried,omitempty"`
	Ended   bool `json:"ended,omitempty"`
}

// mostRuns bounds the runs that are remembered, since a killed one never ends.
const mostRuns = 32

// join returns the state of a run, which is working on the table now.
func (t *target) join(id string) *runState {
	if t.Runs[id] == nil {
		if t.Runs == nil {
			t.Runs = map[string]*runState{}
		}
		if len(t.Runs) == mostRuns {
			delete(t.Runs, slices.MinFunc(slices.Collect(maps.Keys(t.Runs)), func(a, b string) int { return cmp.Compare(t.Runs[a].Last, t.Runs[b].Last) }))
		}
		t.Runs[id] = &runState{First: t.Revision}
	}
	run := t.Runs[id]
	run.Last, run.Ended = t.Revision, false
	return run
}

func (t *target) oweAll() {
	for _, run := range t.Runs {
		run.Owed = !run.Ended
	}
}

// owes reports whether a run needs another pass, and notes that it will make one.
func (t *target) owes(id string) bool {
	run := t.Runs[id]
	if run == nil || !run.Owed {
		return false
	}
	run.Owed, run.Retried = false, true
	return true
}

// Finish implements [dest.Sink].
func (s *Sink) Finish(ctx context.Context, run dest.Run, observer dest.Observer) (again bool, err error) {
	if s.readOnly {
		return false, nil
	}
	var live *target
	err = s.db.use(ctx, func(c *session) (err error) {
		live, err = s.readLive(c)
		return err
	})
	if err != nil {
		return false, err
	}
	var notes []remedy.Message
	if s.options.Mode == Replace {
		again, notes, err = s.finishReplace(ctx, run, live)
	} else if live.Runs[s.runID] != nil || live.Schema.IsOpen() || len(live.Schema.Hints) > 0 {
		err = s.write(ctx, func(t *txn) error {
			// A partial run leaves the columns to the next, as a killed one does.
			if again = t.live.owes(s.runID); !again && !run.Partial {
				t.settleForGood()
			}
			notes = t.notes
			return fault.At("table.finish")
		})
	}
	if err != nil || again {
		return again, err
	}
	for _, note := range append(notes, s.unusedTypes(live)...) {
		observer.Note(note)
	}
	return false, nil
}

// settleForGood ends this run, and fixes the types of the open columns unless
// another run is still adding to them.
func (t *txn) settleForGood() {
	live, began := t.live, t.sink.openedAt
	if run := live.Runs[t.sink.runID]; run != nil {
		run.Ended, began = true, min(began, run.First)
	}
	for _, other := range live.Runs {
		if !other.Ended && other.Last > began {
			return
		}
	}
	maps.DeleteFunc(live.Runs, func(_ string, run *runState) bool { return !run.Owed && !run.Retried })
	if live.Schema.Hints = nil; live.HasRows { // headers alone say nothing of types
		var notes []remedy.Message
		live.Schema, notes = live.Schema.Settle()
		t.tell(notes...)
	}
}

// tell passes notes about the table on to the user, if the transaction commits.
func (t *txn) tell(notes ...remedy.Message) {
	for _, note := range notes {
		t.notes = append(t.notes, remedy.Sprintf("%s: %v", t.sink.name.Table, note))
	}
}

// unusedTypes points out a --type whose column no file has had.
func (s *Sink) unusedTypes(live *target) (notes []remedy.Message) {
	seen := s.latest.Load().schema
	for _, name := range slices.Sorted(maps.Keys(s.options.Type)) {
		if len(seen.Columns) > 0 && seen.Find(name) < 0 && live.Schema.Find(name) < 0 {
			notes = append(notes, remedy.Sprintf("%s: --type names %q, but there is no such column", s.name.Table, name))
		}
	}
	return notes
}

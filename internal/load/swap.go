package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// An ending says what follows a pass of mode replace.
type ending int

const (
	finished  ending = iota // the stage is dropped, swapped in or not
	nextPass                // the run adds to its stage in another pass
	startOver               // it makes another pass, with a new stage
)

const untouched = "the table was left as it was, because "

// whyUntouched says why a run must not replace the table, or returns "".
func whyUntouched(run dest.Run) string {
	switch {
	case !run.Complete:
		return untouched + "not every file could be loaded"
	case run.Selected == 0:
		return untouched + "no file is selected"
	}
	return ""
}

// finishReplace swaps the stage in if the run was complete, and drops it otherwise.
func (l *Loader) finishReplace(ctx context.Context, run dest.Run, live *target, observer dest.Observer) (again bool, notes []remedy.Message, err error) {
	if !live.hasStage(l.RunID) {
		return l.finishUnstaged(ctx, run, live)
	}
	var removed int64
	err = l.write(ctx, func(t *txn) error {
		again, notes, removed = false, nil, 0
		if !t.live.hasStage(t.RunID) {
			return nil // another attempt at this step has ended the run
		}
		stage, err := t.destination()
		if err != nil {
			return err
		}
		end := finished
		if stage.beginPass(t.RunID) {
			end = nextPass
		} else if why := whyUntouched(run); why != "" {
			t.tell(remedy.Message{Text: why})
		} else if end, removed, err = t.swap(run.Selected); err != nil {
			return err
		}
		if again = end != finished; end == nextPass {
			stage.Stage.AwaitsPass = true
			return nil
		}
		notes = t.notes
		return t.dropStages()
	})
	if refusal, refused := errors.AsType[*Refusal](err); refused && ctx.Err() == nil {
		err = errors.Join(fmt.Errorf("%s%w", untouched, refusal), l.write(ctx, (*txn).dropStages))
	}
	if err == nil && removed > 0 {
		observer.Done(dest.Result{Outcome: dest.Removed, Rows: removed})
	}
	return again, notes, err
}

// finishUnstaged ends a pass in which the table had every file that was offered.
// It writes only if the table has others too, or if a killed run has left a stage.
func (l *Loader) finishUnstaged(ctx context.Context, run dest.Run, live *target) (again bool, notes []remedy.Message, err error) {
	if why := whyUntouched(run); why == "" {
		var files int64
		if files, err = l.countFiles(ctx); err != nil {
			return false, nil, err
		}
		if files != run.Selected {
			return true, nil, l.write(ctx, func(t *txn) error {
				stage, err := t.destination()
				if err == nil {
					stage.Stage.AwaitsPass = true
				}
				return err
			})
		}
	} else if live.seen.Exists {
		notes = []remedy.Message{l.about(remedy.Message{Text: why})}
	}
	for _, stage := range live.Stages {
		if !stage.Dropped {
			return false, notes, l.write(ctx, (*txn).dropStages)
		}
	}
	return false, notes, nil
}

// outlastsSwap reports whether an entry stays as it is when its file is not in the stage.
func outlastsSwap(e ledger.Entry) bool { return e.State.SetAside() && !e.Holds() }

// countFiles counts the entries that a swap would remove, were they not in the stage.
func (l *Loader) countFiles(ctx context.Context) (files int64, err error) {
	for e, err := range entries(l.pager(ctx), ledger.Query{}) {
		if err != nil {
			return 0, err
		}
		if !outlastsSwap(e) {
			files++
		}
	}
	return files, nil
}

// A stageTally sums up the ledger of a stage.
type stageTally struct {
	carried, loaded, unsure, rows int64
	// originals has, under skipDuplicates, the file whose rows stay for each hash.
	originals map[string]string
}

func (s *staging) carries(e ledger.Entry) bool { return e.Revision <= s.Base }

func (t *txn) tallyStage() (tally stageTally, err error) {
	tally.originals = map[string]string{}
	for e, err := range entries(t.stage.tx.Page, ledger.Query{}) {
		carried := t.stage.Stage.carries(e)
		switch tally.rows += e.Rows; {
		case err != nil:
			return tally, err
		case e.State == ledger.Forgotten:
			tally.unsure++
		case carried:
			tally.carried++
		default:
			tally.loaded++
		}
		if t.Options.SkipDuplicates && e.Rows > 0 && (!carried || tally.originals[e.Hash] == "") {
			tally.originals[e.Hash] = e.ID
		}
	}
	return tally, nil
}

// swap makes the table what the stage says, if that is ready, and counts the rows that it took out.
func (t *txn) swap(selected int64) (_ ending, removed int64, err error) {
	live, stage, stager := t.live, t.stage, t.live.tx.(Stager) // it has a stage
	name := stager.StageName(t.RunID)
	tally, err := t.tallyStage()
	switch {
	case err != nil:
		return finished, 0, err
	case stage.Stage.AwaitsPass:
		return nextPass, 0, nil // this step is being repeated after a kill
	case live.Stages[name].Lost || live.Revision != stage.Stage.Base || tally.unsure > 0:
		return startOver, 0, nil // another run got in between, or a file went away before its second reading
	case !stage.Stage.Whole && tally.carried+tally.loaded < selected:
		return nextPass, 0, nil
	}
	left, err := t.leftOut()
	if err != nil || tally.loaded == 0 && !left.changes {
		return finished, 0, err
	}
	if again, err := t.reviewStage(tally); again || err != nil {
		return nextPass, 0, err
	}

	next := stage.Schema
	if live.HasRows = live.HasRows || stage.HasRows; live.HasRows {
		var notes []remedy.Message
		next, notes = next.Finalize()
		t.tell(notes...)
	}
	if left.files > 0 {
		t.tell(remedy.Sprintf("removed the rows of %s no longer selected", english.Plural(left.files, "file", "")))
	}
	if err := t.migrate(live, next, nil); err != nil {
		return finished, 0, err
	}
	live.Revision = max(stage.Revision, live.Revision+1)
	if err := t.mark(live); err != nil {
		return finished, 0, err
	}
	swap := Swap{Stage: name, Carries: tally.carried > 0, Base: stage.Stage.Base, Finder: live.finder()}
	for _, name := range stage.Stage.Used {
		if _, ok := live.column(name); ok || name == schema.FileColumn && live.has(name) || name == schema.LoadedAtColumn && live.has(name) {
			swap.Columns = append(swap.Columns, name)
		} else if name != schema.FileColumn && name != schema.LoadedAtColumn {
			return finished, 0, fmt.Errorf("the column %q was dropped while the run was loading it; run again", name)
		}
	}
	for i := range left.setAside {
		left.setAside[i].Revision = live.Revision // so that its rows are not carried
	}
	if err := put(stage.tx, left.setAside); err != nil {
		return finished, 0, err
	}
	if removed, err = stager.Swap(swap); err != nil {
		return finished, 0, err
	}
	live.Upserts, live.GroupedBy, live.ReplaceBy, live.ByName = nil, "", nil, false
	if err := t.forgetKeys(); err != nil {
		return finished, 0, err
	}
	return finished, removed, fault.At("load.swapped")
}

// reviewStage decides what only the whole selection can show. It reports whether
// some files must be read after all.
func (t *txn) reviewStage(tally stageTally) (again bool, err error) {
	stage := t.stage.Stage
	wouldEmpty := tally.rows == 0 && !stage.HasContent && !stage.RefusesBlank && t.live.seen.Exists
	if wouldEmpty {
		counts, err := t.live.tx.Census(nil)
		if err != nil {
			return false, err
		}
		wouldEmpty = slices.ContainsFunc(counts, func(c Count) bool { return c.Rows > 0 })
	}
	switch {
	case tally.carried > 0 && (wouldEmpty || t.live.seen.Exists && !t.live.has(schema.FileColumn)):
		// The carried files may be blank too, or their rows cannot be told from the others.
		stage.Full = true
		return true, t.reload(func(e ledger.Entry) bool { return stage.carries(e) || e.State == ledger.Duplicate })
	case wouldEmpty:
		stage.RefusesBlank = true
		return true, t.stage.tx.Clear()
	case tally.carried > 0 && t.Options.SkipDuplicates:
		return t.recheckDuplicates(tally.originals)
	}
	return false, nil
}

// reload takes files that have no rows in the stage out of its ledger.
func (t *txn) reload(picks func(ledger.Entry) bool) error {
	for page, err := range pages(t.stage.tx.Page, ledger.Query{}) {
		if page = slices.DeleteFunc(page, func(e ledger.Entry) bool { return !picks(e) }); err == nil && len(page) > 0 {
			err = t.stage.tx.Delete(idsOf(page))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recheckDuplicates leaves out a carried file whose bytes the stage has under another
// name. It reports whether any duplicate has lost its original, and so must be loaded.
func (t *txn) recheckDuplicates(originals map[string]string) (again bool, err error) {
	err = revise(t.stage.tx, ledger.Query{}, func(e *ledger.Entry) bool {
		switch original := originals[e.Hash]; {
		case e.State == ledger.Duplicate && original == "":
			e.State, again = ledger.Forgotten, true
		case e.Rows > 0 && original != e.ID && t.stage.Stage.carries(*e):
			*e = withoutRows(*e, ledger.Duplicate)
			e.Revision = t.stage.Stage.Base + 1 // so that its rows are not carried
		default:
			return false
		}
		return true
	})
	return again, err
}

// leftOut is what the table's ledger has and its stage's lacks.
type leftOut struct {
	// files counts those with rows, and changes says that a swap would lose anything.
	files   int
	changes bool
	// setAside has those that are to stay so, without their rows.
	setAside []ledger.Entry
}

func (t *txn) leftOut() (left leftOut, err error) {
	for page, err := range pages(t.live.tx.Page, ledger.Query{}) {
		var staged map[string]ledger.Entry
		if err == nil {
			staged, err = get(t.stage.tx, idsOf(page))
		}
		if err != nil {
			return left, err
		}
		for _, e := range page {
			if _, ok := staged[e.ID]; ok {
				continue
			}
			if left.changes = left.changes || !outlastsSwap(e); e.Rows > 0 {
				left.files++
			}
			if e.State.SetAside() {
				if e.Since = 0; e.Holds() || e.State != ledger.Unloaded {
					e.Hash = ""
				}
				e = withoutRows(e, e.State)
				left.setAside = append(left.setAside, e)
			}
		}
	}
	return left, nil
}

package load

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// A run of mode replace loads into a stage: a table of its own, with its own
// ledger. A file that the real table already has is not read, but carried: its
// entry is copied to the stage's ledger. Finish then changes the table's rows and
// ledger in one transaction. The table itself stays, with its views and grants.

// staging is the part of a stage's state that other tables lack.
type staging struct {
	// Base is the revision of the real table that the stage is to follow. Entries
	// up to it are carried, and later ones have their rows in the stage.
	Base int64 `json:"base"`
	// Full says that nothing may be carried.
	Full bool `json:"full,omitempty"`
	// Used names the columns that have been given values.
	Used []string `json:"used,omitempty"`
}

func (s *staging) use(columns []Column) {
	for _, c := range columns {
		if !slices.Contains(s.Used, c.Name) {
			s.Used = append(s.Used, c.Name)
		}
	}
}

// A stageState is what the real table remembers of a stage.
type stageState struct {
	Began   time.Time `json:"began"`
	Touched time.Time `json:"touched"`
	// Lost says that another run took it for a killed run's and dropped it.
	Lost bool `json:"lost,omitempty"`
}

// rememberLost is how long a run may pause and still learn that its stage was dropped.
const rememberLost = 30 * 24 * time.Hour

var errNoStager = errors.New("this destination cannot replace a table")

// destination returns the table that this run's rows go to.
func (t *txn) destination() (_ *target, err error) {
	if t.Options.Mode != ledger.Replace {
		return t.live, nil
	}
	stager, ok := t.live.tx.(Stager)
	if !ok {
		return nil, errNoStager
	}
	name := stager.StageName(t.RunID)
	if t.stage, err = openTarget(stager.Stage(name)); err != nil {
		return nil, err
	}
	if t.stage.Stage == nil {
		final, _ := t.live.Schema.Finalize()
		if !t.live.HasRows && !t.live.Fixed && t.live.Schema.IsOpen() {
			final = t.live.Schema
		}
		t.stage.state = state{Revision: t.live.Revision, Schema: final, Fixed: t.live.Fixed, Stage: &staging{Base: t.live.Revision}}
	}
	if t.live.Stages[name] == nil {
		if t.live.Stages == nil {
			t.live.Stages = map[string]*stageState{}
		}
		t.live.Stages[name] = &stageState{Began: time.Now()}
	}
	t.live.Stages[name].Touched = time.Now()
	return t.stage, t.alter(t.stage, nil)
}

// withoutCarried carries the files that need not be read, and yields the rest.
func (d *delivery) withoutCarried(ctx context.Context, jobs iter.Seq2[*job, error]) iter.Seq2[*job, error] {
	return func(yield func(*job, error) bool) {
		var pending []*job
		flush := func() bool {
			if err := d.write(ctx, func(t *txn) error { return t.carry(pending) }); err != nil {
				yield(nil, err)
				return false
			}
			for _, j := range pending {
				if j.result.Outcome != "" {
					j.report()
				} else if !yield(j, nil) {
					return false
				}
			}
			pending = nil
			return true
		}
		for j := range jobs {
			if pending = append(pending, j); len(pending) == groupFiles && !flush() {
				return
			}
		}
		if len(pending) > 0 {
			flush()
		}
	}
}

func (t *txn) carry(jobs []*job) error {
	stage, err := t.destination()
	if err != nil {
		return err
	}
	inTable, err := get(t.live.tx, idsOfJobs(jobs))
	if err != nil {
		return err
	}
	inStage, err := get(stage.tx, idsOfJobs(jobs))
	if err != nil {
		return err
	}
	mayCarry := !stage.Stage.Full && !t.live.Upserted && stage.Stage.Base == t.live.Revision
	var carried []ledger.Entry
	for _, j := range jobs {
		live := inTable[j.id]
		j.result, j.replaces = dest.Result{}, live.Held != "" && live.Held != j.Version()
		if _, staged := inStage[j.id]; mayCarry && !staged && t.canCarry(j, live) {
			inStage[j.id], carried = live, append(carried, live)
		}
		if staged := inStage[j.id]; !staged.Due(j.Version()) {
			j.result = dest.Result{Outcome: dest.Unchanged, Rows: staged.Rows}
		}
	}
	return put(stage.tx, carried)
}

// canCarry reports whether the table has just what reading a file would give it.
func (t *txn) canCarry(j *job, e ledger.Entry) bool {
	readOtherwise := e.ReadWith != "" && j.Reading != nil && e.ReadWith != j.Reading.Fingerprint
	return e.Since == 0 && !e.Due(j.Version()) && !readOtherwise && (e.State == ledger.Delivered || e.State == ledger.Duplicate && t.Options.SkipDuplicates)
}

// finishReplace swaps the stage in if the run was complete, and drops it otherwise.
func (l *Loader) finishReplace(ctx context.Context, run dest.Run, live *target, observer dest.Observer) (again bool, notes []remedy.Message, err error) {
	const untouched = "the table was left as it was, because "
	if len(live.Stages) == 0 && (run.Selected > 0 && run.Complete || !live.seen.Exists) {
		return false, nil, nil
	}
	var removed int64
	err = l.write(ctx, func(t *txn) error {
		again, notes, removed = false, nil, 0
		stager, ok := t.live.tx.(Stager)
		if !ok {
			return errNoStager
		}
		if t.live.Stages[stager.StageName(t.RunID)] == nil && (run.Selected > 0 && run.Complete || !t.live.seen.Exists) {
			return nil // an earlier pass has replaced it, or there is nothing to replace
		}
		stage, err := t.destination()
		if err != nil {
			return err
		}
		switch again = stage.beginPass(t.RunID); {
		case again:
			return nil
		case !run.Complete:
			t.tell(remedy.Message{Text: untouched + "not every file could be loaded"})
		case run.Selected == 0:
			t.tell(remedy.Message{Text: untouched + "no file is selected"})
		default:
			if again, removed, err = t.swap(stager); err != nil || again && stage.Stage.Full {
				return err
			}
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

// A stageTally sums up the ledger of a stage.
type stageTally struct {
	carried, loaded, unsure int64
	// reloads has the files that a full reload must read after all.
	reloads []string
}

func (t *txn) tallyStage() (tally stageTally, err error) {
	mayReload := t.live.seen.Exists && (!t.live.has(schema.FileColumn) || t.Options.SkipDuplicates)
	for e, err := range entries(t.stage.tx.Page, ledger.Query{}) {
		carried := e.Revision <= t.stage.Stage.Base
		switch {
		case err != nil:
			return tally, err
		case e.State == ledger.Forgotten:
			tally.unsure++
		case carried:
			tally.carried++
		default:
			tally.loaded++
		}
		if mayReload && (carried || e.State == ledger.Duplicate) {
			tally.reloads = append(tally.reloads, e.ID)
		}
	}
	return tally, nil
}

// swap makes the table what the stage says and counts the rows that it took out,
// or reports that the run must start over.
func (t *txn) swap(stager Stager) (again bool, removed int64, err error) {
	live, stage, name := t.live, t.stage, stager.StageName(t.RunID)
	tally, err := t.tallyStage()
	if err != nil {
		return false, 0, err
	}
	if live.Stages[name].Lost || live.Revision != stage.Stage.Base || tally.unsure > 0 {
		stage.Stage.Full = false // another run got in between, or a file went away before its second reading
		return true, 0, nil
	}
	left, err := t.leftOut()
	switch {
	case err != nil:
		return false, 0, err
	case tally.loaded == 0 && !left.changes:
		return false, 0, nil
	case tally.carried > 0 && len(tally.reloads) > 0:
		// The carried rows cannot be told from the others, or may now be duplicates.
		stage.Stage.Full = true
		return true, 0, stage.tx.Delete(tally.reloads)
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
		return false, 0, err
	}
	live.Revision = max(stage.Revision, live.Revision+1)
	if err := t.mark(live); err != nil {
		return false, 0, err
	}
	swap := Swap{Stage: name, Carries: tally.carried > 0, Base: stage.Stage.Base}
	for _, name := range stage.Stage.Used {
		if _, ok := live.column(name); ok || name == schema.FileColumn && live.has(name) || name == schema.LoadedAtColumn && live.has(name) {
			swap.Columns = append(swap.Columns, name)
		} else if name != schema.FileColumn && name != schema.LoadedAtColumn {
			return false, 0, fmt.Errorf("the column %q was dropped while the run was loading it; run again", name)
		}
	}
	for i := range left.setAside {
		left.setAside[i].Revision = live.Revision // so that its rows are not carried
	}
	if err := put(stage.tx, left.setAside); err != nil {
		return false, 0, err
	}
	if removed, err = stager.Swap(swap); err != nil {
		return false, 0, err
	}
	live.Upserts, live.GroupedBy = nil, ""
	if err := t.forgetKeys(); err != nil {
		return false, 0, err
	}
	return false, removed, fault.At("load.swapped")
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
			if left.changes = left.changes || e.Holds() || !e.State.SetAside(); e.Rows > 0 {
				left.files++
			}
			if e.State.SetAside() {
				e = withoutRows(e, e.State)
				e.Hash, e.Since = "", 0
				left.setAside = append(left.setAside, e)
			}
		}
	}
	return left, nil
}

// dropStages drops this run's stage, and any that has lain idle since this run began.
func (t *txn) dropStages() error {
	stager, ok := t.live.tx.(Stager)
	if !ok {
		return errNoStager
	}
	own, began := stager.StageName(t.RunID), time.Now()
	if mine := t.live.Stages[own]; mine != nil {
		began = mine.Began
	}
	t.stage = nil
	var doomed []string
	for name, stage := range t.live.Stages {
		if name == own || stage.Touched.Before(began) {
			doomed, stage.Lost = append(doomed, name), true
		}
	}
	// Dropping may commit, so all that matters is saved first.
	if err := t.save(); err != nil {
		return err
	}
	for _, name := range doomed {
		if err := stager.DropStage(name); err != nil {
			return err
		}
		if name == own || time.Since(t.live.Stages[name].Touched) > rememberLost {
			delete(t.live.Stages, name)
		}
	}
	return nil
}

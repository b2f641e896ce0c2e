package load

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

// A run of mode replace loads into a stage: a table of its own, with its own
// ledger. A file that the real table already has is not read, but carried: its
// entry is copied to the stage's ledger. Finish then changes the table's rows and
// ledger in one transaction. The table itself stays, with its views and grants.
//
// The stage is made only once some file cannot be carried, so a run that finds
// nothing new writes nothing. Files that came before that take another pass.

// staging is the part of a stage's state that other tables lack.
type staging struct {
	// Base is the revision of the real table that the stage is to follow. Entries
	// up to it are carried, and later ones have their rows in the stage.
	Base int64 `json:"base"`
	// Full says that nothing may be carried.
	Full bool `json:"full,omitempty"`
	// AwaitsPass says that the run has been told to make another pass, and has yet to
	// offer a file. Whole says that the stage was there when the current pass began.
	AwaitsPass bool `json:"awaitsPass,omitempty"`
	Whole      bool `json:"whole,omitempty"`
	// HasContent says that it has had a file that is not blank. RefusesBlank says
	// that it had none in an earlier pass.
	HasContent   bool `json:"hasContent,omitempty"`
	RefusesBlank bool `json:"refusesBlank,omitempty"`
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
	Run     string    `json:"run,omitempty"`
	Began   time.Time `json:"began"`
	Touched time.Time `json:"touched"`
	// Lost says that another run took it for a killed run's and dropped it.
	Lost bool `json:"lost,omitempty"`
	// Dropped says that nothing is left of it.
	Dropped bool `json:"dropped,omitempty"`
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
		t.stage.state = state{Revision: t.live.Revision, Schema: final, Fixed: t.live.Fixed, Drop: t.live.Drop, Stage: &staging{Base: t.live.Revision}}
	}
	if t.live.Stages[name] == nil {
		if t.live.Stages == nil {
			t.live.Stages = map[string]*stageState{}
		}
		t.live.Stages[name] = &stageState{Began: time.Now()}
	}
	own := t.live.Stages[name]
	own.Run, own.Touched, own.Dropped = t.RunID, time.Now(), false
	return t.stage, t.alter(t.stage, nil)
}

// hasStage reports whether a run has begun one.
func (t *target) hasStage(runID string) bool {
	for _, stage := range t.Stages {
		if stage.Run == runID {
			return true
		}
	}
	return false
}

// withoutCarried carries the files that need not be read, and yields the rest.
func (d *delivery) withoutCarried(ctx context.Context, jobs iter.Seq2[*job, error]) iter.Seq2[*job, error] {
	return func(yield func(*job, error) bool) {
		var pending []*job
		flush := func() bool {
			unchanged, err := d.allUnchanged(ctx, pending)
			if err == nil && !unchanged {
				err = d.write(ctx, func(t *txn) error { return t.carry(pending) })
			}
			if err != nil {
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

// allUnchanged reports whether the run has no stage, and needs none for these files.
// If so, it gives them their results.
func (l *Loader) allUnchanged(ctx context.Context, jobs []*job) (unchanged bool, err error) {
	err = l.table.Read(ctx, func(r Reader) error {
		live, err := readTarget(r)
		if unchanged = false; err != nil || live.hasStage(l.RunID) || live.Upserted || live.needsRepair() {
			return err
		}
		inTable, err := get(r, idsOfJobs(jobs))
		if err != nil || slices.ContainsFunc(jobs, func(j *job) bool { return !l.canCarry(j, inTable[j.id]) }) {
			return err
		}
		for _, j := range jobs {
			j.result = dest.Result{Outcome: dest.Unchanged, Rows: inTable[j.id].Rows}
		}
		unchanged = true
		return nil
	})
	return unchanged, err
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
	if stage.Stage.AwaitsPass {
		stage.Stage.AwaitsPass, stage.Stage.Whole = false, true
	}
	mayCarry := !stage.Stage.Full && !t.live.Upserted && stage.Stage.Base == t.live.Revision
	var carried []ledger.Entry
	for _, j := range jobs {
		live := inTable[j.id]
		j.result, j.replaces = dest.Result{}, live.Held != "" && live.Held != j.Version()
		j.replacesRows = j.replaces && live.Rows > 0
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
func (l *Loader) canCarry(j *job, e ledger.Entry) bool {
	if e.Since != 0 || e.Due(j.Version()) || e.ReadWith != "" && j.Reading != nil && e.ReadWith != j.Reading.Fingerprint {
		return false
	}
	if l.Options.SkipDuplicates {
		return e.State == ledger.Duplicate || e.State == ledger.Delivered && (e.Original || e.Rows == 0)
	}
	return e.State == ledger.Delivered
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
		if t.live.Stages[name].Dropped = true; name == own || time.Since(t.live.Stages[name].Touched) > rememberLost {
			delete(t.live.Stages, name)
		}
	}
	return nil
}

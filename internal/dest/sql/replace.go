package sql

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/sql/dialect"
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

func (s *staging) use(columns []dialect.Column) {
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

func (s *Sink) stageName() string {
	return fmt.Sprintf("%snext_%016x", ownPrefix, xxh3.HashString(s.db.keyOf(s.name)+"\x00"+s.runID))
}

// destination returns the table that this run's rows go to.
func (t *txn) destination() (_ *target, err error) {
	if t.sink.options.Mode != Replace {
		return t.live, nil
	}
	name := t.sink.stageName()
	if t.stage, err = t.sink.readTarget(t.session, t.sink.beside(name)); err != nil {
		return nil, err
	}
	if t.stage.Stage == nil {
		settled, _ := t.live.Schema.Settle()
		if !t.live.HasRows && !t.live.Fixed && t.live.Schema.IsOpen() {
			settled = t.live.Schema
		}
		t.stage.state = state{Revision: t.live.Revision, Schema: settled, Fixed: t.live.Fixed, Stage: &staging{Base: t.live.Revision}}
	}
	if t.live.Stages[name] == nil {
		if t.live.Stages == nil {
			t.live.Stages = map[string]*stageState{}
		}
		t.live.Stages[name] = &stageState{Began: time.Now()}
	}
	t.live.Stages[name].Touched = time.Now()
	return t.stage, t.alter(t.stage)
}

// withoutCarried carries the files that need not be read, and yields the rest.
func (d *delivery) withoutCarried(ctx context.Context, loads iter.Seq2[*load, error]) iter.Seq2[*load, error] {
	return func(yield func(*load, error) bool) {
		var pending []*load
		flush := func() bool {
			if err := d.write(ctx, func(t *txn) error { return t.carry(pending) }); err != nil {
				yield(nil, err)
				return false
			}
			for _, l := range pending {
				if l.result.Outcome != "" {
					l.report()
				} else if !yield(l, nil) {
					return false
				}
			}
			pending = nil
			return true
		}
		for l := range loads {
			if pending = append(pending, l); len(pending) == groupFiles && !flush() {
				return
			}
		}
		if len(pending) > 0 {
			flush()
		}
	}
}

func (t *txn) carry(loads []*load) error {
	stage, err := t.destination()
	if err != nil {
		return err
	}
	inTable, err := t.readEntries(t.live, filesOf(loads))
	if err != nil {
		return err
	}
	inStage, err := t.readEntries(stage, filesOf(loads))
	if err != nil {
		return err
	}
	mayCarry := !stage.Stage.Full && !t.live.Upserted && stage.Stage.Base == t.live.Revision
	var carried []*entry
	for _, l := range loads {
		live, staged := inTable[l.file], inStage[l.file]
		state := ledger.State(live.state)
		l.result, l.replaces = dest.Result{}, live.heldVersion != "" && live.heldVersion != Escape(l.Version())
		if mayCarry && !staged.stored && live.kept == 0 && !live.status().Due(l.Version()) &&
			(state == ledger.Delivered || state == ledger.Duplicate && t.sink.options.SkipDuplicates) {
			*staged = *live
			staged.table, staged.stored = stage.key, false
			carried = append(carried, new(*staged))
			staged.stored = true
		}
		if !staged.status().Due(l.Version()) {
			l.result = dest.Result{Outcome: dest.Unchanged, Rows: staged.rows}
		}
	}
	return t.writeEntries(carried)
}

// finishReplace swaps the stage in if the run was complete, and drops it otherwise.
func (s *Sink) finishReplace(ctx context.Context, run dest.Run, live *target) (again bool, notes []remedy.Message, err error) {
	const untouched = "the table was left as it was, because "
	if live.Stages[s.stageName()] == nil && run.Selected > 0 && run.Complete {
		return false, nil, nil // an earlier pass has replaced it
	}
	if live.Stages[s.stageName()] == nil && live.table == nil {
		return false, nil, nil
	}
	err = s.write(ctx, func(t *txn) error {
		stage, err := t.destination()
		if err != nil {
			return err
		}
		switch again = stage.owes(s.runID); {
		case again:
			return nil
		case !run.Complete:
			t.tell(remedy.Message{Text: untouched + "not every file could be loaded"})
		case run.Selected == 0:
			t.tell(remedy.Message{Text: untouched + "no file is selected"})
		default:
			if again, err = t.swap(); err != nil || again && stage.Stage.Full {
				return err
			}
		}
		notes = t.notes
		return t.dropStages()
	})
	if err != nil && ctx.Err() == nil && s.db.Classify(err) == dialect.Refused {
		err = errors.Join(fmt.Errorf("%s%w", untouched, err), s.write(ctx, (*txn).dropStages))
	}
	return again, notes, err
}

// swap makes the table what the stage says, or reports that the run must start over.
func (t *txn) swap() (again bool, err error) {
	live, stage, files := t.live, t.stage, t.sink.own(ledgerTable)
	var carried, staged, unsure, held int64
	err = t.each(`SELECT
			count(CASE WHEN table_name = ? AND revision <= ? THEN 1 END), count(CASE WHEN table_name = ? AND revision > ? THEN 1 END),
			count(CASE WHEN table_name = ? AND state = ? THEN 1 END), count(CASE WHEN table_name = ? AND (loaded_at <> 0 OR state <> ?) THEN 1 END)
		FROM `+files+" WHERE table_name IN (?, ?)",
		[]any{stage.key, stage.Stage.Base, stage.key, stage.Stage.Base, stage.key, string(ledger.Forgotten), live.key, string(ledger.Skipped), stage.key, live.key},
		[]any{&carried, &staged, &unsure, &held}, func() {})
	switch {
	case err != nil:
		return false, err
	case live.Stages[stage.key].Lost || live.Revision != stage.Stage.Base || unsure > 0:
		stage.Stage.Full = false // another run got in between, or a file went away before its second reading
		return true, nil
	case staged == 0 && carried == held:
		return false, nil
	case carried > 0 && live.table != nil && (!live.has(schema.FileColumn) || t.sink.options.SkipDuplicates):
		// The carried rows cannot be told from the others, or may now be duplicates.
		stage.Stage.Full = true
		return true, t.exec("DELETE FROM "+files+" WHERE table_name = ? AND (revision <= ? OR state = ?)", stage.key, stage.Stage.Base, string(ledger.Duplicate))
	}

	next, notes := stage.Schema, []remedy.Message(nil)
	if live.HasRows = live.HasRows || stage.HasRows; live.HasRows {
		next, notes = next.Settle()
	}
	t.tell(notes...)
	if err := t.tellOfDropped(); err != nil {
		return false, err
	}
	if err := t.migrate(live, next); err != nil {
		return false, err
	}
	if err := t.swapRows(carried > 0); err != nil {
		return false, err
	}
	live.Revision = max(stage.Revision, live.Revision+1)
	if err := errors.Join(t.swapEntries(), t.forgetKeys()); err != nil {
		return false, err
	}
	return false, fault.At("table.swapped")
}

// tellOfDropped points out the rows that a swap takes away, since a run that
// loads nothing would otherwise seem to have done nothing.
func (t *txn) tellOfDropped() error {
	var files int64
	err := t.each(fmt.Sprintf(`SELECT count(*) FROM %s f WHERE table_name = ? AND row_count > 0
		AND NOT EXISTS (SELECT 1 FROM %[1]s s WHERE s.table_name = ? AND s.file = f.file)`, t.sink.own(ledgerTable)),
		[]any{t.live.key, t.stage.key}, []any{&files}, func() {})
	if files > 0 {
		t.tell(remedy.Message{Text: "removed the rows of " + english.Plural(int(files), "file", "") + " no longer selected"})
	}
	return err
}

func (t *txn) swapRows(anyCarried bool) error {
	live, stage := t.live, t.stage
	if live.table == nil {
		return nil
	}
	table := t.traits.Table(live.name)
	where, args := "", []any(nil)
	if file, _ := live.stamp(schema.FileColumn); anyCarried {
		where = fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s f WHERE f.table_name = ? AND f.revision <= ? AND f.file = %s)",
			t.sink.own(ledgerTable), fmt.Sprintf(t.traits.Exact, t.traits.Name(live.name.Table)+"."+t.traits.Name(file.Name)))
		args = []any{stage.key, stage.Stage.Base}
	}
	if err := t.exec("DELETE FROM "+table+where, args...); err != nil {
		return err
	}
	var from, to []dialect.Column
	for _, name := range stage.Stage.Used {
		actual, ok := live.table.Find(name)
		if name == schema.FileColumn || name == schema.LoadedAtColumn {
			if actual, ok = live.stamp(name); !ok {
				continue
			}
		} else if !ok {
			return fmt.Errorf("the column %q was dropped while the run was loading it; run again", name)
		}
		from, to = append(from, dialect.Column{Name: name}), append(to, actual)
	}
	if len(to) == 0 {
		return nil
	}
	return t.exec(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", table, t.traits.Names("", to), t.traits.Names("", from), t.traits.Table(stage.name)))
}

// swapEntries makes the stage's ledger the table's. Skipped files stay skipped.
func (t *txn) swapEntries() error {
	files, skipped := t.sink.own(ledgerTable), string(ledger.Skipped)
	err := t.exec(fmt.Sprintf(`DELETE FROM %s WHERE table_name = ?
		AND (state <> ? OR file IN (SELECT file FROM (SELECT DISTINCT file FROM %[1]s WHERE table_name = ?) staged))`, files), t.live.key, skipped, t.stage.key)
	if err == nil {
		err = t.exec("UPDATE "+files+" SET loaded_at = 0, kept = 0, row_count = 0, hash = '', hash_key = 0 WHERE table_name = ?", t.live.key)
	}
	if err == nil {
		err = t.exec("UPDATE "+files+" SET table_name = ? WHERE table_name = ?", t.live.key, t.stage.key)
	}
	return err
}

// dropStages drops this run's stage, and any that has lain idle since this run began.
func (t *txn) dropStages() error {
	own, began := t.sink.stageName(), time.Now()
	if mine := t.live.Stages[own]; mine != nil {
		began = mine.Began
	}
	t.stage = nil
	var doomed []string
	for name, stage := range t.live.Stages {
		if name == own || stage.Touched.Before(began) {
			doomed, stage.Lost = append(doomed, name), true
			if err := errors.Join(t.deleteOwn(ledgerTable, name), t.deleteOwn(stateTable, name)); err != nil {
				return err
			}
		}
	}
	// Dropping may commit, so all that matters is saved first.
	if err := t.save(); err != nil {
		return err
	}
	for _, name := range doomed {
		if err := t.exec("DROP TABLE IF EXISTS " + t.sink.own(name)); err != nil {
			return err
		}
		if name == own || time.Since(t.live.Stages[name].Touched) > rememberLost {
			delete(t.live.Stages, name)
		}
	}
	return nil
}

package load

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// restoreKeys gives each vacated key to the newest other file that has it. The
// table remembers only whether there is one, so files are read from the newest
// back until none is missing. Where rank does not follow the files, all are read.
func (t *txn) restoreKeys(to *target, merger Merger, except []string, exhaustive bool) error {
	vacancies, err := merger.Vacancies()
	if err != nil || vacancies.Shared == 0 || vacancies.Open == 0 && !exhaustive {
		return err
	}
	excepted := map[string]bool{}
	for _, id := range except {
		excepted[id] = true
	}
	var others []ledger.Entry
	for e, err := range entries(to.tx.Page, ledger.Query{}) {
		if err != nil {
			return err
		}
		if isOwn(e) && e.Original { // an earlier file of some name, whose rows were kept
			e.ID = e.Path
			others = append(others, e)
		} else if e.Rows > 0 && !excepted[e.ID] {
			others = append(others, e)
		}
	}
	options := to.Upserts.Options
	slices.SortFunc(others, options.compareRanks)
	for _, e := range slices.Backward(others) {
		if err := t.mergeAgain(to, options, e); err != nil {
			// Without %w, since a missing file must not pass for the one being loaded.
			return fmt.Errorf("some of its keys may return to %q, which cannot be read as it was loaded: %s; put that file back, or unload it too", e.ID, err.Error())
		}
		if vacancies, err = merger.Vacancies(); err != nil || vacancies.Open == 0 && !exhaustive {
			return err
		}
	}
	return nil
}

// mergeAgain offers the table the rows of a file that it has had.
func (t *txn) mergeAgain(to *target, options Options, e ledger.Entry) error {
	f, err := t.reopen(to, e)
	if err != nil {
		return err
	}
	rules, err := t.rulesFor(options)
	if err != nil {
		return err
	}
	rules.Strict, rules.MaxBadRows = false, math.MaxInt32 // it passed once, and its bad rows were rejected then
	against, err := viewOf(to, options, rules)
	if err != nil {
		return err
	}
	j := newJob(f, silence{}, f.Size > t.StreamAbove)
	defer j.discard()
	read := func() { j.read(t.ctx, f.Source, func() *view { return against }, func(int) bool { return true }) }
	if read(); j.rest != nil {
		if j.survey(); j.err == nil {
			read()
		}
	}
	var fits bool
	switch j.positions, fits = j.converter.Positions(to.Schema); {
	case j.err != nil:
		return j.err
	case j.hash != e.Hash:
		return errors.New("it has changed")
	case !fits:
		return errors.New("it no longer fits the table's columns")
	}
	j.entry, j.restoring = e, true
	merge := to.merge(options)
	merge.Restoring = true
	if err := to.tx.Write(Write{Merge: merge, Insert: to.inserts([]*job{j}, to.rankers(options))}); err != nil || j.rest == nil {
		return err
	}
	return j.rest.err
}

func (t *txn) reopen(to *target, e ledger.Entry) (f dest.File, err error) {
	recipes := to.Upserts.Recipes[e.ReadWith]
	if e.ReadWith == "" { // it was loaded before readings were remembered
		recipes = slices.Concat(slices.Collect(maps.Values(to.Upserts.Recipes))...)
	}
	err = errors.New("the table does not say how it was read")
	for i := 0; i < len(recipes) && err != nil && t.Reopen != nil; i++ {
		f, err = t.Reopen(t.ctx, recipes[i], e)
	}
	return f, err
}

// silence is the observer of a reading that is no delivery.
type silence struct{}

func (silence) Moved(int64)         {}
func (silence) Done(dest.Result)    {}
func (silence) Note(remedy.Message) {}

package load

import (
	"errors"
	"maps"
	"math"
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// A keySearch says which files may have a claim to the keys that were vacated.
type keySearch struct {
	// except has the files that vacated them, or that have just been merged.
	except []string
	// fill takes in every file for as long as a key is vacant.
	fill bool
	// above takes in every file from this rank up.
	above int64
}

// restoreKeys gives each vacated key to the newest other file that has it. The
// table remembers only whether there is one, so files are read from the newest
// back until none is missing. Where a sequence ranks the rows, all are read.
func (t *txn) restoreKeys(to *target, merger Merger, search keySearch) error {
	options := to.Upserts.Options
	vacancies, err := merger.Vacancies()
	wanted := func(rank int64) bool {
		return vacancies.Shared > 0 && (options.Sequence != "" || search.fill && vacancies.Open > 0 || rank >= search.above && search.above != math.MaxInt64)
	}
	if err != nil || !wanted(math.MaxInt64) {
		return err
	}
	excepted := map[string]bool{}
	for _, id := range search.except {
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
	slices.SortFunc(others, options.compareRanks)
	for _, e := range slices.Backward(others) {
		if !wanted(e.Rank) {
			break
		}
		if err := t.mergeAgain(to, options, e); err != nil {
			return err
		}
		if vacancies, err = merger.Vacancies(); err != nil {
			return err
		}
	}
	return nil
}

// cannotRestore does not wrap err, since a missing file must not pass for the one being loaded.
func cannotRestore(e ledger.Entry, err error) error {
	return &Refusal{remedy.Errorf("some of its keys may return to %q, which cannot be read as it was loaded (%s); put that file back, or %v it too",
		e.ID, err.Error(), remedy.Command("unload"))}
}

// mergeAgain offers the table the rows of a file that it has had.
func (t *txn) mergeAgain(to *target, options Options, e ledger.Entry) error {
	f, err := t.reopen(to, e)
	if err != nil {
		return cannotRestore(e, err)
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
		return cannotRestore(e, j.err)
	case j.hash != e.Hash:
		return cannotRestore(e, errors.New("it has changed"))
	case !fits:
		return cannotRestore(e, errors.New("it no longer fits the table's columns"))
	}
	j.entry, j.restoring = e, true
	merge := to.merge(options)
	merge.Restoring = true
	if err := to.write(Write{Merge: merge, Insert: to.inserts([]*job{j}, to.rankers(options))}); err != nil || j.rest == nil || j.rest.err == nil {
		return err
	}
	return cannotRestore(e, j.rest.err)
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

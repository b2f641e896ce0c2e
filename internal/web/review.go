package web

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// A firstRunView shows what the draft's next run would do.
type firstRunView struct {
	service.DryRun
	// err ended the dry run.
	err error
	// questions are what the user must agree to.
	questions []string
}

// refused reports whether the run would fail for a mistake in the transfer itself.
func (v firstRunView) refused() bool { return errors.As(v.err, new(*invalid.Field)) }

func (a *app) showFirstRun(r *request, w *wizard) (templ.Component, error) {
	var v firstRunView
	if v.DryRun, v.err = a.service.TryTransfer(r.ctx, w.Share.ID, w.draft); v.err != nil && !fitToShow(v.err) {
		return nil, v.err
	}
	v.questions = destructions(w.draft.TransferEntity, v.Summary, v.err == nil && !v.Partial)
	for _, e := range w.draft.TransferEntity {
		if len(e.Key) == 0 || v.err != nil {
			continue
		}
		// A dry run reads no file.
		if sample, err := a.service.Sample(r.ctx, w.Share.ID, e, "", 0); err == nil && sample.Names("key") {
			v.questions = append(v.questions, "Fail "+sample.File+": "+sample.Spelled(asLabel).Problem)
		}
	}
	return firstRunPanel(v), nil
}

// destructions says what a run would destroy. Unless its dry run is complete, whatever might be is named.
func destructions(entities []engine.Entity, s engine.Summary, complete bool) (all []string) {
	amount := func(n int64, noun string) string {
		return pick(complete, count(n, noun), pick(n > 0, "at least "+count(n, noun), "an unknown number of "+pick(noun == "copy", "copies", noun+"s")))
	}
	var archives []string
	for _, e := range entities {
		if t := s.Of(e.Table); e.Mode == "replace" && (!complete || t.Removed > 0) {
			all = append(all, fmt.Sprintf("Replace what %s holds: remove %s", e.Table, amount(t.Removed, "row")))
		}
		if e.Mirror && (!complete || s.Deleted > 0) {
			all = append(all, "Delete "+amount(s.Deleted, "copy")+" whose source file is gone")
		}
		if e.ArchiveTo != "" && (!complete || s.Archived+s.Delivered > 0) && !slices.Contains(archives, e.ArchiveTo) {
			archives = append(archives, e.ArchiveTo)
		}
	}
	if len(archives) > 0 {
		all = append(all, "Move "+amount(s.Archived, "file")+" out of the source, to "+strings.Join(archives, " and "))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// mayAsk reports whether the draft must wait for its dry run, and for an answer to any question, before it is saved.
func (w *wizard) mayAsk() bool {
	hasKey := func(e engine.Entity) bool { return len(e.Key) > 0 }
	return slices.ContainsFunc(w.draft.TransferEntity, hasKey) || len(destructions(w.draft.TransferEntity, engine.Summary{}, false)) > 0
}

// tableLines returns the dry run's line for each table, if there are several.
func (v firstRunView) tableLines() (lines []string) {
	for _, table := range slices.Sorted(maps.Keys(v.Tables)) {
		lines = append(lines, table+": "+count(v.Tables[table].Delivered, "file"))
	}
	return pick(len(lines) > 1, lines, nil)
}

func (a *app) saveTransfer(r *request, w *wizard) (_ templ.Component, err error) {
	if w.mayAsk() && r.PostFormValue("agreed") == "" {
		return nil, service.Conflict("nothing is saved yet: under “The next run”, agree to what it will do")
	}
	var saved catalog.Transfer
	if w.draft.ID == "" {
		saved.Paused = w.draft.Paused
		w.copyInto(&saved)
		saved, err = a.service.CreateTransfer(r.ctx, w.Share.ID, saved)
	} else {
		saved, err = a.service.UpdateTransfer(service.IfMatch(r.ctx, w.ETag), w.draft.ID, func(t *catalog.Transfer) error {
			w.copyInto(t)
			return nil
		})
	}
	if errors.Is(err, service.ErrStale) {
		return nil, service.Conflict("nothing was saved, because this transfer has been changed since you began to edit it; choose Edit on its page again, and repeat your change")
	}
	if err == nil && r.PostForm.Has("run") {
		// The transfer is saved either way, and its page offers to run it.
		if run, err := a.service.StartRun(r.ctx, saved.ID, catalog.Window{}); err == nil {
			return r.goTo(runPath(run.ID), nil)
		}
	}
	return r.goTo(transferPath(saved.ID), err)
}

// copyInto sets the fields that the wizard decides, and leaves those that the service keeps.
func (w *wizard) copyInto(t *catalog.Transfer) {
	t.Name, t.TransferEntity, t.Schedule, t.Expect = w.draft.Name, w.draft.TransferEntity, w.draft.Schedule, w.draft.Expect
	t.NotifyOnDelivery, t.Memory.Recipes = w.draft.NotifyOnDelivery, w.recipesInUse()
}

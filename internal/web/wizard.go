package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// The wizard keeps nothing on the server. Its form holds the whole draft as JSON,
// and each request lays the visible fields over that, does one action, and
// renders the form again. The sender picks the parts of the answer that it needs.
// draft.js keeps the form across a reload.
type wizard struct {
	catalog.Route
	draft catalog.Transfer
	memory
	step step
	// focus is the ID of the element that is to take the focus, if that must move.
	focus string

	developer *developerText // in developer mode
	editor    *globEditor    // while one entry's globs are open

	// mistake is what keeps the user from going on.
	mistake error
	// refusal says why the latest action could not be done.
	refusal error
}

const wizardID = "wizard"

type step int

const (
	filesStep step = iota
	destinationStep
	scheduleStep
	reviewStep
)

var stepNames = []string{"Files", "Destination", "Schedule", "Review"}

var errNothingSelected = errors.New("tick at least one folder or file")

func (w *wizard) takesRows() bool { return w.Share.Destination.TakesRows() }

func (a *app) addWizard() {
	a.handle("GET /shares/{id}/transfers/new", writer, func(r *request) (templ.Component, error) {
		return a.startWizard(r, catalog.Transfer{Share: r.id()})
	})
	a.handle("GET /transfers/{id}/edit", writer, func(r *request) (templ.Component, error) {
		t, err := a.service.Transfer(r.ctx, r.id())
		if err != nil {
			return nil, err
		}
		return a.startWizard(r, t)
	})
	a.handleWizard("", a.act)
	a.handleWizard("/preview", a.showPreview)
	a.handleWizard("/sample", a.showSample)
	a.handleWizard("/first-run", a.showFirstRun)
	a.handleWizard("/save", a.saveTransfer)
}

func (a *app) startWizard(r *request, t catalog.Transfer) (_ templ.Component, err error) {
	w := &wizard{draft: t, memory: memory{ETag: t.ETag(), Run: t.ID == "", Recipes: t.Memory.Recipes}}
	if w.Route, err = a.routeOf(r.ctx, t.Share); err != nil {
		return nil, err
	}
	if t.ID == "" && r.Form.Has("kinds") {
		if err := a.startFromScan(r, w); err != nil {
			return nil, err
		}
	}
	w.mistake = a.check(r, w)
	return wizardPage(w), nil
}

func (a *app) handleWizard(path string, h func(*request, *wizard) (templ.Component, error)) {
	a.handle("POST /shares/{id}/wizard"+path, writer, func(r *request) (_ templ.Component, err error) {
		w := &wizard{step: r.step("step")}
		if w.Route, err = a.routeOf(r.ctx, r.id()); err != nil {
			return nil, err
		}
		if json.Unmarshal([]byte(r.PostFormValue("draft")), &w.draft) != nil || json.Unmarshal([]byte(r.PostFormValue("memory")), &w.memory) != nil {
			return nil, invalid.Fieldf("", "the draft is damaged; leave this page and open it again")
		}
		w.mistake = a.readFields(r, w)
		return h(r, w)
	})
}

func (r *request) step(name string) step {
	n, _ := strconv.Atoi(r.FormValue(name))
	return min(max(step(n), filesStep), reviewStep)
}

// readFields lays the fields of the step that was showing over the draft.
func (a *app) readFields(r *request, w *wizard) error {
	switch w.step {
	case filesStep:
		if r.PostForm.Has("json") && r.FormValue("do") != "discard" {
			return a.readDeveloperText(r, w)
		}
		if at, ok := r.position("editing", len(w.draft.TransferEntity)); ok {
			w.editor = readGlobEditor(r, w, at)
		}
	case destinationStep:
		return w.readDestination(r.PostForm)
	case scheduleStep:
		return w.readSchedule(r)
	case reviewStep:
		w.draft.Name = r.text("name")
		if r.PostForm.Has("offers-run") {
			w.Run = r.PostForm.Has("run")
		}
	}
	return nil
}

// check returns the first mistake in what the steps up to the current one decide.
func (a *app) check(r *request, w *wizard) error {
	t := w.draft
	switch {
	case len(t.TransferEntity) == 0:
		return errNothingSelected
	case w.step == filesStep:
		return w.checkSelections(t.TransferEntity...)
	case w.step == destinationStep:
		t = catalog.Transfer{TransferEntity: t.TransferEntity}
	case w.step == scheduleStep:
		t.Name = ""
	}
	return a.service.ValidateTransfer(r.ctx, w.Share.ID, t)
}

// checkSelections looks only at which files the entries pick.
func (w *wizard) checkSelections(entities ...engine.Entity) error {
	_, err := engine.Transfer{Datastore: w.Datastore.Datastore, TransferEntity: entities}.Wants()
	return err
}

// act does what the request's "do" names. With none, it only checks the form.
func (a *app) act(r *request, w *wizard) (templ.Component, error) {
	action := r.FormValue("do")
	at, isEntry := r.position("at", len(w.draft.TransferEntity))
	switch {
	case w.developer != nil && w.developer.mistake != nil: // nothing but discarding leads on from here
	case w.editor != nil:
		w.actOnEditor(r, action)
	case action == "go":
		a.goToStep(r, w, r.step("to"))
	case action == "mode":
		w.switchMode()
	case action == "discard":
		w.focus = "mode"
	case action == "toggle":
		w.toggle(target{r.FormValue("path"), r.FormValue("alias")})
	case !isEntry:
	case action == "remove":
		w.remove(at)
	case action == "globs":
		w.editor = openGlobEditor(w, at)
		w.focusGlob(0)
	case action == "columns":
		w.refusal = a.openColumns(r, w, at)
	case action == "split":
		w.refusal = a.splitByKind(r, w, at)
	default:
		w.actOnDestination(r, action, at)
	}
	if w.refusal != nil && !fitToShow(w.refusal) {
		return nil, w.refusal
	}
	w.mistake = cmp.Or(w.mistake, a.check(r, w))
	if w.step == reviewStep {
		saved, err := a.service.AsSaved(r.ctx, w.Share.ID, w.draft)
		if err != nil {
			return nil, err
		}
		w.draft.NextRunAt = saved.NextRunAt
	}
	return wizardBody(w, r.origin()), nil
}

// goToStep goes back freely, and forward as far as the first step with a mistake.
func (a *app) goToStep(r *request, w *wizard, to step) {
	from := w.step
	if to < from {
		w.step, w.mistake = to, nil
	}
	for w.step < to && w.mistake == nil && a.check(r, w) == nil {
		w.step++
	}
	if w.step != from {
		w.developer, w.focus = nil, "step"
	}
}

package web

import (
	"github.com/a-h/templ"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

const recentRuns = 10

func (a *app) addTransfers() {
	a.handle("GET /transfers/{id}", reader, a.showTransfer)
	a.handle("POST /transfers/{id}/runs", writer, func(r *request) (templ.Component, error) {
		return a.startRun(r, catalog.Window{})
	})
	a.handle("POST /transfers/{id}/backfill", writer, a.backfill)
	a.handle("POST /transfers/{id}/pause", writer, func(r *request) (templ.Component, error) {
		_, err := a.service.SetPaused(r.ctx, r.id(), r.FormValue("paused") != "")
		return r.reload(err)
	})
	a.handle("POST /transfers/{id}/delete", writer, func(r *request) (templ.Component, error) {
		t, err := a.service.Transfer(r.ctx, r.id())
		if err != nil {
			return nil, err
		}
		return r.goTo(sharePath(t.Share), a.service.DeleteTransfer(r.ctx, t.ID))
	})
}

func transferPath(id string) string { return "/transfers/" + id }

func (a *app) startRun(r *request, window catalog.Window) (templ.Component, error) {
	run, err := a.service.StartRun(r.ctx, r.id(), window)
	return r.goTo(runPath(run.ID), err)
}

func (a *app) backfill(r *request) (templ.Component, error) {
	window := catalog.Window{ModifiedAfter: r.text("modifiedAfter"), ModifiedBefore: r.text("modifiedBefore")}
	if window == (catalog.Window{}) { // the service would take it for an ordinary run
		return nil, invalid.Fieldf("modifiedAfter", "give the window's start, its end, or both")
	}
	return a.startRun(r, window)
}

func (a *app) showTransfer(r *request) (templ.Component, error) {
	t, err := a.service.Transfer(r.ctx, r.id())
	if err != nil {
		return nil, err
	}
	route, err := a.routeOf(r.ctx, t.Share)
	if err != nil {
		return nil, err
	}
	flags, err := a.flags(r.ctx, route.Datastore.ID)
	if err != nil {
		return nil, err
	}
	recent, err := a.activityOf(r, service.RunFilter{Transfer: t.ID, HideIdle: true}, recentRuns)
	return transferPage(route, t, flagsOn(t.ID, flags), recent), err
}

package web

import (
	"github.com/a-h/templ"

	"example.com/sluice/internal/catalog"
	"example.com/sluice/internal/service"
)

const recentRuns = 10

func (a *app) addTransfers() {
	a.handle("GET /transfers/{id}", reader, a.showTransfer)
	a.handle("POST /transfers/{id}/runs", writer, func(r *request) (templ.Component, error) {
		run, err := a.service.StartRun(r.ctx, r.id(), catalog.Window{ModifiedAfter: r.text("modifiedAfter"), ModifiedBefore: r.text("modifiedBefore")})
		return r.goTo(runPath(run.ID), err)
	})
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

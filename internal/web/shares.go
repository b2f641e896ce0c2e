package web

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

const rowsPerPage = 50

func (a *app) addShares() {
	a.handle("GET /shares", reader, a.listShares)
	a.handle("GET /shares/{id}", reader, a.showShare)
	a.handle("GET /shares/new", writer, a.showShareForm)
	a.handle("GET /shares/{id}/edit", writer, a.showShareForm)
	a.handle("GET /endpoint", writer, showEndpointFields)
	a.handle("POST /shares", writer, a.createShare)
	a.handle("POST /shares/{id}", writer, a.updateShare)
	a.handle("POST /shares/test", writer, a.testDestination)
	a.handle("POST /shares/{id}/delete", writer, func(r *request) (templ.Component, error) {
		return r.goTo("/shares", a.service.DeleteShare(r.ctx, r.id()))
	})
}

func sharePath(id string) string { return "/shares/" + id }

// routeOf returns a share with its datastore.
func (a *app) routeOf(ctx context.Context, shareID string) (route catalog.Route, err error) {
	if route.Share, err = a.service.Share(ctx, shareID); err == nil {
		route.Datastore, err = a.service.Datastore(ctx, route.Share.Datastore)
	}
	return route, err
}

// latestRun returns a list of one run, or of none.
func (a *app) latestRun(ctx context.Context, filter service.RunFilter) ([]catalog.Run, error) {
	page, err := a.service.Runs(ctx, filter, catalog.Paging{Limit: 1})
	return page.Items, err
}

type shareRow struct {
	catalog.Route
	latest []catalog.Run
}

func (a *app) listShares(r *request) (templ.Component, error) {
	shares, err := a.service.Shares(r.ctx, "", r.paging(rowsPerPage))
	if err != nil {
		return nil, err
	}
	rows := make([]shareRow, len(shares.Items))
	for i, share := range shares.Items {
		if rows[i].Route, err = a.routeOf(r.ctx, share.ID); err != nil {
			return nil, err
		}
		if rows[i].latest, err = a.latestRun(r.ctx, service.RunFilter{Share: share.ID}); err != nil {
			return nil, err
		}
	}
	return sharesPage(rows, r.nextPage(shares.Next)), nil
}

type transferRow struct {
	catalog.Transfer
	latest []catalog.Run
	flags  []flag
}

func (a *app) showShare(r *request) (templ.Component, error) {
	route, err := a.routeOf(r.ctx, r.id())
	if err != nil {
		return nil, err
	}
	transfers, err := a.service.Transfers(r.ctx, r.id(), r.paging(rowsPerPage))
	if err != nil {
		return nil, err
	}
	flags, err := a.flags(r.ctx, route.Datastore.ID)
	if err != nil {
		return nil, err
	}
	rows := make([]transferRow, len(transfers.Items))
	for i, t := range transfers.Items {
		rows[i] = transferRow{Transfer: t, flags: flagsOn(t.ID, flags)}
		if rows[i].latest, err = a.latestRun(r.ctx, service.RunFilter{Transfer: t.ID}); err != nil {
			return nil, err
		}
	}
	return sharePage(route, rows, r.nextPage(transfers.Next)), nil
}

func (a *app) showShareForm(r *request) (templ.Component, error) {
	if r.id() != "" {
		share, err := a.service.Share(r.ctx, r.id())
		return shareFormPage(share, nil), err
	}
	datastores, err := everything(func(p catalog.Paging) (catalog.Page[catalog.Datastore], error) { return a.service.Datastores(r.ctx, p) })
	sources := []choice{{"", "Connect a new source"}}
	for _, d := range datastores {
		sources = append(sources, choice{d.ID, d.Name + " (" + d.URL + ")"})
	}
	return shareFormPage(catalog.Share{Datastore: r.FormValue("datastore")}, sources), err
}

func (r *request) fillShare(share *catalog.Share) {
	share.Name = r.text("name")
	share.Destination.URL, share.Destination.Credentials = r.login(destinationSide)
}

// createShare also saves the source as a datastore, if it is a new one.
func (a *app) createShare(r *request) (templ.Component, error) {
	share := catalog.Share{Datastore: r.FormValue("datastore")}
	undo := func() error { return nil }
	if share.Datastore == "" {
		var d catalog.Datastore
		d.URL, d.Credentials = r.login(sourceSide)
		d.Name = nameFor(d.URL)
		d, err := a.service.CreateDatastore(r.ctx, d)
		if err != nil {
			return nil, onSourceSide(err)
		}
		share.Datastore, undo = d.ID, func() error { return a.service.DeleteDatastore(context.WithoutCancel(r.ctx), d.ID) }
	}
	r.fillShare(&share)
	share, err := a.service.CreateShare(r.ctx, share)
	if err != nil {
		return nil, errors.Join(err, undo())
	}
	return r.goTo(sharePath(share.ID), nil)
}

// nameFor names a datastore after the last part of its URL.
func nameFor(url string) string {
	url, _, _ = strings.Cut(connect.Redact(url), "?")
	return cmp.Or(strings.Trim(path.Base(url), "./"), "Source")
}

// onSourceSide gives a mistake in a datastore's connection the name of its form field.
func onSourceSide(err error) error {
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && (mistake.Path == "url" || mistake.Path == "credentials") {
		return invalid.Under(sourceSide, err)
	}
	return err
}

func (a *app) updateShare(r *request) (templ.Component, error) {
	_, err := a.service.UpdateShare(r.unlessStale(), r.id(), func(share *catalog.Share) error {
		r.fillShare(share)
		return nil
	})
	return r.goTo(sharePath(r.id()), err)
}

// testDestination tests a form's destination, with the stored credentials of the share that it edits.
func (a *app) testDestination(r *request) (_ templ.Component, err error) {
	var share catalog.Share
	if id := r.FormValue("share"); id != "" {
		if share, err = a.service.Share(r.ctx, id); err != nil {
			return nil, err
		}
	}
	r.fillShare(&share)
	result, err := a.service.TestDestination(r.ctx, share)
	return connectionResult(result), err
}

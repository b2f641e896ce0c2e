package web

import (
	"errors"
	"maps"
	"time"

	"github.com/a-h/templ"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func (a *app) addDatastores() {
	a.handle("GET /datastores", reader, func(r *request) (templ.Component, error) {
		list, err := a.service.Datastores(r.ctx, r.paging(rowsPerPage))
		return datastoresPage(list.Items, r.nextPage(list.Next)), err
	})
	a.handle("GET /datastores/new", writer, func(*request) (templ.Component, error) { return newDatastorePage(), nil })
	a.handleDatastore("GET /datastores/{id}", reader, func(_ *request, v datastoreView) (templ.Component, error) { return filesPage(v), nil })
	a.handleDatastore("GET /datastores/{id}/settings", writer, func(_ *request, v datastoreView) (templ.Component, error) { return settingsPage(v), nil })
	a.handleDatastore("GET /datastores/{id}/changes", reader, a.showChanges)
	a.handle("GET /datastores/{id}/folder", reader, a.showFolder)
	a.handle("GET /datastores/{id}/members", reader, a.showMembers)
	a.handle("POST /datastores", writer, a.createDatastore)
	a.handle("POST /datastores/test", writer, a.testDatastore)
	a.handle("POST /datastores/{id}", writer, a.updateDatastore)
	a.handle("POST /datastores/{id}/delete", writer, func(r *request) (templ.Component, error) {
		return r.goTo("/datastores", a.service.DeleteDatastore(r.ctx, r.id()))
	})
	a.handleDatastore("POST /datastores/{id}/scan", writer, func(r *request, v datastoreView) (templ.Component, error) {
		_, err := a.service.Scan(r.ctx, v.ID, v.folder)
		return r.goTo(v.at("/changes"), err)
	})
	a.handleDatastore("POST /datastores/{id}/scan/save", writer, func(r *request, v datastoreView) (templ.Component, error) {
		shown, err := time.Parse(time.RFC3339Nano, r.FormValue("at"))
		if err != nil {
			return nil, invalid.Fieldf("", "load this page again, and then save its scan")
		}
		_, err = a.service.SaveScan(r.ctx, v.ID, v.folder, shown)
		return r.goTo(v.at(""), err)
	})
}

func datastorePath(id string) string { return "/datastores/" + id }

// A datastoreView is what the tabs of a datastore's page share.
type datastoreView struct {
	catalog.Datastore
	// folder is the one that the user is in: empty, or ending in a slash.
	folder string
	flags  []flag
}

// at returns the address of another of the datastore's pages, for the same folder.
func (v datastoreView) at(page string, query ...string) string {
	return address(datastorePath(v.ID)+page, append(query, "path", v.folder)...)
}

// trail links to each folder from the top down to this one.
func (v datastoreView) trail(page string) []link {
	at := datastoreView{Datastore: v.Datastore}
	trail := []link{{v.Name, at.at(page)}}
	for i, c := range v.folder {
		if c == '/' {
			name := v.folder[len(at.folder):i]
			at.folder = v.folder[:i+1]
			trail = append(trail, link{name, at.at(page)})
		}
	}
	return trail
}

func (a *app) handleDatastore(route string, needs role, h func(*request, datastoreView) (templ.Component, error)) {
	a.handle(route, needs, func(r *request) (_ templ.Component, err error) {
		v := datastoreView{folder: r.FormValue("path")}
		if v.Datastore, err = a.service.Datastore(r.ctx, r.id()); err != nil {
			return nil, err
		}
		if v.flags, err = a.flags(r.ctx, v.ID); err != nil {
			return nil, err
		}
		return h(r, v)
	})
}

func (r *request) fillDatastore(d *catalog.Datastore) (err error) {
	d.Name = r.text("name")
	d.URL, d.Credentials = r.login(sourceSide)
	if r.PostForm.Has("layout") {
		if d.Layout, err = parseLayout(r.PostFormValue("layout")); err != nil {
			return invalid.Under("layout", err)
		}
	}
	form := maps.Clone(r.PostForm)
	form.Del("layout")
	return readOptions(form, "", d.Reading, &d.Reading)
}

func (a *app) createDatastore(r *request) (templ.Component, error) {
	var d catalog.Datastore
	if err := r.fillDatastore(&d); err != nil {
		return nil, err
	}
	d, err := a.service.CreateDatastore(r.ctx, d)
	return r.goTo(datastorePath(d.ID), onSourceSide(err))
}

// updateDatastore asks, about a new URL, whether it has the files that were delivered already.
func (a *app) updateDatastore(r *request) (templ.Component, error) {
	d, err := a.service.Datastore(r.ctx, r.id())
	if err != nil {
		return nil, err
	}
	transfers, err := a.service.TransfersFrom(r.ctx, d.ID)
	if err != nil {
		return nil, err
	}
	url, _ := connect.SplitSecrets(r.text(sourceSide + ".url"))
	switch answer := r.FormValue("files"); {
	case url == d.URL || len(transfers) == 0 || answer == "others":
		_, err = a.service.UpdateDatastore(r.unlessStale(), d.ID, r.fillDatastore)
	case answer == "same":
		err = a.service.MoveDatastore(r.unlessStale(), d.ID, r.fillDatastore)
	default:
		return sameFilesQuestion(d.URL, len(transfers)), nil
	}
	return r.goTo(datastorePath(d.ID), onSourceSide(err))
}

// testDatastore tests a saved datastore, a form's new one, or with "edited" a form's changes to a saved one.
func (a *app) testDatastore(r *request) (_ templ.Component, err error) {
	var d catalog.Datastore
	if id := r.FormValue("datastore"); id != "" {
		if d, err = a.service.Datastore(r.ctx, id); err != nil {
			return nil, err
		}
	}
	if d.ID == "" || r.FormValue("edited") != "" {
		d.URL, d.Credentials = r.login(sourceSide)
	}
	result, err := a.service.TestDatastore(r.ctx, d)
	return connectionResult(result), onSourceSide(err)
}

func (a *app) showChanges(r *request, v datastoreView) (templ.Component, error) {
	report, err := a.service.LatestScan(r.ctx, v.ID, v.folder)
	if errors.Is(err, service.ErrNotFound) {
		return changesPage(v, report, tableProposal{}), nil
	} else if err != nil {
		return nil, err
	}
	proposal, err := a.proposeTables(r, v.ID, report.Result)
	return changesPage(v, report, proposal), err
}

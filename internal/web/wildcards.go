package web

import (
	"context"
	"slices"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/pattern"
)

const (
	// namesToPropose is one page of a listing. A scan proposes from the whole folder.
	namesToPropose = 1000
	maxProposals   = 8
	matchesShown   = 8
)

func (a *app) addWildcards() {
	a.handleDatastore("GET /datastores/{id}/wildcards", reader, func(r *request, v datastoreView) (templ.Component, error) {
		return wildcardsPage(v, wildcardForm{alias: r.FormValue("alias"), value: r.FormValue("value"), editing: r.FormValue("editing") != ""},
			r.FormValue("saved") != ""), nil
	})
	a.handleDatastore("GET /datastores/{id}/wildcards/proposals", writer, a.proposeWildcards)
	a.handle("GET /datastores/{id}/wildcards/matches", writer, a.showWildcardMatches)
	a.handleDatastore("POST /datastores/{id}/wildcards", writer, a.saveWildcard)
	a.handleDatastore("POST /datastores/{id}/wildcards/delete", writer, a.deleteWildcard)
	a.handle("POST /transfers/{id}/move", writer, func(r *request) (templ.Component, error) {
		_, err := a.service.MoveToAlias(r.ctx, r.id(), service.Move{Alias: r.FormValue("alias"), Table: r.FormValue("table")})
		return r.goTo(transferPath(r.id()), err)
	})
}

type wildcardForm struct {
	alias, value string
	editing      bool
}

func (a *app) saveWildcard(r *request, v datastoreView) (templ.Component, error) {
	alias := r.text("alias")
	if v.Wildcards[alias] != "" && r.FormValue("editing") == "" {
		return nil, invalid.Fieldf("alias", "there is already a wildcard named %q; edit it, or choose another alias", alias)
	}
	if _, err := pattern.Compile(pattern.Options{Wildcard: r.text("value")}); err != nil {
		return nil, invalid.Fieldf("value", "correct the mistake that is marked above")
	}
	_, err := a.service.SetWildcard(r.ctx, v.ID, alias, r.text("value"))
	return r.goTo(v.at("/wildcards", "saved", "1"), err)
}

// deleteWildcard does not reload, since the page's address may name the wildcard.
func (a *app) deleteWildcard(r *request, v datastoreView) (templ.Component, error) {
	_, err := a.service.DeleteWildcard(r.ctx, v.ID, r.FormValue("alias"))
	return r.goTo(v.at("/wildcards"), err)
}

func (a *app) showWildcardMatches(r *request) (templ.Component, error) {
	value := r.text("value")
	if value == "" {
		return wildcardHelp(), nil
	}
	if _, err := pattern.Compile(pattern.Options{Wildcard: value}); err != nil {
		return problem(err), nil
	}
	found, err := a.familyIn(r, engine.Selection{Wildcard: value}, matchesShown)
	return wildcardMatches(found.Preview), err
}

func (a *app) proposeWildcards(r *request, v datastoreView) (templ.Component, error) {
	aliases, err := scan.NewAliases(v.Wildcards)
	if err != nil {
		return nil, err
	}
	page, err := a.service.Browse(r.ctx, v.ID, v.folder, catalog.Paging{Limit: namesToPropose})
	var names []string
	var folders []service.FolderEntry
	for _, e := range page.Items {
		if e.Type == "folder" {
			folders = append(folders, e)
		} else if len(aliases.Claim(e.Name)) == 0 {
			names = append(names, e.Name)
		}
	}
	return proposalList(v, firstFew(pattern.Propose(names), maxProposals), firstFew(folders, maxProposals)), err
}

func firstFew[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// A flag marks a transfer that names one file of a family which an alias now stands for.
type flag struct {
	service.Swallowed
	title string
}

// flags returns one flag for each pair of transfer and alias.
func (a *app) flags(ctx context.Context, datastoreID string) (flags []flag, err error) {
	swallowed, err := a.service.Swallowed(ctx, datastoreID)
	if err != nil {
		return nil, err
	}
	for _, s := range slices.CompactFunc(swallowed, func(a, b service.Swallowed) bool { return a.Transfer == b.Transfer && a.Alias == b.Alias }) {
		t, err := a.service.Transfer(ctx, s.Transfer)
		if err != nil {
			return nil, err
		}
		flags = append(flags, flag{s, transferTitle(t)})
	}
	return flags, nil
}

func flagsOn(transferID string, flags []flag) []flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return f.Transfer != transferID })
}

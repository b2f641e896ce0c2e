package web

import (
	"cmp"
	"context"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

var ledgerStates = []choice{
	{"", "Any"}, {"delivered", "Delivered"}, {"failed", "Failed"}, {"skipped", "Skipped"}, {"forgotten", "Forgotten"},
	{"marked", "Marked"}, {"duplicate", "Duplicate"}, {"archived", "Archived"}, {"superseded", "Superseded"}, {"unloaded", "Unloaded"},
}

type ledgerSearch struct{ transfer, file, state, cursor string }

func (r *request) ledgerSearch() ledgerSearch {
	return ledgerSearch{r.FormValue("transfer"), r.text("file"), r.FormValue("state"), r.FormValue("cursor")}
}

func (s ledgerSearch) at(path string) string {
	return address(path, "transfer", s.transfer, "file", s.file, "state", s.state, "cursor", s.cursor)
}

func (a *app) showLedger(r *request) (templ.Component, error) {
	transfers, err := everything(func(p catalog.Paging) (catalog.Page[catalog.Transfer], error) {
		return a.service.Transfers(r.ctx, "", p)
	})
	search := r.ledgerSearch()
	var choices []choice
	for _, t := range transfers {
		choices, search.transfer = append(choices, choice{t.ID, transferTitle(t)}), cmp.Or(search.transfer, t.ID)
	}
	return ledgerPage(choices, search), err
}

type ledgerResults struct {
	ledgerSearch
	entities []engine.Entity
	fates    []service.Fate
	// unexplained is why there are no fates. The ledger can be read without the store.
	unexplained error
	records     []engine.Record
	next        string
}

func (a *app) searchLedger(r *request) (templ.Component, error) {
	v := ledgerResults{ledgerSearch: r.ledgerSearch()}
	t, err := a.service.Transfer(r.ctx, v.transfer)
	if err != nil {
		return nil, err
	}
	page, err := a.service.Ledger(r.ctx, t.ID, service.LedgerQuery{Contains: v.file, State: ledger.State(v.state)}, r.paging(rowsPerPage))
	if err != nil {
		return nil, err
	}
	v.entities, v.records = t.TransferEntity, page.Items
	if following := v.ledgerSearch; page.Next != "" {
		following.cursor = page.Next
		v.next = following.at("/runs/ledger")
	}
	if v.file != "" {
		v.fates, v.unexplained = a.service.ExplainFile(r.ctx, t.ID, v.file)
		if v.unexplained != nil && !fitToShow(v.unexplained) {
			return nil, v.unexplained
		}
		// Text that finds records but names no file was only a search.
		if len(v.records) > 0 && (len(v.fates) == 0 || !v.fates[0].Exists) {
			v.fates, v.unexplained = nil, nil
		}
	}
	return ledgerResultsView(v), nil
}

func (a *app) handleLedgerChange(name string, change func(context.Context, string, service.Choice) (int64, error)) {
	a.handle("POST /transfers/{id}/"+name, writer, func(r *request) (templ.Component, error) {
		_, err := change(r.ctx, r.id(), service.Choice{Files: []string{r.FormValue("file")}, Table: r.FormValue("table")})
		return r.reload(err)
	})
}

func (a *app) relocate(r *request) (templ.Component, error) {
	_, err := a.service.Relocate(r.ctx, r.id(), service.Relocation{From: r.text("from")})
	return r.reload(err)
}

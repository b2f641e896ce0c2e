package web

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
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

func (a *app) addLedger() {
	a.handle("GET /runs/ledger", reader, a.showLedger)
	a.handle("GET /runs/ledger/results", reader, a.searchLedger)
	a.handle("GET /runs/ledger/verdicts", reader, a.explainFile)
	a.handleLedgerChange("forget", a.service.Forget)
	a.handleLedgerChange("skip", a.service.Skip)
	a.handleLedgerChange("unload", a.unload)
	a.handle("POST /transfers/{id}/relocate", writer, a.relocate)
}

func (a *app) showLedger(r *request) (templ.Component, error) {
	transfers, err := everything(func(p catalog.Paging) (catalog.Page[catalog.Transfer], error) {
		return a.service.Transfers(r.ctx, "", p)
	})
	search := r.ledgerSearch()
	var choices []choice
	for _, t := range transfers {
		choices, search.transfer = append(choices, choice{t.ID, a.distinctTitle(r.ctx, t)}), cmp.Or(search.transfer, t.ID)
	}
	return ledgerPage(choices, search), err
}

type ledgerResults struct {
	ledgerSearch
	records []engine.Record
	next    string
}

func (a *app) searchLedger(r *request) (templ.Component, error) {
	v := ledgerResults{ledgerSearch: r.ledgerSearch()}
	page, err := a.service.Ledger(r.ctx, v.transfer, service.LedgerQuery{Contains: v.file, State: ledger.State(v.state)}, r.paging(rowsPerPage))
	v.records = page.Items
	if following := v.ledgerSearch; page.Next != "" {
		following.cursor = page.Next
		v.next = following.at("/runs/ledger")
	}
	return ledgerResultsView(v), err
}

// explainFile is apart from the records, since only it needs the source.
func (a *app) explainFile(r *request) (templ.Component, error) {
	search := r.ledgerSearch()
	t, err := a.service.Transfer(r.ctx, search.transfer)
	if err != nil {
		return nil, err
	}
	fates, err := a.service.ExplainFile(r.ctx, t.ID, search.file)
	known := slices.ContainsFunc(fates, func(f service.Diagnosis) bool { return f.Exists || f.Record != nil })
	if !known && r.FormValue("found") != "" && (err == nil || errors.As(err, new(*invalid.Field))) {
		return templ.NopComponent, nil // text that finds records but names no file was only a search
	}
	// Of an entry that does not select a file there is nothing to say, once another does.
	return verdicts(t, search.file, slices.DeleteFunc(slices.Clone(fates), func(f service.Diagnosis) bool {
		return !f.Selected && slices.ContainsFunc(fates, func(other service.Diagnosis) bool { return other.Selected && other.Path == f.Path })
	})), err
}

func (a *app) handleLedgerChange(name string, change func(context.Context, string, service.Choice) (int64, error)) {
	a.handle("POST /transfers/{id}/"+name, writer, func(r *request) (templ.Component, error) {
		changed, err := change(r.ctx, r.id(), service.Choice{Files: []string{r.FormValue("file")}, Table: r.FormValue("table")})
		if err == nil && changed == 0 {
			err = service.Conflict("nothing was changed, since the file's record is no longer as shown; load this page again")
		}
		return r.reload(err)
	})
}

func (a *app) unload(ctx context.Context, transferID string, files service.Choice) (int64, error) {
	return a.service.Unload(ctx, transferID, service.Unloading{Choice: files})
}

func (a *app) relocate(r *request) (templ.Component, error) {
	_, err := a.service.Relocate(r.ctx, r.id(), service.Relocation{From: r.text("from")})
	return r.reload(err)
}

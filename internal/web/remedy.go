package web

import (
	"slices"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func (a *app) addRemedies() {
	a.handleTrial("GET /transfers/{id}/remedy", func(r *request, v trial) (templ.Component, error) {
		return remedyPage(v), setOption(v.option(), proposal(v.option(), r.FormValue("value")))
	})
	a.handleTrial("POST /transfers/{id}/remedy/sample", a.showTrial)
	a.handleTrial("POST /transfers/{id}/remedy", a.saveTrial)
}

func isReading(name string) bool {
	return slices.ContainsFunc(option.All(&engine.Reading{}), func(o option.Option) bool { return o.Name == name })
}

// canTry reports whether an option only changes how files are read, so that a sample shows all that it does.
func canTry(name string) bool {
	return isReading(name) && name != "layout" || name == "type" || name == "rename"
}

// remediesToTry returns those of a failure's remedies that get a button.
func remediesToTry(remedies []remedy.Remedy) (offered []remedy.Remedy) {
	for _, r := range remedies {
		if canTry(r.Option) && !slices.Contains(offered, r) {
			offered = append(offered, r)
		}
	}
	return offered
}

// A trial is a failed file, and the entry that reads it with one option open to change.
type trial struct {
	transfer          catalog.Transfer
	file, table, name string
	entry             *engine.Entity
	// place is the entry's in the transfer.
	place int
}

func (v trial) option() option.Option { return option.Named(v.entry, v.name) }

func (v trial) at(page string, query ...string) string {
	return address(transferPath(v.transfer.ID)+"/remedy"+page, append(query, "file", v.file, "table", v.table, "option", v.name)...)
}

// A failedFile is one that a transfer could not load, with the remedies that its error names.
type failedFile struct {
	transfer, path, table string
	remedies              []remedy.Remedy
}

func failureIn(transferID string, r engine.Report) failedFile {
	return failedFile{transferID, r.Path, r.Table, r.Remedies}
}

// failureOf has no remedies unless the file is still failed.
func failureOf(transferID string, r engine.Record) failedFile {
	return failedFile{transferID, r.Path, r.Table, pick(r.State == ledger.Failed, r.Remedies, nil)}
}

func (f failedFile) trialPath(r remedy.Remedy) string {
	v := trial{file: f.path, table: f.table, name: r.Option}
	v.transfer.ID = f.transfer
	return v.at("", "value", r.Value)
}

func (a *app) handleTrial(route string, h func(*request, trial) (templ.Component, error)) {
	a.handle(route, writer, func(r *request) (_ templ.Component, err error) {
		query := r.URL.Query()
		v := trial{file: query.Get("file"), table: query.Get("table"), name: query.Get("option")}
		if !canTry(v.name) {
			return nil, service.ErrNotFound
		}
		if v.transfer, err = a.service.Transfer(r.ctx, r.id()); err != nil {
			return nil, err
		}
		route, err := a.routeOf(r.ctx, v.transfer.Share)
		if err != nil {
			return nil, err
		}
		if v.place, err = a.service.EntryFor(r.ctx, v.transfer, v.file, v.table); err != nil {
			return nil, err
		}
		// The entry is a copy, so that the transfer keeps its ETag.
		if v.entry = new(v.transfer.TransferEntity[v.place]); isReading(v.name) {
			v.option().Value.Set(option.Named(route.Datastore.ReadingFor(*v.entry), v.name).Value)
		}
		return h(r, v)
	})
}

// proposal returns what an option's field holds once a remedy has been taken.
func proposal(o option.Option, value string) string {
	switch {
	case isSwitch(o):
		return pick(shown(o) == "", "on", "")
	case value == "":
		return shown(o)
	case takesLines(o):
		return strings.TrimPrefix(shown(o)+"\n"+value, "\n")
	}
	return value
}

// read sets the option from the form. An empty field overrides the datastore's value too.
func (v trial) read(r *request) error {
	posted := append([]string{""}, r.PostForm[v.name]...)
	if err := setOption(v.option(), posted[len(posted)-1]); err != nil {
		return invalid.Under(v.name, err)
	}
	if isReading(v.name) && v.option().Value.IsZero() && !slices.Contains(v.entry.Cleared, v.name) {
		v.entry.Cleared = append(slices.Clone(v.entry.Cleared), v.name)
	}
	return nil
}

func (a *app) showTrial(r *request, v trial) (templ.Component, error) {
	if err := v.read(r); err != nil {
		return nil, err
	}
	sample, err := a.service.Sample(r.ctx, v.transfer.Share, *v.entry, v.file, sampleRows)
	return samplePanel(sampleView{Sample: sample}), err
}

func (a *app) saveTrial(r *request, v trial) (templ.Component, error) {
	if err := v.read(r); err != nil {
		return nil, err
	}
	if v.transfer.Paused {
		return nil, service.Conflict("the transfer is paused; resume it first")
	}
	_, err := a.service.UpdateTransfer(r.unlessStale(), v.transfer.ID, func(t *catalog.Transfer) error {
		for i := range t.TransferEntity {
			if e := &t.TransferEntity[i]; i == v.place {
				*e = *v.entry
			} else if e.Table == v.entry.Table { // entries that merge must load alike
				e.Loading = v.entry.Loading
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	retry, err := a.service.RetryFile(r.ctx, v.transfer.ID, v.file)
	return r.goTo(runPath(retry.ID), err)
}

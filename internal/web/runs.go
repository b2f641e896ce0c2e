package web

import (
	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func (a *app) addRuns() {
	a.handle("GET /runs", reader, func(r *request) (templ.Component, error) {
		filter := service.RunFilter{Status: catalog.Status(r.FormValue("status")), HideIdle: r.FormValue("idle") == ""}
		all, err := a.activityOf(r, filter, rowsPerPage)
		return runsPage(all), err
	})
	a.handle("GET /runs/{id}", reader, a.showRun)
	a.handle("POST /runs/{id}/cancel", writer, func(r *request) (templ.Component, error) {
		_, err := a.service.CancelRun(r.ctx, r.id())
		return r.reload(err)
	})
	a.handle("POST /runs/{id}/retry", writer, func(r *request) (templ.Component, error) {
		run, err := a.service.RetryRun(r.ctx, r.id())
		return r.goTo(runPath(run.ID), err)
	})
}

func runPath(id string) string { return "/runs/" + id }

type runView struct {
	catalog.Run
	title      string
	outcome    dest.Outcome
	files      []engine.Report
	self, next string
}

func (a *app) showRun(r *request) (_ templ.Component, err error) {
	v := runView{outcome: dest.Outcome(r.FormValue("outcome")), self: r.URL.RequestURI()}
	if v.Run, err = a.service.Run(r.ctx, r.id()); err != nil {
		return nil, err
	}
	if r.partial() && v.Finished() { // the last poll: the buttons change too
		return r.reload(nil)
	}
	t, err := a.service.Transfer(r.ctx, v.Transfer)
	if err != nil {
		return nil, err
	}
	files, err := a.service.RunFiles(r.ctx, v.ID, v.outcome, r.paging(rowsPerPage))
	v.title, v.files, v.next = a.distinctTitle(r.ctx, t), files.Items, r.nextPage(files.Next)
	return runPage(v), err
}

// handled counts the due files that have an outcome.
func handled(s engine.Summary) int64 { return min(s.Handled(), s.Due) }

// resultInWords says what a run has done.
func resultInWords(run catalog.Run) string {
	switch {
	case run.Status == catalog.Queued:
		return "Waiting to start"
	case run.Waiting != nil:
		return "Waiting, with " + count(run.Summary.Delivered, "file") + " delivered so far"
	case !run.Finished():
		return count(run.Summary.Delivered, "file") + " delivered so far"
	case run.Status == catalog.Succeeded && run.Summary.Selected+run.Summary.Deleted == 0:
		return "No files were selected"
	case run.Status == catalog.Succeeded || run.Work.Recorded:
		return capital(run.Summary.Line(false))
	}
	stopped := "Stopped early, with " + count(run.Summary.Arrived().Delivered, "file") + " delivered"
	if run.Summary.HeldBack > 0 {
		stopped += " and " + humanize.Comma(run.Summary.HeldBack) + " held back"
	}
	return stopped
}

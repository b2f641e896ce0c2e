package api

import (
	"cmp"
	"context"
	"net/http"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// RunQuery holds the parameters that every list of runs takes.
type RunQuery struct {
	Status   catalog.Status `query:"status" enum:"queued,discovering,processing,succeeded,failed,canceled"`
	HideIdle bool           `query:"hideIdle" doc:"leave out the polls and events that found nothing to do"`
	catalog.Paging
}

func (a *api) addRuns() {
	s := a.service
	handle(a, operation{id: "startRun", route: "POST /v1/transfers/{id}/runs", summary: "Start a run, or a backfill over a window", status: http.StatusCreated},
		func(ctx context.Context, in *byIDWithBody[*catalog.Window]) (catalog.Run, error) {
			return s.StartRun(ctx, in.ID, *cmp.Or(in.Body, &catalog.Window{}))
		})
	handle(a, operation{id: "listTransferRuns", route: "GET /v1/transfers/{id}/runs", summary: "List a transfer's runs, newest first"},
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
			RunQuery
		}) (catalog.Page[catalog.Run], error) {
			return s.Runs(ctx, service.RunFilter{Transfer: in.ID, Status: in.Status, HideIdle: in.HideIdle}, in.Paging)
		})
	handle(a, operation{id: "listRuns", route: "GET /v1/runs", summary: "List all runs, newest first"},
		func(ctx context.Context, in *struct {
			Share string `query:"share" doc:"only this share's"`
			RunQuery
		}) (catalog.Page[catalog.Run], error) {
			return s.Runs(ctx, service.RunFilter{Share: in.Share, Status: in.Status, HideIdle: in.HideIdle}, in.Paging)
		})
	handleID(a, operation{id: "getRun", route: "GET /v1/runs/{id}", summary: "Read a run"}, s.Run)
	handleDelete(a, operation{id: "deleteRun", route: "DELETE /v1/runs/{id}", summary: "Delete the record of a run that has ended"}, s.DeleteRun)
	handleID(a, operation{id: "cancelRun", route: "POST /v1/runs/{id}/cancel", summary: "Stop a run"}, s.CancelRun)
	handleID(a, operation{id: "retryRun", route: "POST /v1/runs/{id}/retry", summary: "Start a run for the files that this one left", status: http.StatusCreated}, s.RetryRun)
	handle(a, operation{id: "listRunFiles", route: "GET /v1/runs/{id}/files", summary: "List a run's files, with each one's outcome"},
		func(ctx context.Context, in *struct {
			ID      string       `path:"id"`
			Outcome dest.Outcome `query:"outcome" enum:"delivered,held,failed,unchanged,duplicate,ignored,marked,vanished,unsettled,deleted,archived"`
			catalog.Paging
		}) (catalog.Page[engine.Report], error) {
			return s.RunFiles(ctx, in.ID, in.Outcome, in.Paging)
		})
	handle(a, operation{id: "listDays", route: "GET /v1/deliveries", summary: "Count what was delivered each day"},
		func(ctx context.Context, in *struct {
			Transfer string `query:"transfer" doc:"only this transfer's"`
			Days     int    `query:"days" default:"30" minimum:"1" maximum:"1000"`
		}) (catalog.Page[catalog.Day], error) {
			days, err := s.Days(ctx, in.Transfer, in.Days)
			return catalog.Page[catalog.Day]{Items: days}, err
		})
}

package api

import (
	"context"
	"net/http"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func (a *api) addShares() {
	s := a.service
	handle(a, operation{id: "createShare", route: "POST /v1/shares", summary: "Pair a datastore with a destination", status: http.StatusCreated},
		func(ctx context.Context, in *withBody[catalog.Share]) (catalog.Share, error) {
			return s.CreateShare(ctx, in.Body)
		})
	handle(a, operation{id: "listShares", route: "GET /v1/shares", summary: "List shares"},
		func(ctx context.Context, in *struct {
			Datastore string `query:"datastore" doc:"only this datastore's"`
			catalog.Paging
		}) (catalog.Page[catalog.Share], error) {
			return s.Shares(ctx, in.Datastore, in.Paging)
		})
	handleID(a, operation{id: "getShare", route: "GET /v1/shares/{id}", summary: "Read a share"}, s.Share)
	handleChanges(a, "Share", "/v1/shares/{id}", s.UpdateShare)
	handleDelete(a, operation{id: "deleteShare", route: "DELETE /v1/shares/{id}", summary: "Delete a share that has no transfers"}, s.DeleteShare)

	handleID(a, operation{id: "testShare", route: "POST /v1/shares/{id}/test", summary: "Test the connection to a share's destination"},
		func(ctx context.Context, id string) (service.Connection, error) {
			share, err := s.Share(ctx, id)
			if err != nil {
				return service.Connection{}, err
			}
			return s.TestDestination(ctx, share)
		})
	handle(a, operation{id: "previewTransfer", route: "POST /v1/shares/{id}/preview", summary: "Validate a transfer, and show what it would pick", harmless: true},
		func(ctx context.Context, in *byIDWithBody[service.PreviewRequest]) (service.Preview, error) {
			return s.PreviewTransfer(ctx, in.ID, in.Body)
		})
}

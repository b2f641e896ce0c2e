package api

import (
	"context"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func (a *api) addStatus() {
	s := a.service
	handle(a, operation{id: "listStatuses", route: "GET /v1/status", summary: "Say how each transfer is doing"},
		func(ctx context.Context, in *catalog.Paging) (catalog.Page[service.TransferStatus], error) {
			return s.Statuses(ctx, *in)
		})
	handleID(a, operation{id: "getStatus", route: "GET /v1/transfers/{id}/status", summary: "Say how a transfer is doing"}, s.TransferStatus)
}

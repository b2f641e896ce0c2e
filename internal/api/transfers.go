package api

import (
	"context"
	"net/http"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// Changed counts the files whose records an operation has changed.
type Changed struct {
	Files int64 `json:"files"`
}

func (a *api) addTransfers() {
	s := a.service
	handle(a, operation{id: "createTransfer", route: "POST /v1/shares/{id}/transfers", summary: "Add a transfer to a share", status: http.StatusCreated},
		func(ctx context.Context, in *byIDWithBody[catalog.Transfer]) (catalog.Transfer, error) {
			return s.CreateTransfer(ctx, in.ID, in.Body)
		})
	handle(a, operation{id: "listShareTransfers", route: "GET /v1/shares/{id}/transfers", summary: "List a share's transfers"},
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
			catalog.Paging
		}) (catalog.Page[catalog.Transfer], error) {
			return s.Transfers(ctx, in.ID, in.Paging)
		})
	handle(a, operation{id: "listTransfers", route: "GET /v1/transfers", summary: "List all transfers"},
		func(ctx context.Context, in *catalog.Paging) (catalog.Page[catalog.Transfer], error) {
			return s.Transfers(ctx, "", *in)
		})
	handleID(a, operation{id: "getTransfer", route: "GET /v1/transfers/{id}", summary: "Read a transfer"}, s.Transfer)
	handleChanges(a, "Transfer", "/v1/transfers/{id}", s.UpdateTransfer)
	handleDelete(a, operation{id: "deleteTransfer", route: "DELETE /v1/transfers/{id}", summary: "Delete a transfer and its runs"}, s.DeleteTransfer)
	handleID(a, operation{id: "pauseTransfer", route: "POST /v1/transfers/{id}/pause", summary: "Start no more runs"},
		func(ctx context.Context, id string) (catalog.Transfer, error) { return s.SetPaused(ctx, id, true) })
	handleID(a, operation{id: "resumeTransfer", route: "POST /v1/transfers/{id}/resume", summary: "Start runs again"},
		func(ctx context.Context, id string) (catalog.Transfer, error) { return s.SetPaused(ctx, id, false) })
	handle(a, operation{id: "moveToAlias", route: "POST /v1/transfers/{id}/move-to-alias", summary: "Take a wildcard's family in place of its named members"},
		func(ctx context.Context, in *byIDWithBody[service.Move]) (catalog.Transfer, error) {
			return s.MoveToAlias(ctx, in.ID, in.Body)
		})
	a.addLedger()
}

func (a *api) addLedger() {
	s := a.service
	handle(a, operation{id: "searchLedger", route: "GET /v1/transfers/{id}/ledger", summary: "List what the destination has received"},
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
			service.LedgerQuery
			catalog.Paging
		}) (catalog.Page[engine.Record], error) {
			return s.Ledger(ctx, in.ID, in.LedgerQuery, in.Paging)
		})
	handle(a, operation{id: "explainFile", route: "GET /v1/transfers/{id}/explain", summary: "Say why a file was or was not delivered"},
		func(ctx context.Context, in *struct {
			ID   string `path:"id"`
			File string `query:"file" required:"true" doc:"its URL, or its path below the datastore"`
		}) (catalog.Page[service.Diagnosis], error) {
			fates, err := s.ExplainFile(ctx, in.ID, in.File)
			return catalog.Page[service.Diagnosis]{Items: fates}, err
		})
	handle(a, operation{id: "forgetFiles", route: "POST /v1/transfers/{id}/forget", summary: "Have the next run deliver files again"}, counting(s.Forget))
	handle(a, operation{id: "skipFiles", route: "POST /v1/transfers/{id}/skip", summary: "Stop retrying failed files until they change"}, counting(s.Skip))
	handle(a, operation{id: "unloadFiles", route: "POST /v1/transfers/{id}/unload", summary: "Take files' rows out of their tables"}, counting(s.Unload))
	handle(a, operation{id: "relocateFiles", route: "POST /v1/transfers/{id}/relocate", summary: "Record that the datastore's files came from another URL"}, counting(s.Relocate))
}

func counting[T any](change func(context.Context, string, T) (int64, error)) func(context.Context, *byIDWithBody[T]) (Changed, error) {
	return func(ctx context.Context, in *byIDWithBody[T]) (Changed, error) {
		files, err := change(ctx, in.ID, in.Body)
		return Changed{files}, err
	}
}

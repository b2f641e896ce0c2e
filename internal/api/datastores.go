package api

import (
	"context"
	"net/http"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// A Wildcard is a filename wildcard with its alias.
type Wildcard struct {
	Alias string `json:"alias" example:"ClientList.csv"`
	Value string `json:"value" example:"^ExistingClientList_[0-9]{8}_[A-Z]{1}.csv"`
}

func (a *api) addDatastores() {
	s := a.service
	handle(a, operation{id: "createDatastore", route: "POST /v1/datastores", summary: "Add a datastore", status: http.StatusCreated},
		func(ctx context.Context, in *withBody[catalog.Datastore]) (catalog.Datastore, error) {
			return s.CreateDatastore(ctx, in.Body)
		})
	handle(a, operation{id: "listDatastores", route: "GET /v1/datastores", summary: "List datastores"},
		func(ctx context.Context, in *catalog.Paging) (catalog.Page[catalog.Datastore], error) {
			return s.Datastores(ctx, *in)
		})
	handleID(a, operation{id: "getDatastore", route: "GET /v1/datastores/{id}", summary: "Read a datastore"}, s.Datastore)
	handleChanges(a, "Datastore", "/v1/datastores/{id}", s.UpdateDatastore)
	handleDelete(a, operation{id: "deleteDatastore", route: "DELETE /v1/datastores/{id}", summary: "Delete a datastore that has no shares"}, s.DeleteDatastore)

	handleID(a, operation{id: "testDatastore", route: "POST /v1/datastores/{id}/test", summary: "Test the connection to a datastore"},
		func(ctx context.Context, id string) (service.Connection, error) {
			d, err := s.Datastore(ctx, id)
			if err != nil {
				return service.Connection{}, err
			}
			return s.TestDatastore(ctx, d)
		})
	handle(a, operation{id: "browseDatastore", route: "GET /v1/datastores/{id}/browse", summary: "List one level of a folder"},
		func(ctx context.Context, in *struct {
			ID   string `path:"id"`
			Path string `query:"path" doc:"a folder below the datastore's URL"`
			catalog.Paging
		}) (catalog.Page[service.FolderEntry], error) {
			return s.Browse(ctx, in.ID, in.Path, in.Paging)
		})
	handle(a, operation{id: "previewSelection", route: "POST /v1/datastores/{id}/preview", summary: "Show what a selection would pick", harmless: true},
		func(ctx context.Context, in *byIDWithBody[service.PreviewRequest]) (service.Preview, error) {
			return s.Preview(ctx, in.ID, in.Body)
		})
	a.addScans()
	handle(a, operation{id: "setWildcard", route: "POST /v1/datastores/{id}/wildcards", summary: "Add a filename wildcard, or change an alias's"},
		func(ctx context.Context, in *byIDWithBody[Wildcard]) (catalog.Datastore, error) {
			return s.SetWildcard(ctx, in.ID, in.Body.Alias, in.Body.Value)
		})
	handle(a, operation{id: "deleteWildcard", route: "DELETE /v1/datastores/{id}/wildcards/{alias}", summary: "Remove a wildcard that no transfer uses"},
		func(ctx context.Context, in *struct {
			ID    string `path:"id"`
			Alias string `path:"alias"`
		}) (catalog.Datastore, error) {
			return s.DeleteWildcard(ctx, in.ID, in.Alias)
		})
}

package api

import (
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/sluice/internal/service"
)

// A tagged reply is a datastore, a share or a transfer.
type tagged interface{ ETag() string }

// ifMatch hands a request's condition to the service, which checks it under the record's lock.
func ifMatch(ctx huma.Context, next func(huma.Context)) {
	next(huma.WithContext(ctx, service.IfMatch(ctx.Context(), ctx.Header("If-Match"))))
}

type taggedReply[T any] struct {
	ETag string `header:"ETag" doc:"send it as If-Match with a change"`
	Body T
}

// conditions describes If-Match, for the operations that change or delete a record that has an ETag.
func conditions(method, path string) []*huma.Param {
	kind, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/{id}")
	edits := method == http.MethodPut || method == http.MethodPatch || method == http.MethodDelete
	if !edits || kind != "datastores" && kind != "shares" && kind != "transfers" {
		return nil
	}
	return []*huma.Param{{
		Name: "If-Match", In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "The record's ETag. If the record has been edited since, the answer is 412.",
	}}
}

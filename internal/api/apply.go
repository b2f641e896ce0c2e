package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// maxDeclaration holds some thousands of transfers.
const maxDeclaration = 16 << 20

// writtenCredential stands for an engine.Credential in the OpenAPI document.
type writtenCredential struct{}

// Schema implements [huma.SchemaProvider].
func (writtenCredential) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Description: `"${NAME}", or {"file": "PATH"}. The service only stores it.`}
}

func (a *api) addApply() {
	handle(a, operation{id: "apply", route: "POST /v1/apply", summary: "Make the records match a declaration, by name", maxBody: maxDeclaration},
		func(ctx context.Context, in *withBody[service.Declaration]) (catalog.Page[service.RecordChange], error) {
			changes, err := a.service.Apply(ctx, in.Body)
			return catalog.Page[service.RecordChange]{Items: changes}, err
		})
}

package api

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"example.com/sluice/internal/invalid"
)

// A mergePatch is a JSON merge patch, as in RFC 7386.
type mergePatch map[string]json.RawMessage

// Schema describes a mergePatch in the OpenAPI document.
func (mergePatch) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Type: huma.TypeObject, AdditionalProperties: true,
		Description: "The fields to change. Objects are merged, arrays are replaced, and null removes a field.",
	}
}

// handleChanges adds PUT and PATCH for one kind of record.
func handleChanges[T any](a *api, noun, path string, update func(ctx context.Context, id string, edit func(*T) error) (T, error)) {
	name := strings.ToLower(noun)
	handle(a, operation{id: "replace" + noun, route: "PUT " + path, summary: "Replace a " + name},
		func(ctx context.Context, in *byIDWithBody[T]) (T, error) {
			return update(ctx, in.ID, func(record *T) error { *record = in.Body; return nil })
		})
	registry := a.huma.OpenAPI().Components.Schemas
	schema := registry.Schema(reflect.TypeFor[T](), true, noun)
	handle(a, operation{id: "change" + noun, route: "PATCH " + path, summary: "Change some fields of a " + name},
		func(ctx context.Context, in *byIDWithBody[mergePatch]) (T, error) {
			return update(ctx, in.ID, func(record *T) error { return applyPatch(record, in.Body, registry, schema) })
		})
}

// applyPatch holds the patched record to the same schema as the body of a PUT.
func applyPatch[T any](record *T, patch mergePatch, registry huma.Registry, schema *huma.Schema) error {
	before, errBefore := json.Marshal(record)
	changes, errChanges := json.Marshal(patch)
	if err := errors.Join(errBefore, errChanges); err != nil {
		return err
	}
	after, err := jsonpatch.MergePatch(before, changes)
	if err != nil {
		return invalid.Under("", err)
	}
	var generic any
	if err := json.Unmarshal(after, &generic); err != nil {
		return invalid.Under("", err)
	}
	var result huma.ValidateResult
	huma.Validate(registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, generic, &result)
	if detail, ok := errors.AsType[*huma.ErrorDetail](errors.Join(result.Errors...)); ok {
		return &invalid.Field{Path: detail.Location, Problem: detail.Message}
	}
	*record = *new(T)
	return invalid.Under("", json.Unmarshal(after, record))
}

package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service"
)

// maxDetails keeps the reply to a body full of mistakes smaller than the body.
const maxDetails = 20

// problem turns an operation's error into a reply.
func (a *api) problem(ctx context.Context, op operation, err error) error {
	status := service.HTTPStatus(err)
	if field, ok := errors.AsType[*invalid.Field](err); ok {
		place, problem := "body.", remedy.Message{Text: field.Problem, Remedies: field.Named}
		if strings.HasPrefix(op.route, http.MethodGet) {
			place = "query."
		}
		return huma.NewError(status, remedy.Of(field).Spell(remedy.AsField), &huma.ErrorDetail{Location: strings.TrimSuffix(place+field.Path, "."), Message: problem.Spell(remedy.AsField)})
	}
	if status != http.StatusInternalServerError {
		return huma.NewError(status, remedy.Of(err).Spell(remedy.AsField))
	}
	if ctx.Err() == nil {
		a.service.Log.Error("request failed", "operation", op.id, "error", err)
	}
	return huma.NewError(status, "the service has failed; its log says why")
}

// withoutValues keeps a problem from quoting the request, which may hold credentials.
func withoutValues(_ huma.Context, _ string, body any) (any, error) {
	if problem, ok := body.(*huma.ErrorModel); ok {
		problem.Errors = slices.DeleteFunc(problem.Errors, func(detail *huma.ErrorDetail) bool { return detail == nil })
		problem.Errors = problem.Errors[:min(len(problem.Errors), maxDetails)]
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}

// writeProblem answers a request that reaches no operation.
func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail))
}

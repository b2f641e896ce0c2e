package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// harmless is the key of an operation's metadata that opens it to read-only tokens.
const harmless = "harmless"

type tokenKey struct{}

func tokenOf(ctx context.Context) catalog.Token { return ctx.Value(tokenKey{}).(catalog.Token) }

// withToken lets through only the requests that bear a token.
func withToken(s *service.Service, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token, err := catalog.Token{}, service.ErrBadToken
		if strings.EqualFold(scheme, "Bearer") {
			token, err = s.Authenticate(r.Context(), strings.TrimSpace(text))
		}
		switch {
		case errors.Is(err, service.ErrBadToken):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, `send "Authorization: Bearer TOKEN": `+err.Error())
		case err != nil:
			s.Log.Error("checking a token", "error", err)
			writeProblem(w, http.StatusServiceUnavailable, "the catalog cannot be reached")
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tokenKey{}, token)))
		}
	})
}

func (a *api) authorize(ctx huma.Context, next func(huma.Context)) {
	if tokenOf(ctx.Context()).ReadOnly && ctx.Operation().Metadata[harmless] != true {
		_ = huma.WriteErr(a.huma, ctx, http.StatusForbidden, "this token is read-only")
		return
	}
	next(ctx)
}

func (a *api) addTokens() {
	s := a.service
	handle(a, operation{id: "createToken", route: "POST /v1/tokens", summary: "Make a token, and show its secret this once", status: http.StatusCreated},
		func(ctx context.Context, in *withBody[catalog.Token]) (service.IssuedToken, error) {
			return s.CreateToken(ctx, in.Body)
		})
	handle(a, operation{id: "listTokens", route: "GET /v1/tokens", summary: "List tokens"},
		func(ctx context.Context, in *catalog.Paging) (catalog.Page[catalog.Token], error) {
			return s.Tokens(ctx, *in)
		})
	handleDelete(a, operation{id: "revokeToken", route: "DELETE /v1/tokens/{id}", summary: "Revoke a token"}, s.RevokeToken)
}

// Package web is the pages of `sluice serve`. They are rendered on the server
// with templ, htmx swaps parts of them, and every operation is package service's.
package web

//go:generate templ generate

import (
	"context"
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
)

const (
	// maxForm holds the API's largest transfer twice, as a draft and as
	// developer mode's text, with every byte escaped.
	maxForm = 6 << 20

	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

type app struct {
	service  *service.Service
	sessions *sessions
	mux      *http.ServeMux
}

// Mount adds the pages to mux, and returns the path of a link that signs in once.
func Mount(mux *http.ServeMux, s *service.Service) (link string) {
	a := &app{service: s, sessions: newSessions(s), mux: http.NewServeMux()}
	a.mux.HandleFunc("GET /static/{version}/{name}", serveStatic)
	a.addSessions()
	a.addShares()
	a.addDatastores()
	a.addWildcards()
	a.addWizard()
	a.addTransfers()
	a.addRuns()
	a.addLedger()
	a.addRemedies()
	a.handle("GET /{$}", reader, a.showOverview)
	a.handle("/", reader, func(*request) (templ.Component, error) { return nil, service.ErrNotFound })

	protected := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(a.mux, maxForm))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		protected.ServeHTTP(w, r)
	})
	return address("/signin/once", "code", a.sessions.code)
}

// A role says who may use a route.
type role int

const (
	anyone role = iota
	reader      // any token
	writer      // a token that is not read-only
)

// A handler returns a page or a part of one, or nothing after [request.goTo].
type handler func(*request) (templ.Component, error)

var errReadOnly = errors.New("this token is read-only; sign in with another to make changes")

func (a *app) handle(route string, needs role, h handler) {
	a.mux.HandleFunc(route, func(w http.ResponseWriter, plain *http.Request) {
		ctx, cancel := context.WithTimeout(plain.Context(), service.RequestTimeout)
		defer cancel()
		token, err := a.sessions.tokenOf(plain)
		ctx = context.WithValue(ctx, visitorKey{}, visitor{Token: token, theme: themeOf(plain)})
		r := &request{Request: plain, ctx: ctx, reply: w, status: http.StatusOK}

		var view templ.Component
		switch {
		case needs > anyone && errors.Is(err, service.ErrBadToken):
			view, err = r.goTo(address("/signin", "next", r.pagePath()), nil)
		case needs > anyone && err != nil:
		case needs == writer && token.ReadOnly:
			err = errReadOnly
		case r.ParseForm() != nil:
			err = invalid.Fieldf("", "the form is damaged, or over the limit of %d MiB", maxForm>>20)
		default:
			view, err = h(r)
		}
		if err != nil {
			view = a.failure(r, err)
		}
		if view != nil {
			templ.Handler(view, templ.WithStatus(r.status)).ServeHTTP(w, plain.WithContext(context.WithoutCancel(ctx)))
		}
	})
}

func fitToShow(err error) bool { return service.HTTPStatus(err) != http.StatusInternalServerError }

// failure shows an error: as a page, or in place of the part that was asked for.
func (a *app) failure(r *request, err error) templ.Component {
	status := service.HTTPStatus(err)
	if errors.Is(err, errReadOnly) {
		status = http.StatusForbidden
	} else if !fitToShow(err) {
		if r.Context().Err() == nil {
			a.service.Log.Error("answering a page", "route", r.Pattern, "error", err)
		}
		err = errors.New("something went wrong in sluice; its log has the cause")
	}
	if !r.partial() {
		r.status = status
		return errorPage(status, err)
	}
	r.reply.Header().Set("HX-Reselect", ".notice")
	if r.Header.Get("HX-Target") == wizardID { // the draft must outlive the error
		r.reply.Header().Set("HX-Retarget", "#toast")
		r.reply.Header().Set("HX-Reswap", "innerHTML")
	}
	return problem(err)
}

package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// A request is one that has been let in, with its form parsed.
type request struct {
	*http.Request
	ctx    context.Context
	reply  http.ResponseWriter
	status int
}

func (r *request) id() string { return r.PathValue("id") }

// text returns a field without the spaces that pasting brings.
func (r *request) text(name string) string { return strings.TrimSpace(r.FormValue(name)) }

// position reads the place of an item in a list of n.
func (r *request) position(name string, n int) (int, bool) {
	at, err := strconv.Atoi(r.FormValue(name))
	return at, err == nil && 0 <= at && at < n
}

func (r *request) paging(limit int) catalog.Paging {
	return catalog.Paging{Cursor: r.FormValue("cursor"), Limit: limit}
}

// nextPage returns the address of the list's next page, or "" after its last.
func (r *request) nextPage(cursor string) string {
	if cursor == "" {
		return ""
	}
	query := r.URL.Query()
	query.Set("cursor", cursor)
	return r.URL.Path + "?" + query.Encode()
}

// unlessStale returns the context for saving a form, which fails if its record has changed since it was shown.
func (r *request) unlessStale() context.Context {
	return service.IfMatch(r.ctx, r.PostFormValue("etag"))
}

// partial reports whether htmx sent the request.
func (r *request) partial() bool { return r.Header.Get("HX-Request") != "" }

// secure reports whether the browser uses HTTPS, perhaps to a proxy.
func (r *request) secure() bool { return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" }

// origin returns the service's URL as the browser knows it.
func (r *request) origin() string { return pick(r.secure(), "https://", "http://") + r.Host }

// pagePath returns the path and query of the page that the user is on, or is going to.
func (r *request) pagePath() string {
	page, err := url.Parse(cmp.Or(r.Header.Get("HX-Current-URL"), r.RequestURI))
	if err != nil {
		return "/"
	}
	return page.RequestURI()
}

// goTo sends the browser to a page, unless the operation before it has failed.
func (r *request) goTo(path string, err error) (templ.Component, error) {
	switch {
	case err != nil:
	case r.partial():
		r.reply.Header().Set("HX-Redirect", path)
	default:
		http.Redirect(r.reply, r.Request, path, http.StatusSeeOther)
	}
	return nil, err
}

// reload is goTo for the page that the user is on.
func (r *request) reload(err error) (templ.Component, error) {
	if err == nil {
		r.reply.Header().Set("HX-Refresh", "true")
	}
	return nil, err
}

// address adds a query to a path, from pairs of name and value. It leaves out empty values.
func address(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// everything reads all the pages of a list.
func everything[T any](list func(catalog.Paging) (catalog.Page[T], error)) (all []T, err error) {
	for paging := (catalog.Paging{Limit: 1000}); ; {
		page, err := list(paging)
		all = append(all, page.Items...)
		if paging.Cursor = page.Next; err != nil || page.Next == "" {
			return all, err
		}
	}
}

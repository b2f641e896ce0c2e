package web

import (
	"slices"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
)

// A kind is a sort of store or destination, as a form offers it.
type kind struct {
	name, label, icon string
	// prefix starts its URLs.
	prefix, example, help string
	credentials           []string
}

func storeKind(k *connect.Kind) kind {
	offered := kind{k.Scheme, k.Label, pick(k.Server, "server", "cloud"), k.Scheme + "://", k.Example, k.Help, k.Credentials}
	if k.Scheme == "" {
		offered.name, offered.icon, offered.prefix = "folder", "folder", ""
	}
	return offered
}

func tableKind(k *dest.Kind) kind {
	offered := kind{k.Name, k.Label, "database", k.Prefixes[0] + "//", k.Example, k.Help, slices.Concat(k.Credentials, []string{dest.HashKeyCredential})}
	switch {
	case k.Home == dest.InFile:
		offered.prefix = ""
	case !strings.HasPrefix(k.Example, offered.prefix):
		offered.icon, offered.prefix = "stack", k.Prefixes[0]
	}
	return offered
}

// kindsFor returns what one side of a share can be.
func kindsFor(side string) (kinds []kind) {
	for _, k := range connect.Kinds {
		kinds = append(kinds, storeKind(k))
	}
	if side != sourceSide {
		for _, k := range dest.Kinds {
			kinds = append(kinds, tableKind(k))
		}
	}
	return kinds
}

func kindNamed(name string) kind {
	kinds := kindsFor(destinationSide)
	return kinds[max(slices.IndexFunc(kinds, func(k kind) bool { return k.name == name }), 0)]
}

func kindOf(url string) kind {
	if k, _ := dest.Find(url); k.TakesRows() {
		return tableKind(k)
	}
	if a, err := connect.Parse(url); err == nil {
		return storeKind(connect.KindOf(a.Scheme))
	}
	scheme, _, _ := strings.Cut(url, ":")
	return storeKind(connect.KindOf(scheme))
}

// The sides of a share. Each starts the names of its form fields.
const (
	sourceSide      = "source"
	destinationSide = "destination"
)

// An endpoint is one side's part of a form. Credentials never go back to the browser.
type endpoint struct {
	side, url string
	kind      kind
	// stored names the credentials that the service holds.
	stored []string
}

func endpointOf(side, url string, stored []string) endpoint {
	return endpoint{side: side, url: url, kind: kindOf(url), stored: stored}
}

func showEndpointFields(r *request) (templ.Component, error) {
	side := r.FormValue("side")
	k := kindNamed(r.FormValue(side + ".kind"))
	return endpointFields(endpoint{side: side, url: k.prefix, kind: k}), nil
}

// login reads one side's fields. Credentials are nil where the stored ones are to stay.
func (r *request) login(side string) (url string, credentials map[string]string) {
	credentials = map[string]string{}
	for field := range r.PostForm {
		if name, ok := strings.CutPrefix(field, side+".credentials."); ok && r.PostFormValue(field) != "" {
			credentials[name] = r.PostFormValue(field)
		}
	}
	if len(credentials) == 0 && r.PostFormValue(side+".forget") == "" {
		credentials = nil
	}
	return r.text(side + ".url"), credentials
}

package web

import (
	"slices"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest/sql"
)

// A kind is a sort of store or database, as a form offers it.
type kind struct {
	name, label, icon string
	// prefix starts its URLs.
	prefix, example, help string
}

var kinds = []kind{
	{"folder", "Local folder", "folder", "", "/data/inbox", "A folder under one of the service's --allow-path folders."},
	{connect.S3, "Amazon S3", "cloud", "s3://", "s3://bucket/path/", "For another server that speaks S3, add ?endpoint=URL."},
	{connect.GCS, "Google Cloud", "cloud", "gs://", "gs://bucket/path/", "A Cloud Storage bucket, or a folder in one."},
	{connect.Azure, "Azure Blob", "cloud", "az://", "az://container/path/?account=NAME", "A container, or a folder in one."},
	{connect.SFTP, "SFTP", "server", "sftp://", "sftp://user@host/outbox/", "The host must be in known_hosts, or add ?host-key=SHA256:…"},
	{"postgres", "PostgreSQL", "database", "postgres://", "postgres://user@host/database", "Rows are loaded into tables."},
	{"mysql", "MySQL", "database", "mysql://", "mysql://user@host/database", "Rows are loaded into tables."},
	{"embedded", "DuckDB, SQLite", "database", "", "/data/warehouse.duckdb", "A .duckdb or .sqlite file under an --allow-path folder. It is made if need be."},
	{"parquet", "Parquet", "stack", "parquet:", "parquet:s3://bucket/lake/", "Rows are written as Parquet files, in a folder for each table."},
}

// storeKinds is how many of the kinds hold files, and so can be a source.
const storeKinds = 5

func kindNamed(name string) kind {
	return kinds[max(slices.IndexFunc(kinds, func(k kind) bool { return k.name == name }), 0)]
}

func kindOf(url string) kind {
	if _, embedded := sql.LocalPath(url); embedded {
		return kindNamed("embedded")
	}
	if a, err := connect.Parse(url); err == nil && a.Scheme != "" {
		return kindNamed(a.Scheme)
	}
	scheme, _, _ := strings.Cut(url, ":")
	return kindNamed(strings.Replace(scheme, "postgresql", "postgres", 1))
}

func (k kind) credentials() []string {
	if k.name == "postgres" || k.name == "mysql" {
		return []string{"password"}
	}
	return connect.CredentialNames(k.name)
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

func (e endpoint) kinds() []kind { return pick(e.side == sourceSide, kinds[:storeKinds], kinds) }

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

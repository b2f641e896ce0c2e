package sql

import (
	"path/filepath"
	"strings"
)

// An engine is a kind of database.
type engine string

const (
	engineDuckDB   engine = "duckdb"
	enginePostgres engine = "postgres"
	engineMySQL    engine = "mysql"
	engineSQLite   engine = "sqlite"
)

var (
	schemes = map[string]engine{
		"duckdb": engineDuckDB, "postgres": enginePostgres, "postgresql": enginePostgres,
		"mysql": engineMySQL, "mariadb": engineMySQL, "sqlite": engineSQLite, "sqlite3": engineSQLite,
	}
	extensions = map[string]engine{
		".duckdb": engineDuckDB, ".ddb": engineDuckDB, ".sqlite": engineSQLite, ".sqlite3": engineSQLite,
	}
)

// engineOf returns the engine that url names, if any, and the path of its file
// if it is embedded.
func engineOf(url string) (kind engine, path string) {
	scheme, rest, found := strings.Cut(url, ":")
	switch kind = schemes[strings.ToLower(scheme)]; {
	case found && (kind == engineDuckDB || kind == engineSQLite):
		return kind, strings.TrimPrefix(rest, "//")
	case found && kind != "":
		return kind, ""
	case strings.Contains(url, "://") || scheme == "parquet" && found:
		return "", ""
	}
	if kind = extensions[strings.ToLower(filepath.Ext(url))]; kind == "" {
		return "", ""
	}
	return kind, url
}

// IsDatabase reports whether url names a database rather than a store:
// postgres://…, mysql://…, FILE.duckdb, FILE.sqlite, duckdb:FILE or sqlite:FILE.
func IsDatabase(url string) bool {
	kind, _ := engineOf(url)
	return kind != ""
}

// LocalPath returns the file of an embedded database.
func LocalPath(url string) (path string, embedded bool) {
	kind, path := engineOf(url)
	return path, kind == engineDuckDB || kind == engineSQLite
}

package dest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// HashKeyCredential is the credential that keys hashed columns, in any destination of rows.
const HashKeyCredential = "hashKey"

// A Home says where a kind of destination lives.
type Home int

const (
	// InFolder is a folder in any store, whose URL follows the kind's prefix.
	InFolder Home = iota
	// InFile is one file on this machine, which one process has at a time.
	InFile
	// OnServer is a server or a catalog that the whole URL names.
	OnServer
)

// A Kind is a sort of destination. All that the commands, the API and the pages
// know of it is here, and all that it does is in its driver.
type Kind struct {
	// Driver names the package under transfer/driver that links it. Name is
	// the same, unless the driver serves several kinds.
	Name, Driver string
	Home         Home
	// Prefixes start its URLs, the usual one first. Extensions end its paths.
	Prefixes, Extensions []string
	// Credentials are the names that it takes besides those of its folder's store.
	Credentials []string
	// Partitions and SizesFiles say that it takes the options partitionBy and fileSize.
	Partitions, SizesFiles bool
	// OneWriter says that of two deliveries to a table at once, one must start over.
	OneWriter bool
	// Label, Example and Help offer it in a form, and Form in a message.
	Label, Example, Help, Form string
}

// Copies is the kind of any URL that no other kind claims: a folder that receives
// the files themselves. Every other kind takes rows.
var Copies = &Kind{Name: "files", Driver: "files", Home: InFolder}

// Kinds lists the destinations of rows. The first to claim a URL has it.
//
// The list does not depend on which drivers are linked, since a program without
// DuckDB's must refuse w.duckdb, and not take it for a folder.
var Kinds = []*Kind{
	{
		Name: "duckdb", Driver: "duckdb", Home: InFile, Prefixes: []string{"duckdb:"}, Extensions: []string{".duckdb", ".ddb"},
		Label: "DuckDB", Example: "/data/warehouse.duckdb", Form: "FILE.duckdb",
		Help: "A .duckdb file under an --allow-path folder. It is made if need be.",
	},
	{
		Name: "sqlite", Driver: "sqlite", Home: InFile, Prefixes: []string{"sqlite:", "sqlite3:"}, Extensions: []string{".sqlite", ".sqlite3"},
		Label: "SQLite", Example: "/data/warehouse.sqlite", Form: "FILE.sqlite",
		Help: "A .sqlite file under an --allow-path folder. It is made if need be.",
	},
	{
		Name: "postgres", Driver: "postgres", Home: OnServer, Prefixes: []string{"postgres:", "postgresql:"}, Credentials: []string{"password"},
		Label: "PostgreSQL", Example: "postgres://user@host/database", Form: "postgres://…",
		Help: "Rows are loaded into tables.",
	},
	{
		Name: "mysql", Driver: "mysql", Home: OnServer, Prefixes: []string{"mysql:", "mariadb:"}, Credentials: []string{"password"},
		Label: "MySQL", Example: "mysql://user@host/database", Form: "mysql://…",
		Help: "Rows are loaded into tables.",
	},
	{
		Name: "parquet", Driver: "parquet", Home: InFolder, Prefixes: []string{"parquet:"}, Partitions: true,
		Label: "Parquet", Example: "parquet:s3://bucket/lake/", Form: "parquet:FOLDER",
		Help: "Rows are written as Parquet files, in a folder for each table.",
	},
	{
		Name: "iceberg", Driver: "iceberg", Home: OnServer, Prefixes: []string{"iceberg:"}, Partitions: true, SizesFiles: true, OneWriter: true,
		Credentials: []string{"token", "credential", "accessKeyId", "secretAccessKey", "serviceAccountJson", "accountKey"},
		Label:       "Iceberg", Example: "iceberg:https://catalog.example/api?warehouse=prod", Form: "iceberg:CATALOG",
		Help: "A REST catalog, or iceberg:FOLDER for one in an --allow-path folder.",
	},
}

// TakesRows reports whether files are loaded into tables rather than copied.
func (k *Kind) TakesRows() bool { return k != Copies }

// ForStore returns the credentials that are not the kind's own.
func (k *Kind) ForStore(credentials map[string]string) map[string]string {
	credentials = maps.Clone(credentials)
	maps.DeleteFunc(credentials, func(name, _ string) bool {
		return slices.Contains(k.Credentials, name) || k.TakesRows() && name == HashKeyCredential
	})
	return credentials
}

// Find returns the kind of destination that a URL names, and where that is: the
// URL of its folder, the path of its file, or for a server the URL itself.
func Find(url string) (kind *Kind, where string) {
	for _, k := range Kinds {
		for _, prefix := range k.Prefixes {
			if len(url) < len(prefix) || !strings.EqualFold(url[:len(prefix)], prefix) {
				continue
			}
			switch k.Home {
			case InFolder:
				return k, url[len(prefix):]
			case InFile:
				return k, strings.TrimPrefix(url[len(prefix):], "//")
			}
			return k, url
		}
	}
	for _, k := range Kinds {
		if slices.Contains(k.Extensions, strings.ToLower(filepath.Ext(url))) && !strings.Contains(url, "://") {
			return k, url
		}
	}
	return Copies, url
}

// Forms lists the ways to name a destination of rows, for a message.
func Forms() string {
	forms := make([]string, len(Kinds))
	for i, k := range Kinds {
		forms[i] = k.Form
	}
	last := len(forms) - 1
	return strings.Join(forms[:last], ", ") + " or " + forms[last]
}

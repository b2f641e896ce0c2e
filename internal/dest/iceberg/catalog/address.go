package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
)

// Scheme begins the URL of a catalog.
const Scheme = "iceberg:"

// The options of a URL.
var (
	folderOptions  = []string{"warehouse", "namespace", "catalog"}
	serverOptions  = []string{"warehouse", "namespace", "oauth2-server-uri", "scope", "sigv4", "vended"}
	storageOptions = []string{"endpoint", "region", "profile", "role", "virtual-hosted", "account", "key-file", "billing-project"}
)

// CredentialNames returns the names of the credentials that a catalog takes: its
// own, and those of the stores that its tables may be in.
func CredentialNames() []string {
	return slices.Concat([]string{"token", "credential"},
		connect.CredentialNames(connect.S3), connect.CredentialNames(connect.GCS), connect.CredentialNames(connect.Azure))
}

// An Address says where a catalog is and how to reach it and its files.
type Address struct {
	// Server is the URL of a REST catalog, or else Folder holds an SQL catalog.
	Server, Folder string

	options, credentials map[string]string
	// warehouse is the location below which an SQL catalog puts new tables.
	warehouse string
}

// Parse reads a URL that begins with [Scheme]. Its errors quote no secret.
func Parse(raw string, credentials map[string]string) (Address, error) {
	raw, inURL := connect.SplitSecrets(raw)
	where, query, _ := strings.Cut(raw[min(len(Scheme), len(raw)):], "?")
	a := Address{options: map[string]string{}, credentials: map[string]string{}}
	maps.Copy(a.credentials, inURL)
	maps.Copy(a.credentials, credentials)
	delete(a.credentials, dest.HashKeyCredential) // it is the loader's
	for _, name := range slices.Sorted(maps.Keys(a.credentials)) {
		if !slices.Contains(CredentialNames(), name) {
			return a, unknown("credential", name, CredentialNames())
		}
	}
	if !strings.Contains(where, "://") {
		if err := a.readOptions(query, folderOptions); err != nil {
			return a, err
		}
		return a, a.readFolder(where)
	}
	if !isServer(where) {
		return a, errors.New("write it as iceberg:FOLDER or iceberg:https://HOST/PATH; to keep a folder's tables in a bucket, add ?warehouse=s3://BUCKET/PATH")
	}
	a.Server = strings.TrimSuffix(strings.TrimSuffix(where, "/"), "/v1")
	return a, a.readOptions(query, serverOptions)
}

func isServer(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}

func (a *Address) readOptions(query string, own []string) error {
	names := slices.Concat(own, storageOptions)
	// A warehouse's URL may have been pasted with its own options.
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == '?' }) {
		name, value, _ := strings.Cut(pair, "=")
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		isSwitch := name == "vended" || name == "virtual-hosted"
		if isSwitch {
			value = cmp.Or(value, "true")
		}
		switch _, twice := a.options[name]; {
		case !slices.Contains(names, name):
			return unknown("option", name, names)
		case twice:
			return fmt.Errorf("option %s is given twice", name)
		case value == "":
			return fmt.Errorf("option %s needs a value", name)
		case isSwitch && value != "true" && value != "false":
			return fmt.Errorf("option %s is true or false", name)
		case (name == "endpoint" || name == "oauth2-server-uri") && !isServer(value):
			return fmt.Errorf("option %s is a server's URL with no login, such as https://host.example", name)
		case name == "warehouse" && connect.Redact(value) != value:
			return errors.New("option warehouse cannot hold credentials; give them in the environment, or among the destination's credentials")
		}
		a.options[name] = value
	}
	return nil
}

func (a *Address) readFolder(folder string) error {
	if folder == "" {
		return errors.New("name a folder or a REST catalog, as in iceberg:lake or iceberg:https://HOST/PATH")
	}
	own, err := connect.ParseFolder(folder)
	if err != nil {
		return err
	}
	if a.Folder, err = filepath.Abs(own.Path); err != nil {
		return err
	}
	warehouse, err := connect.ParseFolder(cmp.Or(a.options["warehouse"], a.Folder))
	if err == nil {
		maps.Copy(a.options, warehouse.Options)
		a.warehouse, err = locationOf(warehouse, a.options["account"])
	}
	if err != nil {
		return fmt.Errorf("option warehouse: %w", err)
	}
	return nil
}

func unknown(what, name string, names []string) error {
	hint := ""
	if meant, ok := invalid.Nearest(name, names); ok {
		hint = fmt.Sprintf(" (did you mean %s?)", meant)
	}
	return fmt.Errorf("unknown %s %.40q%s; the choices are %s", what, name, hint, strings.Join(names, ", "))
}

// Namespace returns the one that the URL names, or nil.
func (a Address) Namespace() []string {
	if a.options["namespace"] == "" {
		return nil
	}
	return strings.Split(a.options["namespace"], ".")
}

// Name is [ParseName], but puts a name with no dot in the URL's namespace.
func (a Address) Name(text string) (Name, error) {
	if !strings.Contains(text, ".") {
		text = strings.Join(append(a.Namespace(), text), ".")
	}
	return ParseName(text)
}

// LocalFolders returns the folders of this machine that tables may be in.
func (a Address) LocalFolders() []string {
	if a.Server != "" {
		return nil
	}
	if at, err := parseLocation(a.warehouse); err == nil && at.scheme == "" && at.key != a.Folder {
		return []string{a.Folder, at.key}
	}
	return []string{a.Folder}
}

// LocalPaths returns all the files and folders of this machine that the address names.
func (a Address) LocalPaths() []string {
	if file := a.options["key-file"]; file != "" {
		return append(a.LocalFolders(), file)
	}
	return a.LocalFolders()
}

package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// A Place is a file or a folder in an open store.
type Place struct {
	// Store retries by itself. Its root is the bucket, or else the folder that
	// the address names or that holds the file. The caller closes it.
	Store store.Store
	// Path is the key of the file or folder, and empty for the root.
	Path string
	// Roots are spellings of the root's URL, each ending in a slash.
	Roots []string
}

// Open opens the store at a. Credentials, under the names of [CredentialNames],
// override those in the URL. A source on a disk or a server must exist.
func Open(ctx context.Context, a Address, credentials map[string]string) (*Place, error) {
	if err := cmp.Or(a.Linked(), CheckCredentials(a.Scheme, credentials)); err != nil {
		return nil, err
	}
	driver, key, err := openers[a.Scheme](ctx, a, a.Secrets(credentials))
	if err != nil {
		if _, named := errors.AsType[*store.Error](err); !named {
			err = &store.Error{Op: "open", URL: a.location(), Err: err}
		}
		return nil, err
	}
	roots := a.Roots()
	if _, isTree := driver.(store.Tree); isTree && key != "" {
		a.Path, _ = path.Split(a.Path)
		roots = a.Roots()
	}
	if id := driver.ID(""); !slices.Contains(roots, id) {
		roots = append(roots, id)
	}
	return &Place{Store: store.Retrying(driver), Path: key, Roots: roots}, nil
}

// Secrets returns the credentials that the URL held, overlaid with those given.
func (a Address) Secrets(credentials map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, a.secrets)
	for name, value := range credentials {
		all[name] = cmp.Or(value, all[name])
	}
	return all
}

func openLocal(_ context.Context, a Address, _ map[string]string) (store.Store, string, error) {
	root, name := a.Path, ""
	if !a.destination {
		info, err := os.Stat(root)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, "", fmt.Errorf("%w: there is no such file or folder", store.ErrNotFound)
		} else if errors.Is(err, fs.ErrPermission) {
			return nil, "", store.ErrDenied
		} else if err != nil {
			return nil, "", errors.Unwrap(err)
		}
		if !info.IsDir() {
			root, name = path.Split(root)
		}
	}
	driver, err := local.Open(filepath.FromSlash(cmp.Or(root, ".")))
	return driver, name, err
}

// PrivateKey returns a key that was given as a credential, or else the content of key-file.
func (a Address) PrivateKey(given string) ([]byte, error) {
	if given != "" || a.Options["key-file"] == "" {
		return []byte(given), nil
	}
	return os.ReadFile(a.Options["key-file"])
}

// IsSet reports whether an option of the URL is true.
func (a Address) IsSet(option string) bool { return a.Options[option] == "true" }

// Count returns an option that is a number, or zero if the URL does not have it.
func (a Address) Count(option string) int {
	n, _ := strconv.Atoi(a.Options[option]) // it was checked when it was parsed
	return n
}

var serving atomic.Bool

// ServeOthers says that the addresses which this process opens are other people's.
// They then get no help from its OpenSSH settings or its FTP password, and no way
// through a jump host with its keys. It cannot be undone.
func ServeOthers() { serving.Store(true) }

// ServesOthers reports whether [ServeOthers] has been called.
func ServesOthers() bool { return serving.Load() }

// Seek returns the option of that name, or nil if the URL does not have it.
func (a Address) Seek() *bool {
	if a.Options["seek"] == "" {
		return nil
	}
	return new(a.IsSet("seek"))
}

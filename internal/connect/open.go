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
	"strings"

	"example.com/sluice/store"
	"example.com/sluice/store/azure"
	"example.com/sluice/store/gcs"
	"example.com/sluice/store/local"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/sftp"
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
// override those in the URL. A local or SFTP source must exist.
func Open(ctx context.Context, a Address, credentials map[string]string) (*Place, error) {
	if err := CheckCredentials(a.Scheme, credentials); err != nil {
		return nil, err
	}
	driver, key, err := a.open(ctx, a.withSecrets(credentials))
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

func (a Address) withSecrets(credentials map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, a.secrets)
	for name, value := range credentials {
		all[name] = cmp.Or(value, all[name])
	}
	return all
}

func (a Address) open(ctx context.Context, secrets map[string]string) (driver store.Store, key string, err error) {
	switch a.Scheme {
	case S3:
		driver, err = s3.Open(ctx, a.Host, a.S3Options(secrets))
	case GCS:
		driver, err = a.openGCS(ctx, secrets)
	case Azure:
		driver, err = azure.Open(a.Host, azure.Options{
			Account: a.Options["account"], Endpoint: a.Options["endpoint"], Anonymous: a.isSet("anonymous"), Seek: a.seek(),
			ConnectionString: secrets["connectionString"], AccountKey: secrets["accountKey"], SAS: secrets["sas"],
			TenantID: secrets["tenantId"], ClientID: secrets["clientId"], ClientSecret: secrets["clientSecret"],
		})
	case SFTP:
		return a.openSFTP(ctx, secrets)
	default:
		return a.openLocal()
	}
	return driver, a.Path, err
}

// S3Options returns the driver's options for an s3:// address.
func (a Address) S3Options(credentials map[string]string) s3.Options {
	secrets := a.withSecrets(credentials)
	return s3.Options{
		Endpoint: a.Options["endpoint"], Region: a.Options["region"], Profile: a.Options["profile"], RoleARN: a.Options["role"],
		Anonymous: a.isSet("anonymous"), RequesterPays: a.isSet("requester-pays"), VirtualHosted: a.isSet("virtual-hosted"), Seek: a.seek(),
		AccessKeyID: secrets["accessKeyId"], SecretAccessKey: secrets["secretAccessKey"], SessionToken: secrets["sessionToken"],
	}
}

func (a Address) openGCS(ctx context.Context, secrets map[string]string) (store.Store, error) {
	key, err := a.key(secrets["serviceAccountJson"])
	if err != nil {
		return nil, err
	}
	return gcs.Open(ctx, a.Host, gcs.Options{
		Endpoint: a.Options["endpoint"], Anonymous: a.isSet("anonymous"), BillingProject: a.Options["billing-project"], ServiceAccountJSON: key,
	})
}

func (a Address) openSFTP(ctx context.Context, secrets map[string]string) (store.Store, string, error) {
	key, err := a.key(secrets["privateKey"])
	if err != nil {
		return nil, "", err
	}
	opts := sftp.Options{
		Host: a.Host, User: a.User, KnownHosts: a.Options["known-hosts"], HostKey: a.Options["host-key"],
		Password: secrets["password"], PrivateKey: key, Passphrase: secrets["passphrase"],
	}
	root := "/" + a.Path
	if a.Path == "~" || strings.HasPrefix(a.Path, "~/") {
		root = a.Path
	}
	if a.destination {
		driver, err := sftp.Open(ctx, root, opts)
		return driver, "", err
	}
	return sftp.OpenExisting(ctx, root, opts)
}

func (a Address) openLocal() (store.Store, string, error) {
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

// key returns a key that was given as a credential, or else the content of key-file.
func (a Address) key(given string) ([]byte, error) {
	if given != "" || a.Options["key-file"] == "" {
		return []byte(given), nil
	}
	return os.ReadFile(a.Options["key-file"])
}

func (a Address) isSet(option string) bool { return a.Options[option] == "true" }

func (a Address) seek() *bool {
	if a.Options["seek"] == "" {
		return nil
	}
	return new(a.isSet("seek"))
}

package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/sluice/internal/connect"
)

// A location is a file as Iceberg's metadata names it. Nothing in one is percent-encoded.
type location struct {
	// scheme is one of package connect's, or empty on this machine, where key is a path.
	scheme, bucket, key string
	// host is ACCOUNT.dfs.core.windows.net or the like, in Azure.
	host string
}

func parseLocation(text string) (at location, err error) {
	scheme, rest, _ := strings.Cut(text, ":")
	if filepath.IsAbs(text) {
		return location{key: filepath.Clean(text)}, nil
	}
	at.bucket, at.key, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	switch scheme {
	case "file":
		path := filepath.FromSlash(strings.TrimLeft(rest, "/"))
		if !filepath.IsAbs(path) { // as one with a drive letter is
			path = string(filepath.Separator) + path
		}
		return location{key: filepath.Clean(path)}, nil
	case "s3", "s3a", "s3n":
		at.scheme = connect.S3
	case "gs", "gcs":
		at.scheme = connect.GCS
	case "abfs", "abfss", "wasb", "wasbs":
		at.scheme = connect.Azure
		at.bucket, at.host, _ = strings.Cut(at.bucket, "@")
	default:
		return at, fmt.Errorf("the table has files at %q, which is not a local folder, S3, GCS or Azure", text)
	}
	return at, nil
}

// locationOf spells a folder as other engines expect it, with no slash at its end.
func locationOf(folder connect.Address, account string) (string, error) {
	root := folder.Scheme + "://" + folder.Host
	switch folder.Scheme {
	case "":
		path, err := filepath.Abs(folder.Path)
		return "file:///" + strings.Trim(filepath.ToSlash(path), "/"), err
	case connect.S3, connect.GCS:
	case connect.Azure:
		if account = cmp.Or(account, os.Getenv("AZURE_STORAGE_ACCOUNT")); account == "" {
			return "", errors.New("name the storage account too, with &account=NAME")
		}
		root = "abfss://" + folder.Host + "@" + account + ".dfs.core.windows.net"
	default:
		return "", errors.New("other engines read tables only from a local folder, S3, GCS or Azure")
	}
	return strings.TrimSuffix(root+"/"+folder.Path, "/"), nil
}

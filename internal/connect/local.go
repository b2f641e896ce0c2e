package connect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Taken as paths, these would become local folders with names such as "s3:".
var (
	// mistypedScheme is a URL that lost a slash or its colon.
	mistypedScheme = regexp.MustCompile(`^(?i)(s3|gs|az|sftp|ftps|ftp|postgres|postgresql|mysql)(:|;?//)`)
	// scpStyle is user@host:folder.
	scpStyle = regexp.MustCompile(`^[^/\\@]+@[\w.-]+:`)
)

func parseLocal(path string) (Address, error) {
	if typo := mistypedScheme.FindStringSubmatch(path); typo != nil && !exists(path) {
		return Address{}, fmt.Errorf("a URL starts with %s://, with two slashes; for a local path of that name, put ./ in front", typo[1])
	}
	if scpStyle.MatchString(path) && !strings.Contains(path, "://") && !exists(path) {
		return Address{}, errors.New("write a server's folder as sftp://user@host/folder; for a local path of that name, put ./ in front")
	}
	if trimmed := strings.TrimSpace(path); schemePrefix.MatchString(trimmed) {
		return Address{}, fmt.Errorf("remove the space in front of %s", Redact(trimmed))
	}
	if strings.Contains(path, "://") && !exists(path) {
		return Address{}, fmt.Errorf("%s is not a store: use a local path, %s", Redact(path), Schemes())
	}
	path, err := expandHome(filepath.ToSlash(path))
	return Address{Path: path}, err
}

// parseFileURL reads what follows file://.
func parseFileURL(rest string) (Address, error) {
	path, absolute := strings.CutPrefix(strings.TrimPrefix(rest, "localhost"), "/")
	if !absolute {
		return Address{}, errors.New("file:// takes an absolute path, as in file:///data/inbox")
	}
	if filepath.VolumeName(path) == "" {
		path = "/" + path
	}
	return Address{Path: path}, nil
}

// expandHome does what a shell would have done, had the path not been in quotes.
func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.ToSlash(home) + path[1:], err
}

// LocalPaths returns every file and folder on this machine that the address
// names: a local store, a key file or a list of known hosts. They are as typed,
// so a caller that confines them must make them absolute and follow links.
func (a Address) LocalPaths() []string {
	if a.Scheme == "" {
		return []string{filepath.FromSlash(a.Path)}
	}
	var paths []string
	for _, o := range KindOf(a.Scheme).options {
		if path := a.Options[o.name]; o.kind == localFile && path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Package connect turns the paths and URLs that users type into open stores.
//
// A URL here is not an RFC 3986 URL. Its path is a key, and keys are opaque:
// nothing is decoded or cleaned, and #, %, + and spaces stand for themselves.
// Only the user, the password and the values of options are percent-decoded.
package connect

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// longestAddress holds a glob of the greatest length, and a key or two.
const longestAddress = 80 << 10

var (
	schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)
	// azureHost is how the Azure portal spells a container, with or without a SAS.
	azureHost  = regexp.MustCompile(`^([a-z0-9]+)\.(?:blob|dfs)\.core\.windows\.net/`)
	bucketName = regexp.MustCompile(`^[\w$][\w.-]*$`)
	hostName   = regexp.MustCompile(`^(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?$`)
)

// An Address says where files are and how to reach them.
type Address struct {
	// Scheme is [S3], [GCS], [Azure], [SFTP], [FTPS], [FTP], or empty for a local path.
	Scheme string
	// Host is a bucket, a container, or a server with its port if one was given.
	Host string
	// User is the login on a server.
	User string
	// Path is the part before any glob: a local path, or what follows the host's slash.
	Path string
	// Glob is the glob that a source carried, relative to Path.
	Glob string
	// Options holds the URL's options under their documented names.
	Options map[string]string

	// secrets are the credentials that the URL held.
	secrets map[string]string
	// destination says that Path is a folder which need not exist yet.
	destination bool
}

// Parse reads a source: one file, one folder, or a folder and a glob. It looks
// at the local disk, since a path that exists is no glob, but sends no request.
func Parse(raw string) (Address, error) {
	a, err := parse(raw)
	if err != nil {
		return Address{}, err
	}
	if a.Scheme == "" {
		a.Path, a.Glob = splitLocalGlob(a.Path)
	} else {
		a.Path, a.Glob = splitGlob(a.Path, 0)
	}
	return a, nil
}

// ParseFolder reads a destination or an archive, which is never a glob or a
// file and need not exist. Its Path is empty or ends in a slash.
func ParseFolder(raw string) (Address, error) {
	a, err := parse(raw)
	if err != nil {
		return Address{}, err
	}
	a.Path, a.destination = asFolder(a.Path), true
	return a, nil
}

func parse(raw string) (Address, error) {
	if strings.TrimSpace(raw) == "" {
		return Address{}, errors.New("give a path or a URL, such as ./inbox or s3://bucket/folder/")
	}
	if len(raw) > longestAddress {
		return Address{}, fmt.Errorf("a path or URL may be %d KiB long", longestAddress>>10)
	}
	prefix := schemePrefix.FindStringSubmatch(raw)
	if prefix == nil {
		return parseLocal(raw)
	}
	scheme, rest := strings.ToLower(prefix[1]), raw[len(prefix[0]):]
	if scheme == "file" {
		return parseFileURL(rest)
	}
	a := Address{Scheme: KindOf(scheme).Scheme, Options: map[string]string{}, secrets: map[string]string{}}
	if portal := azureHost.FindStringSubmatch(rest); portal != nil && scheme == "https" {
		a.Scheme, a.Options["account"], rest = Azure, portal[1], rest[len(portal[0]):]
	}
	if a.Scheme == "" {
		return Address{}, fmt.Errorf("%s:// is not a kind of store: use a local path, %s", scheme, Schemes())
	}
	if err := a.readURL(rest); err != nil {
		return Address{}, fmt.Errorf("%s: %w", Redact(raw), err)
	}
	return a, nil
}

// readURL reads what follows the scheme.
func (a *Address) readURL(rest string) error {
	login, rest := cutLogin(a.Scheme, rest)
	if err := a.readLogin(login); err != nil {
		return err
	}
	rest, query := cutOptions(a.Scheme, rest)
	if err := a.readOptions(query); err != nil {
		return err
	}
	a.Host, a.Path, _ = strings.Cut(rest, "/")
	switch {
	case a.OnServer() && !hostName.MatchString(a.Host):
		return fmt.Errorf("write it as %s://user@host/folder or %[1]s://user@host:port/folder", a.Scheme)
	case a.OnServer():
		if _, _, err := net.SplitHostPort(a.Host); err == nil && a.Options["port"] != "" {
			return errors.New("the port is given twice")
		}
		if a.Path == "" && !strings.HasSuffix(rest, "/") {
			a.Path = "~/" // where a login starts, as in other clients
		}
	case a.Host == "":
		return fmt.Errorf("name a bucket, as in %s://bucket/folder/", a.Scheme)
	case !bucketName.MatchString(a.Host):
		return fmt.Errorf("%q is not a bucket's name: globs go after the bucket, and a server's address goes in ?endpoint=", a.Host)
	}
	return nil
}

func (a *Address) readLogin(login string) error {
	if login == "" {
		return nil
	}
	user, password, hasPassword := strings.Cut(login, ":")
	if at := strings.IndexByte(password, '@'); at >= 0 && strings.Contains(password[at:], "/") {
		// A wrong guess would send part of the password to the wrong host.
		return errors.New("it is unclear which @ ends the password: write @ and / in a password as %40 and %2F, or keep the password out of the URL")
	}
	switch {
	case a.OnServer() && strings.Contains(password, "/") && port.MatchString(password):
		return errors.New("it is unclear whether a port or a password follows the colon: write / in a password as %2F, or give the port as an option, as in ?port=2222")
	case a.OnServer():
		a.User = unescape(user)
		if password != "" {
			a.secrets["password"] = unescape(password)
		}
	case a.Scheme == S3 && hasPassword:
		a.secrets["accessKeyId"], a.secrets["secretAccessKey"] = unescape(user), unescape(password)
	default:
		return fmt.Errorf("%s:// takes no user: write it as %[1]s://bucket/folder/", a.Scheme)
	}
	return nil
}

// String returns the address as a user would type it, without its secrets.
func (a Address) String() string {
	var options []string
	for _, name := range slices.Sorted(maps.Keys(a.Options)) {
		options = append(options, name+"="+optionEscaper.Replace(a.Options[name]))
	}
	return withQuery(a.location()+a.Glob, options)
}

// Key returns what [Place.Path] will be, taking a path on a disk or a server for a folder.
func (a Address) Key() string {
	if a.Scheme == "" || a.OnServer() {
		return ""
	}
	return a.Path
}

// Roots returns those of [Place.Roots] that need no request, taking a path on
// a disk or a server for a folder.
func (a Address) Roots() []string {
	switch {
	case a.OnServer():
		return []string{a.root() + asFolder(a.Path)}
	case a.Scheme == "":
		// A relative spelling would be mistaken for a folder of the same name inside.
		absolute, err := filepath.Abs(a.Path)
		if err != nil {
			return nil
		}
		folder := asFolder(filepath.ToSlash(absolute))
		return []string{folder, "file:///" + strings.TrimPrefix(folder, "/")}
	}
	return []string{a.root()}
}

// SameServer reports whether credentials for a may be sent to other: they go to
// the same server, as the same user. The buckets may differ.
func (a Address) SameServer(other Address) bool {
	return a.Scheme == other.Scheme && a.User == other.User && (!a.OnServer() || strings.EqualFold(a.Server(), other.Server())) &&
		!slices.ContainsFunc([]string{"endpoint", "account", "jump", "ssh-config"}, func(name string) bool { return a.Options[name] != other.Options[name] })
}

// OnServer reports whether the address names a file server and a login, not a bucket or a disk.
func (a Address) OnServer() bool { return KindOf(a.Scheme).Server }

// Server returns a file server's host, with its port if that is given in either way.
func (a Address) Server() string { return strings.TrimSuffix(a.Host+":"+a.Options["port"], ":") }

// ServerPath returns Path as a server's driver takes it: absolute, or beginning with ~.
func (a Address) ServerPath() string {
	if a.Path == "~" || strings.HasPrefix(a.Path, "~/") {
		return a.Path
	}
	return "/" + a.Path
}

// IsDestination reports whether Path is a folder that need not exist yet.
func (a Address) IsDestination() bool { return a.destination }

// AsSource returns the same address, for a folder that [Open] requires to exist.
func (a Address) AsSource() Address {
	a.destination = false
	return a
}

// location is the address without its glob and options.
func (a Address) location() string {
	if a.Scheme == "" {
		return a.Path
	}
	return a.root() + a.Path
}

// root returns the URL of the bucket or the server, ending in a slash.
func (a Address) root() string {
	if a.User != "" {
		return a.Scheme + "://" + url.User(a.User).String() + "@" + a.Host + "/"
	}
	return a.Scheme + "://" + a.Host + "/"
}

func asFolder(path string) string {
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	return path + "/"
}

// unescape decodes percent signs. Text such as "100%" was plainly not encoded.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

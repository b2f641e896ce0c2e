// Package sftp makes a folder on an SFTP server a [store.Tree].
//
// A store holds one connection, since vendors limit them, and sends many
// requests down it at once. If it breaks, the next request makes another.
// Symbolic links are followed when reading: the server says what a user may see.
package sftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/pkg/sftp"

	"example.com/sluice/store"
)

// Options say how to reach a server and log in. With no password and no key,
// they come from ssh-agent, ~/.ssh/id_* and $SLUICE_SFTP_PASSWORD.
type Options struct {
	// Host is a name or an address, with a port if that is not 22.
	Host string
	// User is by default the local user's name.
	User     string
	Password string
	// PrivateKey is the content of a key file, and Passphrase unlocks it.
	PrivateKey []byte
	Passphrase string
	// KnownHosts is a file to use in place of ~/.ssh/known_hosts and the system's.
	KnownHosts string
	// HostKey is a fingerprint, SHA256:…, to trust in place of any file.
	HostKey string
}

// A Store is a folder and everything beneath it.
type Store struct {
	link *link
	root string // as the server resolves it, ending in a slash
	url  string
	id   string
	// writable holds the folders that are known to exist, inside the root.
	writable sync.Map
}

var _ store.Tree = (*Store)(nil)

// Open logs in and returns the folder at root, which need not exist until the
// first Put. A root is absolute, or begins with ~ for where a login starts.
func Open(ctx context.Context, root string, opts Options) (*Store, error) {
	s, _, err := open(ctx, opts, func(c *sftp.Client) (string, string, error) {
		if info, err := c.Stat(serverPath(root)); err == nil && !info.IsDir() {
			return "", "", errors.New("it is a file, where a folder is needed")
		}
		return root, "", nil
	})
	return s, err
}

// OpenExisting is [Open] for a file or a folder that must exist. For a file it
// returns the folder that holds it, and its name.
func OpenExisting(ctx context.Context, target string, opts Options) (s *Store, name string, err error) {
	return open(ctx, opts, func(c *sftp.Client) (string, string, error) {
		info, err := c.Stat(serverPath(target))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if _, err := c.Stat("." + target); err == nil && strings.HasPrefix(target, "/") {
				return "", "", fmt.Errorf("%w: it is in the folder where the login starts, so write the path as /~%s", store.ErrNotFound, target)
			}
			return "", "", fmt.Errorf("%w: there is no such file or folder", store.ErrNotFound)
		case err != nil || info.IsDir():
			return target, "", err
		}
		root, name := path.Split(target)
		return root, name, nil
	})
}

func open(ctx context.Context, opts Options, findRoot func(*sftp.Client) (root, name string, err error)) (*Store, string, error) {
	login, err := newLogin(opts)
	if err != nil {
		return nil, "", err
	}
	s := &Store{link: newLink(login)}
	var typed, name string
	err = s.link.do(ctx, func(c *session) (err error) {
		if typed, name, err = findRoot(c.Client); err == nil {
			s.root, err = resolve(c.Client, serverPath(typed))
		}
		return err
	})
	if err != nil {
		s.Close()
		return nil, "", err
	}
	s.root = asFolder(s.root)
	s.url = "sftp://" + strings.TrimPrefix(opts.User+"@", "@") + opts.Host + asFolder("/"+strings.TrimPrefix(typed, "/"))
	// The user is part of a file's identity, since each may be confined to other files.
	s.id = "sftp://" + login.user + "@" + strings.TrimSuffix(login.address, ":22") + "/" + strings.TrimPrefix(s.root, "/")
	return s, name, nil
}

func serverPath(typed string) string {
	if rest, fromHome := strings.CutPrefix(typed, "~"); fromHome {
		return "." + rest
	}
	return typed
}

// resolve makes a folder's path absolute and free of links, as far as it exists.
func resolve(c *sftp.Client, folder string) (string, error) {
	real, err := c.RealPath(folder)
	if parent := path.Dir(path.Clean(folder)); errors.Is(err, fs.ErrNotExist) && parent != path.Clean(folder) {
		real, err = resolve(c, parent)
		return path.Join(real, path.Base(folder)), err
	}
	return real, err
}

func asFolder(name string) string { return strings.TrimSuffix(name, "/") + "/" }

// URL returns the URL of key, beginning as the root was spelled.
func (s *Store) URL(key string) string { return s.url + key }

// ID returns the URL of key from a root that is absolute and free of links.
func (s *Store) ID(key string) string { return s.id + key }

// Close logs out.
func (s *Store) Close() error {
	s.link.close()
	return nil
}

// Stat returns the current version of a file.
func (s *Store) Stat(ctx context.Context, key string) (object store.Object, err error) {
	if err := checkKey(key); err != nil {
		return object, err
	}
	err = s.link.do(ctx, func(c *session) error {
		info, err := c.Stat(s.root + key)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return store.ErrNotFound
		}
		object = objectOf(key, info)
		return nil
	})
	return object, err
}

func objectOf(key string, info fs.FileInfo) store.Object {
	return store.Object{Key: key, Size: info.Size(), ModTime: info.ModTime().UTC()}
}

// checkKey refuses a key that the server would read as another.
func checkKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if !isName(name) {
			return fmt.Errorf("%w: no file or folder can be named %q", store.ErrBadKey, name)
		}
	}
	// A server on Windows takes a backslash for a slash.
	if strings.Contains("/"+strings.ReplaceAll(key, `\`, "/")+"/", "/../") {
		return fmt.Errorf("%w: some servers would read it as outside the folder", store.ErrBadKey)
	}
	return nil
}

func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00") && !strings.HasPrefix(name, tempPrefix)
}

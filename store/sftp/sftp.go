// Package sftp makes a folder on an SFTP server a [store.Tree].
//
// A store holds one connection, since vendors limit them, and sends many
// requests down it at once. If it breaks, the next request makes another.
// Symbolic links are followed when reading: the server says what a user may see.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"path"
	"strings"
	"sync"

	"github.com/pkg/sftp"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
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
	// ConfigFile holds OpenSSH's settings, which fill in what is not given here.
	// None is read if it is empty or missing.
	ConfigFile string
	// WeakCrypto also accepts algorithms that are no longer thought safe.
	WeakCrypto bool

	// Jump is a host to go through, as [user@]host[:port], or several with commas
	// between. Each is offered the keys and JumpPassword, but never Password.
	Jump, JumpPassword string
	// JumpHostKey is to a jump host what HostKey is to the server.
	JumpHostKey string
	// OwnLoginForJump keeps this machine's keys and password from any login that involves a jump host.
	OwnLoginForJump bool

	// MaxOpen bounds the files that are open at once. It is lowered anyway if the server refuses some.
	MaxOpen int
	// InPlace writes files under their final names, for servers that allow no
	// renaming or that collect a file as it is closed. A file can then be seen
	// before it is whole, and a failed upload loses the file that it was to replace.
	InPlace bool
}

// A Store is a folder and everything beneath it.
type Store struct {
	link      *link
	publisher *remote.Publisher
	root      string // as the server resolves it, ending in a slash
	url       string
	id        string
	// writable holds the folders that are known to exist, inside the root.
	writable sync.Map
}

var _ store.Tree = (*Store)(nil)

// Open logs in and returns the folder at root, which need not exist until the
// first Put. A root is absolute, or begins with ~ for where a login starts.
func Open(ctx context.Context, root string, opts Options) (*Store, error) {
	s, _, err := open(ctx, opts, func(c *sftp.Client) (string, string, error) {
		if info, err := c.Stat(serverPath(root)); err == nil && !info.IsDir() {
			return "", "", remote.ErrNotAFolder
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
				return "", "", remote.InLoginFolder(target)
			}
			return "", "", remote.ErrNoSuchPath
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
	s := &Store{link: newLink(login, remote.NewLimit(cmp.Or(opts.MaxOpen, remote.MaxOpen))), publisher: remote.NewPublisher(opts.InPlace)}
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
	s.root = remote.AsFolder(s.root)
	s.url = "sftp://" + strings.TrimPrefix(opts.User+"@", "@") + opts.Host + remote.AsFolder("/"+strings.TrimPrefix(typed, "/"))
	// The user is part of a file's identity, since each may be confined to other files.
	// The host is as it was typed, so that editing OpenSSH's settings delivers nothing again.
	host, port := splitPort(strings.ToLower(opts.Host))
	s.id = "sftp://" + login.user + "@" + strings.TrimSuffix(net.JoinHostPort(host, cmp.Or(port, "22")), ":22") + "/" + strings.TrimPrefix(s.root, "/")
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
	if err := remote.CheckKey(key); err != nil {
		return object, err
	}
	err = s.link.do(ctx, func(c *session) error {
		object, err = c.stat(s.root+key, key)
		return err
	})
	return object, err
}

func (c *session) stat(path, key string) (store.Object, error) {
	info, err := c.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return store.Object{}, store.ErrNotFound
	} else if err != nil {
		return store.Object{}, err
	}
	return objectOf(key, info), nil
}

func objectOf(key string, info fs.FileInfo) store.Object {
	return store.Object{Key: key, Size: info.Size(), ModTime: info.ModTime().UTC()}
}

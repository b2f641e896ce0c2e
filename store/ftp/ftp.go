// Package ftp makes a folder on an FTP or FTPS server a [store.Tree].
//
// A connection does one thing at a time, so a store holds several, and fewer if
// the server refuses some. Transfers are passive, and go only to the address
// that the login went to.
package ftp

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

// Security says how a connection is protected.
type Security int

const (
	// ExplicitTLS asks for TLS before logging in, on port 21 by default. It never goes without.
	ExplicitTLS Security = iota
	// ImplicitTLS starts with TLS, on port 990 by default.
	ImplicitTLS
	// Plain sends the password and the files as they are.
	Plain
)

// Options say how to reach a server and log in.
type Options struct {
	// Host is a name or an address, with a port if that is not the usual one.
	Host string
	// User is by default anonymous. Password is by default $SLUICE_FTP_PASSWORD,
	// unless IgnoreEnvironment is set.
	User, Password    string
	IgnoreEnvironment bool

	Security Security
	// Authorities are certificates in PEM form, to trust in place of the system's.
	Authorities []byte

	// MaxOpen bounds the connections. It is lowered anyway if the server refuses some.
	MaxOpen int
	// InPlace writes files under their final names, for servers that allow no
	// renaming or that collect a file as it is closed. A file can then be seen
	// before it is whole, and a failed upload loses the file that it was to replace.
	InPlace bool
}

// A Store is a folder and everything beneath it.
type Store struct {
	pool      *pool
	publisher *remote.Publisher
	root      string // absolute, ending in a slash
	url, id   string
	// uniques holds the server's own names for the folders that it has listed.
	uniques sync.Map
	now     func() time.Time
}

var _ store.Tree = (*Store)(nil)

// Open logs in and returns the folder at root, which need not exist until the
// first Put. A root is absolute, or begins with ~ for where a login starts.
func Open(ctx context.Context, root string, opts Options) (*Store, error) {
	s, _, err := open(ctx, root, opts, func(c *conn, _, absolute string) (bool, error) {
		if c.Kind(absolute) == remote.File {
			return false, remote.ErrNotAFolder
		}
		return false, nil
	})
	return s, err
}

// OpenExisting is [Open] for a file or a folder that must exist. For a file it
// returns the folder that holds it, and its name.
func OpenExisting(ctx context.Context, target string, opts Options) (s *Store, name string, err error) {
	return open(ctx, target, opts, func(c *conn, home, absolute string) (isFile bool, err error) {
		if err := c.ChangeDir(absolute); !c.Refused(err) {
			return false, err
		}
		if _, err = c.stat(absolute); !errors.Is(err, store.ErrNotFound) {
			return true, err
		}
		if below := path.Join(home, target); below != absolute && c.Kind(below) >= remote.File {
			return false, remote.InLoginFolder(target)
		}
		if err = c.whyRefused(absolute, folder, errors.New("the folder cannot be entered")); errors.Is(err, store.ErrNotFound) {
			err = remote.ErrNoSuchPath
		}
		return false, err
	})
}

func open(ctx context.Context, typed string, opts Options, examine func(c *conn, home, absolute string) (isFile bool, err error)) (*Store, string, error) {
	login, err := newLogin(opts)
	if err != nil {
		return nil, "", err
	}
	s := &Store{pool: newPool(login, opts.MaxOpen), publisher: remote.NewPublisher(opts.InPlace), now: time.Now}
	var isFile bool
	err = s.pool.survey(ctx)
	if err == nil {
		if s.root = path.Clean("/" + typed); strings.HasPrefix(typed, "~") {
			s.root = path.Join("/", s.pool.home, typed[1:])
		}
		err = s.pool.do(ctx, func(c *conn) (err error) {
			isFile, err = examine(c, s.pool.home, s.root)
			return err
		})
	}
	if err != nil {
		s.Close()
		return nil, "", err
	}
	var name string
	if isFile {
		s.root, name = path.Split(s.root)
		typed, _ = path.Split(typed)
	}
	s.root = remote.AsFolder(s.root)
	s.url = login.scheme + "://" + strings.TrimPrefix(opts.User+"@", "@") + opts.Host + remote.AsFolder("/"+strings.TrimPrefix(typed, "/"))
	// The user is part of a file's identity, since each may be confined to other files.
	s.id = login.scheme + "://" + login.user + "@" + strings.TrimSuffix(strings.TrimSuffix(login.address, ":21"), ":990") + s.root
	return s, name, nil
}

// URL returns the URL of key, beginning as the root was spelled.
func (s *Store) URL(key string) string { return s.url + key }

// ID returns the URL of key from a root that is absolute.
func (s *Store) ID(key string) string { return s.id + key }

// Close logs out.
func (s *Store) Close() error {
	s.pool.close()
	return nil
}

// Stat returns the current version of a file.
func (s *Store) Stat(ctx context.Context, key string) (object store.Object, err error) {
	if err := checkKey(key); err != nil {
		return object, err
	}
	err = s.pool.do(ctx, func(c *conn) error {
		found, err := c.stat(s.root + key)
		object = found.object(key)
		return err
	})
	return object, err
}

// maxNameBytes is the limit of the usual file systems.
const maxNameBytes = 255

// checkKey refuses a key that cannot be put in a command.
func checkKey(key string) error {
	if strings.ContainsAny(key, "\r\n") || strings.IndexByte(key, 0xff) >= 0 {
		return errUnspeakable
	}
	return remote.CheckKey(key)
}

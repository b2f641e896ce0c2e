package sftp

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

// lookupsAtOnce bounds the requests that one folder has in flight.
const lookupsAtOnce = 64

// ReadFolder visits the wanted entries of one folder. It has them all before
// the first visit, so a broken connection never leaves it half done.
func (s *Store) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if req.Folder != "" {
		if err := remote.CheckKey(strings.TrimSuffix(req.Folder, "/")); err != nil {
			return err
		}
	}
	if req.Want == nil {
		req.Want = func(string, bool) bool { return true }
	}
	var entries []store.Entry
	err := s.link.do(ctx, func(c *session) error {
		found, err := s.find(ctx, c, req)
		if err == nil {
			entries, err = s.describe(c, req, found)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := visit(entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) find(ctx context.Context, c *session, req store.FolderRequest) ([]fs.FileInfo, error) {
	folder := s.root + req.Folder
	if found := lookUp(c, folder, req.Names); found != nil {
		return found, nil
	}
	return c.readDir(ctx, folder)
}

// lookUp finds names without reading their folder, which takes a round trip for
// every hundred entries. It returns nil where only the folder can tell: when a
// server may ignore letter case or the encoding of accents, or on any failure.
func lookUp(c *session, folder string, names []string) []fs.FileInfo {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !remote.IsName(name) || !isASCII(name) }) {
		return nil
	}
	found, respelled := make([]fs.FileInfo, len(names)), make([]fs.FileInfo, len(names))
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	lstat := func(name string, into *fs.FileInfo) {
		group.Go(func() (err error) {
			if *into, err = c.Lstat(folder + name); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	}
	var self fs.FileInfo
	lstat("", &self)
	for i, name := range names {
		if lstat(name, &found[i]); otherCase(name) != name {
			lstat(otherCase(name), &respelled[i])
		}
	}
	if group.Wait() != nil || self == nil || self.Mode().IsRegular() {
		return nil
	}
	for i := range names {
		if found[i] != nil && respelled[i] != nil {
			return nil
		}
	}
	return slices.DeleteFunc(found, func(info fs.FileInfo) bool { return info == nil })
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(c rune) bool { return c > unicode.MaxASCII })
}

func otherCase(name string) string {
	if upper := strings.ToUpper(name); upper != name {
		return upper
	}
	return strings.ToLower(name)
}

// describe turns what is in a folder into the entries that req wants.
func (s *Store) describe(c *session, req store.FolderRequest, found []fs.FileInfo) ([]store.Entry, error) {
	var entries []store.Entry
	var links []string
	for _, info := range found {
		switch name := info.Name(); {
		case !remote.IsName(name):
		case info.Mode()&fs.ModeSymlink == 0:
			if entry, ok := entryOf(req.Folder+name, info); ok && req.Want(name, info.IsDir()) {
				entries = append(entries, entry)
			}
		case req.Want(name, false) || req.Want(name, true):
			links = append(links, name)
		}
	}

	targets := make([]store.Entry, len(links))
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	for i, name := range links {
		group.Go(func() (err error) {
			targets[i], err = s.follow(c, req.Folder+name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, target := range targets {
		dangling := errors.Is(target.Err, errDangling) // it could have been meant as either kind
		if target.Key != "" && (dangling || req.Want(links[i], strings.HasSuffix(target.Key, "/"))) {
			entries = append(entries, target)
		}
	}
	return entries, nil
}

// entryOf passes over pipes, sockets and devices.
func entryOf(key string, info fs.FileInfo) (entry store.Entry, ok bool) {
	switch {
	case info.IsDir():
		entry.Key = key + "/"
	case info.Mode().IsRegular():
		entry.Object = objectOf(key, info)
	}
	return entry, entry.Key != ""
}

var errDangling = errors.New("a symbolic link leads to nothing that can be read")

// follow describes what the link at key leads to.
func (s *Store) follow(c *session, key string) (store.Entry, error) {
	bad := func(key string, fault error) store.Entry { return remote.BadEntry(key, s.URL(key), fault) }
	info, err := c.Stat(s.root + key)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || isFailure(err) {
		return bad(key, errDangling), nil
	} else if err != nil {
		return store.Entry{}, err
	}
	entry, _ := entryOf(key, info)
	if !info.IsDir() {
		return entry, nil
	}
	target, err := c.RealPath(s.root + key)
	for folder := key; err == nil && folder != "."; {
		folder = path.Dir(folder)
		var passed string
		if passed, err = c.RealPath(s.root + folder); err == nil && strings.HasPrefix(remote.AsFolder(passed), remote.AsFolder(target)) {
			return bad(entry.Key, remote.ErrCircle), nil
		}
	}
	return entry, err
}

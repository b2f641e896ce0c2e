package ftp

import (
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

var errLink = errors.New("a symbolic link leads to a folder, or to nothing that can be read, and is not followed")

// ReadFolder visits the wanted entries of one folder. It has them all before
// the first visit, so a broken connection never leaves it half done.
func (s *Store) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if req.Folder != "" {
		if err := checkKey(strings.TrimSuffix(req.Folder, "/")); err != nil {
			return err
		}
	}
	var listed []entry
	err := s.pool.do(ctx, func(c *conn) (err error) {
		listed, err = c.list(s.root + req.Folder)
		return err
	})
	if err != nil {
		return err
	}
	wants := func(name string, isFolder bool) bool { return req.Want == nil || req.Want(name, isFolder) }
	entries := make([]store.Entry, len(listed))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(defaultOpen)
	for i, e := range listed {
		switch key := req.Folder + e.name; {
		case e.kind == other || !remote.IsName(e.name):
		case !wants(e.name, e.kind == folder) && (e.kind != link || !wants(e.name, true)):
		case checkKey(key) != nil:
			entries[i] = remote.BadEntry(key, s.URL(key), checkKey(key))
		case e.kind == folder:
			entries[i] = s.folderEntry(key, e.unique)
		case e.exact || e.kind == file && req.KeysOnly:
			entries[i].Object = e.object(key)
		default:
			asFile := wants(e.name, false)
			group.Go(func() (err error) {
				if entries[i], err = s.describe(groupCtx, key, e); !asFile && entries[i].Err == nil {
					entries[i] = store.Entry{}
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Key == "" {
			continue
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return nil
}

// folderEntry notices a link back to a folder above, on a server that shows links as what they lead to.
func (s *Store) folderEntry(key, unique string) store.Entry {
	if unique != "" {
		for above := path.Dir(key); above != "."; above = path.Dir(above) {
			if known, _ := s.uniques.Load(above); known == unique {
				return remote.BadEntry(key+"/", s.URL(key+"/"), remote.ErrCircle)
			}
		}
		s.uniques.Store(key, unique)
	}
	return store.Entry{Object: store.Object{Key: key + "/"}}
}

// describe asks for the version of a file or a link. It returns no key for a file that has gone.
func (s *Store) describe(ctx context.Context, key string, listed entry) (entry store.Entry, err error) {
	err = s.pool.do(ctx, func(c *conn) error {
		found, err := c.stat(s.root + key)
		switch {
		case err == nil:
			entry.Object = found.object(key)
		case !errors.Is(err, store.ErrNotFound) && !c.Refused(err):
			return err
		case listed.kind == link:
			entry = remote.BadEntry(key, s.URL(key), errLink)
		default:
			if err = c.whyRefused(s.root+key, file, errors.New("the server does not give its size and time")); !errors.Is(err, store.ErrDenied) {
				return remote.UnlessGone(err)
			}
			entry = remote.BadEntry(key, s.URL(key), err)
		}
		return nil
	})
	return entry, err
}

package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

// cleanUpWait bounds how long removing a failed upload may delay a stop.
const cleanUpWait = 3 * time.Second

// Put writes body to a temporary file beside key and renames it, unless the options say InPlace.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := checkNewKey(key); err != nil {
		return err
	}
	target := s.root + key
	return s.publisher.Put(ctx, target, body, opts.Size, func(upload string, body io.Reader) error {
		created := false
		err := s.pool.do(ctx, func(c *conn) (err error) {
			if err := s.publisher.Admit(c, target, opts); err != nil {
				return err
			}
			if created, err = c.send(upload, body); err != nil {
				return err
			}
			if opts.ModTime.Unix() > 0 && c.IsSetTimeSupported() {
				if err := c.SetTime(upload, opts.ModTime); isBroken(err) { // many drop folders forbid it
					return err
				}
			}
			if upload == target {
				return nil
			}
			// The end of a transfer is only the end of its connection, so a cut can pass for it.
			if size, err := c.FileSize(upload); err == nil && size != opts.Size {
				return fmt.Errorf("%w: the server holds %d of its %d bytes", store.ErrTransient, size, opts.Size)
			}
			if err := errors.Join(ctx.Err(), fault.At("ftp.rename")); err != nil {
				return err
			}
			return s.publisher.Publish(c, upload, target, opts)
		})
		if err != nil && created {
			// This may take a new connection, and is due even after a cancellation.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWait)
			defer cancel()
			_ = s.pool.do(ctx, func(c *conn) error { return c.Remove(upload) })
		}
		return err
	})
}

// checkNewKey also refuses the names that a server may refuse in vague words, or alter.
func checkNewKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if len(name) > maxNameBytes || strings.TrimSpace(name) != name {
			return fmt.Errorf("%w: a name is at most %d bytes long, with no space at either end", store.ErrBadKey, maxNameBytes)
		}
	}
	return checkKey(key)
}

// A noted body shows whether a transfer began.
type noted struct {
	io.Reader
	read bool
}

func (n *noted) Read(p []byte) (int, error) {
	n.read = true
	return n.Reader.Read(p)
}

// send makes folders only if it is refused, since they are mostly there.
func (c *conn) send(name string, body io.Reader) (created bool, err error) {
	source := &noted{Reader: body}
	c.upload = source
	defer func() { c.upload = nil }()
	if err = c.Stor(name, source); source.read || !c.Refused(err) {
		return source.read, err
	}
	if err := c.makeFolders(path.Dir(name)); err != nil {
		return false, err
	}
	if err = c.Stor(name, source); !source.read && c.Refused(err) && c.Kind(name) == remote.Folder {
		err = remote.ErrFolderAsFile
	}
	return source.read, err
}

func (c *conn) makeFolders(name string) error {
	if err := c.ChangeDir(name); !c.Refused(err) || name == "/" {
		return err
	}
	if err := c.makeFolders(path.Dir(name)); err != nil {
		return err
	}
	err := c.MakeDir(name)
	if !c.Refused(err) {
		return err
	}
	switch c.Kind(name) {
	case remote.Folder: // another connection was quicker
		return nil
	case remote.File:
		return remote.ErrFileAsFolder
	}
	return err
}

// Move implements [remote.Files]. Whether it replaces a file is up to the server.
func (c *conn) Move(from, to string, _ bool) error { return c.Rename(from, to) }

// Remove implements [remote.Files].
func (c *conn) Remove(name string) error { return c.Delete(name) }

// DiscardPartial removes what a killed Put of key left behind.
func (s *Store) DiscardPartial(ctx context.Context, key string) error {
	if checkKey(key) != nil {
		return nil
	}
	folder, name := path.Split(s.root + key)
	return remote.UnlessGone(s.pool.do(ctx, func(c *conn) error {
		entries, err := c.list(folder)
		for _, e := range entries {
			if err == nil && strings.HasPrefix(e.name, remote.TempStem(name)) {
				err = c.Remove(folder + e.name)
			}
		}
		return err
	}))
}

// Delete removes a file. FTP has no conditions, so the version is checked just before.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	return remote.Delete(ctx, s, version, func() error {
		return s.pool.do(ctx, func(c *conn) error {
			err := c.Remove(s.root + version.Key)
			if c.Refused(err) {
				return c.whyRefused(s.root+version.Key, file, err)
			}
			return err
		})
	})
}

// RemoveFolder removes a folder, and fails unless it is empty.
func (s *Store) RemoveFolder(ctx context.Context, folder string) error {
	name := strings.TrimSuffix(folder, "/")
	if err := checkKey(name); err != nil {
		return err
	}
	return s.pool.do(ctx, func(c *conn) error {
		_ = c.ChangeDir(s.root) // a connection's own folder cannot be removed
		return c.RemoveDir(s.root + name)
	})
}

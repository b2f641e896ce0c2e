// Package local makes a folder on this machine a [store.Tree].
//
// Only regular files count: pipes, sockets and devices are passed over. A
// symbolic link is followed where it stays inside the folder. One that leads
// out of it, in a circle or nowhere is an error that names the link.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/sluice/store"
)

const separator = string(filepath.Separator)

// A Store is a folder and everything beneath it.
type Store struct {
	root  string // absolute, free of links, and ending in a separator
	typed string // the root as it was spelled, ready to have a key appended
	id    string
}

var _ store.Tree = (*Store)(nil)

// Open returns the folder at root, which need not exist until the first Put.
func Open(root string) (*Store, error) {
	canonical, err := canonicalPath(root)
	if err != nil {
		return nil, &store.Error{Op: "open", URL: root, Err: classify(err)}
	}
	if info, err := os.Stat(canonical); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, where a folder is needed", root)
	}
	s := &Store{root: withSeparator(canonical)}
	s.id = "file:///" + strings.TrimPrefix(filepath.ToSlash(s.root), "/")
	if filepath.Clean(root) != "." || strings.Contains(root, "..") {
		s.typed = withSeparator(root)
	}
	return s, nil
}

// canonicalPath makes path absolute and resolves the links in the part of it that exists.
func canonicalPath(path string) (string, error) {
	// Links come first, since filepath.Abs would drop "link/.." without following it.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if !filepath.IsAbs(path) && strings.HasPrefix(path, "..") {
		here, err := canonicalPath(".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(here, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for missing := ""; ; path = filepath.Dir(path) {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			return filepath.Join(resolved, missing), err
		}
		missing = filepath.Join(filepath.Base(path), missing)
	}
}

func withSeparator(path string) string {
	if os.IsPathSeparator(path[len(path)-1]) {
		return path
	}
	return path + separator
}

// URL returns the path of key, beginning as the root was spelled.
func (s *Store) URL(key string) string {
	if s.typed == "" && key == "" {
		return "."
	}
	return s.typed + filepath.FromSlash(key)
}

// ID returns the file URL of key, from a root that is absolute and free of links.
func (s *Store) ID(key string) string { return s.id + key }

// Stat returns the current version of a file.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if err := ctx.Err(); err != nil {
		return store.Object{}, err
	}
	path, err := s.locate(key)
	if err != nil {
		return store.Object{}, classify(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return store.Object{}, classify(err)
	}
	if !info.Mode().IsRegular() {
		return store.Object{}, errNotFile
	}
	return objectOf(key, info), nil
}

// Close does nothing: a Store holds nothing open.
func (s *Store) Close() error { return nil }

func objectOf(key string, info fs.FileInfo) store.Object {
	return store.Object{Key: key, Size: info.Size(), ModTime: info.ModTime().UTC()}
}

func isVersion(info fs.FileInfo, version store.Object) bool {
	return info.Mode().IsRegular() && info.Size() == version.Size && info.ModTime().Equal(version.ModTime)
}

var errNotFile = fmt.Errorf("%w as a regular file", store.ErrNotFound)

// classify turns an error of the operating system into one of the store's kinds.
// It drops the path, which callers know in the user's own spelling.
func classify(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case isAbsent(err):
		return store.ErrNotFound
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w (%w)", store.ErrDenied, err)
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EILSEQ):
		return fmt.Errorf("%w: %w", store.ErrBadKey, err)
	}
	return err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

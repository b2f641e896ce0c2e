package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/store"
)

var (
	errFolderInTheWay = fmt.Errorf("%w: a folder has that name", store.ErrBadKey)
	errFileInTheWay   = fmt.Errorf("%w: a file has the name of one of its folders", store.ErrBadKey)
)

// Put writes body to a temporary file, makes that durable, and renames it to key.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := s.put(ctx, key, body, opts); err != nil {
		return classify(err)
	}
	return nil
}

func (s *Store) put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	path, err := s.locate(key)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errFolderInTheWay
	}
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	temp := filepath.Join(folder, tempPrefix+rand.Text())
	defer os.Remove(temp)
	if err := writeDurably(temp, body, opts); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), fault.At("local.rename")); err != nil {
		return err
	}
	if opts.IfAbsent {
		// Unlike a rename, a link never replaces anything.
		if err = os.Link(temp, path); errors.Is(err, fs.ErrExist) {
			return store.ErrExists
		}
	} else {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return err
	}
	return syncFolder(folder)
}

func writeDurably(path string, body io.Reader, opts store.PutOptions) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	n, err := io.Copy(file, body)
	if err != nil {
		return err
	}
	if n != opts.Size {
		return fmt.Errorf("got %d bytes to write, where %d were announced", n, opts.Size)
	}
	if err := os.Chtimes(path, time.Time{}, opts.ModTime); err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// makeFolder durably creates a folder and those above it.
func makeFolder(path string) error {
	info, err := os.Stat(path)
	switch parent := filepath.Dir(path); {
	case err == nil && info.IsDir():
		return nil
	case err == nil, errors.Is(err, syscall.ENOTDIR):
		return errFileInTheWay
	case !errors.Is(err, fs.ErrNotExist), parent == path:
		return err
	default:
		if err := makeFolder(parent); err != nil {
			return err
		}
		if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return syncFolder(parent)
	}
}

// syncFolder makes the names in a folder durable, except on Windows, which cannot.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// Delete removes a file. The folders above it stay.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	current, err := s.Stat(ctx, version.Key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if version != (store.Object{Key: version.Key}) && current.Version() != version.Version() {
		return store.ErrChanged
	}
	if err := os.Remove(s.path(version.Key)); err != nil && !isAbsent(err) {
		return classify(err)
	}
	return nil
}

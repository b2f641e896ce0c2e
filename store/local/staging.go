package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"example.com/sluice/store"
)

// A Staging is a hidden folder in which files are written, and from which they
// are published in groups. That is as safe as Put, at the cost of a few syncs
// for a whole group, and it leaves proof of which files appeared even if they
// have since been taken away. It is safe for concurrent use.
type Staging struct {
	store  *Store
	path   string
	folder *os.File // open from Create to Close
	names  atomic.Int64
}

// Staging returns the staging folder of this name, which need not exist.
func (s *Store) Staging(name string) *Staging {
	return &Staging{store: s, path: s.path(tempPrefix + name)}
}

// Create makes the folder, ready for [Staging.Stage].
func (s *Staging) Create() (err error) {
	if err = makeFolder(s.path, syncFolder); err == nil {
		s.folder, err = os.Open(s.path)
	}
	return err
}

// Exists reports whether the folder is there, as it is after a crash.
func (s *Staging) Exists() bool {
	_, err := os.Lstat(s.path)
	return err == nil
}

// Close leaves the folder as it is, for [Staging.Receipts].
func (s *Staging) Close() {
	if s.folder != nil {
		s.folder.Close()
	}
}

// Remove deletes the folder and all that was not published.
func (s *Staging) Remove() error {
	s.Close()
	return os.RemoveAll(s.path)
}

// fail names a failure as [store.Retrying] would.
func (s *Staging) fail(key string, err error) error {
	return &store.Error{Op: "write", URL: s.store.URL(key), Err: classify(err)}
}

// newPath gives all names one prefix, so that whoever sweeps staged files away
// takes their manifests too.
func (s *Staging) newPath(suffix string) string {
	return s.path + separator + tempPrefix + strconv.FormatInt(s.names.Add(1), 10) + suffix
}

// A Staged is the store as one file sees it: Put writes to the staging folder.
type Staged struct {
	store.Store
	staging   *Staging
	path, key string
	opts      store.PutOptions
	// Err is why [Staging.Publish] could not give the file its name.
	Err error
}

// Stage returns a store that takes one file, for [Staging.Publish].
func (s *Staging) Stage() *Staged {
	return &Staged{Store: s.store, staging: s, path: s.newPath("")}
}

// Put writes the file that is to be published as key. It ignores IfAbsent.
func (f *Staged) Put(_ context.Context, key string, body io.Reader, opts store.PutOptions) error {
	f.key, f.opts = key, store.PutOptions{Size: opts.Size, ModTime: opts.ModTime}
	if err := checkKey(key); err != nil {
		return f.staging.fail(key, err)
	}
	file, err := createFile(f.path)
	if errors.Is(err, os.ErrNotExist) && os.Mkdir(filepath.Dir(f.path), 0o777) == nil {
		file, err = createFile(f.path) // a consumer had swept the folder away
	}
	if err != nil {
		return f.staging.fail(key, err)
	}
	err = fill(file, body, opts)
	if err = cmp.Or(err, file.Close()); err == nil {
		return nil
	}
	os.Remove(f.path)
	if own := (*os.PathError)(nil); errors.As(err, &own) && own.Path == f.path {
		return f.staging.fail(key, err)
	}
	return err
}

// createFile makes a new file. O_NONBLOCK means nothing to a file on disk, but
// saves package os the four system calls with which it would try it out.
func createFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o666)
}

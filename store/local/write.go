package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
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
	if err := makeFolder(folder, syncFolder); err != nil {
		return err
	}
	temp := partialPath(path, 0)
	file, err := createFile(temp)
	for n := 1; errors.Is(err, fs.ErrExist); n++ { // another Put of this key is under way, or was killed
		temp = partialPath(path, n)
		file, err = createFile(temp)
	}
	if err != nil {
		return err
	}
	renamed := false
	defer func() {
		if !renamed { // or else the name may be another Put's by now
			os.Remove(temp)
		}
	}()
	err = fill(file, body, opts)
	if err == nil {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil {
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
		renamed = err == nil
	}
	if err != nil {
		return err
	}
	return syncFolder(folder)
}

// partialPath is where Put writes the file that is to lie at path, if n others
// are there before it.
func partialPath(path string, n int) string {
	sum := sha256.Sum256([]byte(filepath.Base(path)))
	return filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%x-%d", tempPrefix, sum[:12], n))
}

// DiscardPartial removes what killed Puts of key left behind.
func (s *Store) DiscardPartial(_ context.Context, key string) error {
	path, err := s.locate(key)
	left := 0
	for ; err == nil; left++ {
		if _, absent := os.Lstat(partialPath(path, left)); absent != nil {
			break
		}
	}
	// The last goes first, so that another kill leaves no gap to hide the rest.
	for ; left > 0 && (err == nil || isAbsent(err)); left-- {
		err = os.Remove(partialPath(path, left-1))
	}
	if err != nil && !isAbsent(err) {
		return classify(err)
	}
	return nil
}

// A small buffer serves the many small files that are written at once, and a
// large one saves system calls on the rest.
const smallBuffer, largeBuffer = 32 << 10, 256 << 10

var smallBuffers, largeBuffers sync.Pool // of *[]byte

// minDirect is the size from which a file is written past the page cache.
// Smaller ones are likelier to be read again while the cache still has them.
const minDirect = 256 << 20

// fill writes body to file and sets its modification time.
func fill(file *os.File, body io.Reader, opts store.PutOptions) (err error) {
	var n int64
	var done bool
	if opts.Size >= minDirect {
		n, done, err = copyDirect(file, body, opts.Size)
	}
	if !done {
		n, err = copyBuffered(file, body, opts.Size)
	}
	if err != nil {
		return err
	}
	if n != opts.Size {
		return fmt.Errorf("got %d bytes to write, where %d were announced", n, opts.Size)
	}
	return os.Chtimes(file.Name(), time.Time{}, opts.ModTime)
}

func copyBuffered(file *os.File, body io.Reader, size int64) (int64, error) {
	pool, length := &smallBuffers, smallBuffer
	if size > 4*largeBuffer {
		pool, length = &largeBuffers, largeBuffer
	}
	buffer, ok := pool.Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, length))
	}
	defer pool.Put(buffer)
	// The wrapper hides ReadFrom, which would allocate a buffer of its own.
	return io.CopyBuffer(struct{ io.Writer }{file}, body, *buffer)
}

// makeFolder creates a folder and those above it, and calls changed with each
// folder that gains an entry.
func makeFolder(path string, changed func(folder string) error) error {
	info, err := os.Stat(path)
	switch parent := filepath.Dir(path); {
	case err == nil && info.IsDir():
		return nil
	case err == nil, errors.Is(err, syscall.ENOTDIR):
		return errFileInTheWay
	case !errors.Is(err, fs.ErrNotExist), parent == path:
		return err
	default:
		if err := makeFolder(parent, changed); err != nil {
			return err
		}
		if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return changed(parent)
	}
}

// syncFolder makes the names in a folder durable, where that can be asked for:
// not on Windows, on some shares, or in a drop folder that may not be read.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if os.IsPermission(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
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

// RemoveFolder removes a folder, whose key ends in a slash, if it is empty.
func (s *Store) RemoveFolder(_ context.Context, folder string) error {
	path, err := s.locate(strings.TrimSuffix(folder, "/"))
	if err == nil {
		err = syscall.Rmdir(path) // os.Remove would also take a link to a folder
	}
	if err != nil {
		return classify(err)
	}
	return nil
}

package sftp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/pkg/sftp"

	"example.com/sluice/internal/fault"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/sized"
)

// tempPrefix begins the names of files that Put has not finished. They are never listed.
const tempPrefix = ".sluice-tmp-"

// tempStem begins the temporary names of one file, so that they can be found after a kill.
func tempStem(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x-", tempPrefix, sum[:8])
}

// Put writes body to a temporary file beside key, and renames it.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := checkKey(key); err != nil {
		return err
	}
	folder, name := path.Split(s.root + key)
	temp := folder + tempStem(name) + rand.Text()
	created := false
	err := s.link.do(ctx, func(c *session) error {
		file, err := s.create(c, folder, temp)
		if err != nil {
			return err
		}
		created = true
		if err := write(c, file, source{ctx, sized.Reader(body, opts.Size)}, opts); err != nil {
			return err
		}
		if err := errors.Join(ctx.Err(), fault.At("sftp.rename")); err != nil {
			return err
		}
		return rename(c, temp, folder+name, opts)
	})
	if err != nil && created {
		// This may take a new connection, and is due even after a cancellation.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
		defer cancel()
		_ = s.link.do(ctx, func(c *session) error { return c.Remove(temp) })
	}
	return err
}

func (s *Store) create(c *session, folder, temp string) (*sftp.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if _, known := s.writable.Load(folder); known {
		// A consumer may have removed the folder since.
		if file, err := c.open(temp, flags); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	real, err := resolve(c.Client, folder)
	if err == nil && !strings.HasPrefix(asFolder(real), s.root) {
		return nil, fmt.Errorf("%w: a symbolic link leads outside the folder, to %s", store.ErrBadKey, real)
	}
	if err == nil {
		err = c.MkdirAll(path.Clean(folder))
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%w: a file has the name of one of its folders", store.ErrBadKey)
	} else if err != nil {
		return nil, refusedName(err)
	}
	s.writable.Store(folder, true)
	return c.open(temp, flags)
}

// write sends packets in order, which servers that are a front for a bucket require.
func write(c *session, file *sftp.File, body io.Reader, opts store.PutOptions) error {
	packets := min(c.window(), opts.Size)/packetSize + 1
	_, err := file.ReadFromWithConcurrency(body, int(packets))
	if _, canSync := c.HasExtension("fsync@openssh.com"); canSync && err == nil {
		err = file.Sync()
	}
	if closeErr := c.close(file); err == nil {
		err = closeErr
	}
	if isFailure(err) {
		return fmt.Errorf("the server could not store it; its disk or this user's quota may be full (%w)", err)
	}
	if err == nil && opts.ModTime.Unix() > 0 {
		_ = c.Chtimes(file.Name(), opts.ModTime, opts.ModTime) // many drop folders forbid it
	}
	return err
}

func rename(c *session, temp, target string, opts store.PutOptions) error {
	_, replaces := c.HasExtension("posix-rename@openssh.com")
	var err error
	switch {
	case opts.IfAbsent:
		// The protocol forbids a plain rename to replace a file, but some servers do.
		if _, err = c.Lstat(target); err != nil {
			err = c.Rename(temp, target)
		} else {
			err = store.ErrExists
		}
	case replaces:
		err = c.PosixRename(temp, target)
	default:
		err = c.Rename(temp, target)
	}
	if err == nil {
		return nil
	}
	switch taken, statErr := c.Lstat(target); {
	case statErr != nil:
		return refusedName(err)
	case taken.IsDir():
		return fmt.Errorf("%w: a folder has that name", store.ErrBadKey)
	case opts.IfAbsent:
		return store.ErrExists
	case replaces:
		return err
	}
	// The name is free for a moment, but never holds part of a file.
	if _, gone := c.Lstat(temp); gone != nil {
		return err
	}
	if err := c.Remove(target); err != nil {
		return err
	}
	return c.Rename(temp, target)
}

// refusedName knows "bad message" as OpenSSH's word for a name that is too long.
func refusedName(err error) error {
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxBadMessage {
		return fmt.Errorf("%w: the server refuses it, perhaps as too long", store.ErrBadKey)
	}
	return err
}

// A source is a body that ends with its context, and whose faults are not taken for the server's.
type source struct {
	ctx  context.Context
	body io.Reader
}

type bodyError struct{ error }

func (e bodyError) Unwrap() error { return e.error }

func (s source) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.body.Read(p)
	if err != nil && err != io.EOF {
		err = bodyError{err}
	}
	return n, err
}

// DiscardPartial removes what a killed Put of key left behind.
func (s *Store) DiscardPartial(ctx context.Context, key string) error {
	if checkKey(key) != nil {
		return nil
	}
	folder, name := path.Split(s.root + key)
	err := s.link.do(ctx, func(c *session) error {
		found, err := c.ReadDirContext(ctx, folder)
		stem := tempStem(name)
		for _, info := range found {
			if err == nil && strings.HasPrefix(info.Name(), stem) {
				err = c.Remove(folder + info.Name())
			}
		}
		return err
	})
	return unlessGone(err)
}

// Delete removes a file. SFTP has no conditions, so the version is checked just before.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	current, err := s.Stat(ctx, version.Key)
	if err != nil {
		return unlessGone(err)
	}
	if version != (store.Object{Key: version.Key}) && current.Version() != version.Version() {
		return store.ErrChanged
	}
	return unlessGone(s.link.do(ctx, func(c *session) error { return c.Remove(s.root + version.Key) }))
}

// RemoveFolder removes a folder, and fails unless it is empty.
func (s *Store) RemoveFolder(ctx context.Context, folder string) error {
	name := strings.TrimSuffix(folder, "/")
	if err := checkKey(name); err != nil {
		return err
	}
	return s.link.do(ctx, func(c *session) error { return c.RemoveDirectory(s.root + name) })
}

func unlessGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

package sftp

import (
	"context"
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
	"example.com/sluice/store/internal/remote"
)

// Put writes body to a temporary file beside key and renames it, unless the options say InPlace.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := remote.CheckKey(key); err != nil {
		return err
	}
	target := s.root + key
	return s.publisher.Put(ctx, target, body, opts.Size, func(upload string, body io.Reader) error {
		created := false
		err := s.link.do(ctx, func(c *session) error {
			if err := s.publisher.Admit(c, target, opts); err != nil {
				return err
			}
			file, err := s.create(ctx, c, upload)
			if isRefusal(err) && upload == target && c.Kind(target) == remote.Folder {
				return remote.ErrFolderAsFile
			} else if err != nil {
				return refusedName(err)
			}
			created = true
			if err := write(file, body, opts); err != nil || upload == target {
				return err
			}
			if err := errors.Join(ctx.Err(), fault.At("sftp.rename")); err != nil {
				return err
			}
			return refusedName(s.publisher.Publish(c, upload, target, opts))
		})
		if err != nil && created {
			// This may take a new connection, and is due even after a cancellation.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
			defer cancel()
			_ = s.link.do(ctx, func(c *session) error { return c.Remove(upload) })
		}
		return err
	})
}

func (s *Store) create(ctx context.Context, c *session, name string) (*handle, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	folder, _ := path.Split(name)
	if _, known := s.writable.Load(folder); known {
		// A consumer may have removed the folder since.
		if file, err := c.open(ctx, name, flags); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	real, err := resolve(c.Client, folder)
	if err == nil && !strings.HasPrefix(remote.AsFolder(real), s.root) {
		return nil, fmt.Errorf("%w: a symbolic link leads outside the folder, to %s", store.ErrBadKey, real)
	}
	if err == nil {
		err = c.MkdirAll(path.Clean(folder))
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, remote.ErrFileAsFolder
	} else if err != nil {
		return nil, err
	}
	s.writable.Store(folder, true)
	return c.open(ctx, name, flags)
}

// write sends packets in order, which servers that are a front for a bucket require.
func write(file *handle, body io.Reader, opts store.PutOptions) error {
	c := file.session
	packets := min(c.window(), opts.Size)/packetSize + 1
	_, err := file.ReadFromWithConcurrency(body, int(packets))
	if _, canSync := c.HasExtension("fsync@openssh.com"); canSync && err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = c.Remove(file.Name()) // before a server can collect it on closing
	}
	if closeErr := file.Close(); err == nil {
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

// Kind implements [remote.Files].
func (c *session) Kind(path string) remote.Kind {
	switch info, err := c.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return remote.Absent
	case err != nil:
		return remote.Unknown
	case info.IsDir():
		return remote.Folder
	}
	return remote.File
}

// Move implements [remote.Files].
func (c *session) Move(from, to string, replace bool) error {
	if _, offered := c.HasExtension("posix-rename@openssh.com"); offered && replace {
		// Some servers offer it because their library does.
		if err := c.PosixRename(from, to); !hasCode(err, sftp.ErrSSHFxOpUnsupported) {
			return err
		}
	}
	return c.Rename(from, to)
}

// Refused implements [remote.Files].
func (c *session) Refused(err error) bool {
	return isRefusal(err) && !hasCode(err, sftp.ErrSSHFxBadMessage)
}

// refusedName knows "bad message" as OpenSSH's word for a name that is too long.
func refusedName(err error) error {
	if hasCode(err, sftp.ErrSSHFxBadMessage) {
		return fmt.Errorf("%w: the server refuses it, perhaps as too long", store.ErrBadKey)
	}
	return err
}

// DiscardPartial removes what a killed Put of key left behind.
func (s *Store) DiscardPartial(ctx context.Context, key string) error {
	if remote.CheckKey(key) != nil {
		return nil
	}
	folder, name := path.Split(s.root + key)
	err := s.link.do(ctx, func(c *session) error {
		found, err := c.readDir(ctx, folder)
		stem := remote.TempStem(name)
		for _, info := range found {
			if err == nil && strings.HasPrefix(info.Name(), stem) {
				err = c.Remove(folder + info.Name())
			}
		}
		return err
	})
	return remote.UnlessGone(err)
}

// Delete removes a file. SFTP has no conditions, so the version is checked just before.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	return remote.Delete(ctx, s, version, func() error {
		return s.link.do(ctx, func(c *session) error { return c.Remove(s.root + version.Key) })
	})
}

// RemoveFolder removes a folder, and fails unless it is empty.
func (s *Store) RemoveFolder(ctx context.Context, folder string) error {
	name := strings.TrimSuffix(folder, "/")
	if err := remote.CheckKey(name); err != nil {
		return err
	}
	return s.link.do(ctx, func(c *session) error { return c.RemoveDirectory(s.root + name) })
}

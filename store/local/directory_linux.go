package local

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A directory is a folder that is open for reading. It goes to the kernel
// itself, since package os takes as long again in allocations and path look-ups.
type directory struct {
	fd     int
	folder string
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (s *Store) openDirectory(folder string) (*directory, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	// A path without links, as most are, cannot leave the root.
	if folder == "" || checkKey(strings.TrimSuffix(folder, "/")) == nil {
		if fd, err := unix.Openat2(unix.AT_FDCWD, s.path(folder), &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_SYMLINKS}); err == nil {
			return &directory{fd, folder}, nil
		}
	}
	path, err := s.locateFolder(folder)
	if err != nil {
		return nil, err
	}
	d := &directory{folder: folder}
	return d, uninterrupted(func() error {
		d.fd, err = unix.Open(path, flags, 0)
		return err
	})
}

// Where the fields of a struct linux_dirent64 begin, after the inode and an offset.
const (
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

// readBatch yields the next entries, or returns io.EOF.
func (d *directory) readBatch(yield func(key string, mode fs.FileMode) bool) error {
	buffer := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buffer)
	var size int
	err := uninterrupted(func() (err error) {
		size, err = unix.Getdents(d.fd, buffer[:])
		return err
	})
	if err != nil {
		return err
	}
	if size == 0 {
		return io.EOF
	}
	for rest := buffer[:size]; len(rest) > 0; {
		record := rest[:binary.NativeEndian.Uint16(rest[direntLength:])]
		rest = rest[len(record):]
		name := record[direntName:]
		name = name[:bytes.IndexByte(name, 0)]
		if string(name) == "." || string(name) == ".." {
			continue
		}
		key := d.folder + string(name)
		mode, err := d.modeOf(key[len(d.folder):], record[direntType])
		if err != nil && !isAbsent(err) {
			return err
		}
		if err == nil && !yield(key, mode) {
			break
		}
	}
	return nil
}

func (d *directory) modeOf(name string, kind byte) (fs.FileMode, error) {
	if kind == unix.DT_UNKNOWN { // some file systems do not say
		info, err := d.lstat(name)
		if err != nil {
			return 0, err
		}
		kind = byte(info.Mode & unix.S_IFMT >> 12)
	}
	switch kind {
	case unix.DT_REG:
		return 0, nil
	case unix.DT_DIR:
		return fs.ModeDir, nil
	case unix.DT_LNK:
		return fs.ModeSymlink, nil
	}
	return fs.ModeDevice, nil
}

func (d *directory) stat(name string) (int64, time.Time, error) {
	info, err := d.lstat(name)
	return info.Size, time.Unix(info.Mtim.Unix()).UTC(), err
}

func (d *directory) lstat(name string) (info unix.Stat_t, err error) {
	err = uninterrupted(func() error { return unix.Fstatat(d.fd, name, &info, unix.AT_SYMLINK_NOFOLLOW) })
	return info, err
}

func (d *directory) close() { unix.Close(d.fd) }

// uninterrupted repeats a system call that a signal cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

package local

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// incarnation uses the time of birth, or else the inode's generation. The inode
// number itself is reused at once on some file systems, and changes with every
// mount on others.
func incarnation(path string) (string, error) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &info)
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) {
		return "", err
	}
	if info.Mask&unix.STATX_BTIME != 0 {
		born := time.Unix(info.Btime.Sec, int64(info.Btime.Nsec))
		// The kernel's clock ticks at least this often. Once it has, no later folder can have this time.
		const tick = 10 * time.Millisecond
		if age := time.Since(born); age >= 0 {
			time.Sleep(tick - age)
		}
		return fmt.Sprint("born ", born.UnixNano()), nil
	}
	folder, err := os.Open(path)
	if os.IsPermission(err) { // a drop folder, which may be written but not read
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer folder.Close()
	const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8 // FS_IOC_GETVERSION, on any architecture
	if generation, err := unix.IoctlGetInt(int(folder.Fd()), getVersion); err == nil {
		return fmt.Sprint("generation ", generation), nil
	}
	return "", nil
}

// syncFileSystem makes everything on folder's file system durable, where one
// call is known to do that. It reports any write that failed since folder was opened.
func syncFileSystem(folder *os.File) error {
	var info unix.Statfs_t
	_ = unix.Fstatfs(int(folder.Fd()), &info) // zero then stands for an unknown kind
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return unix.Syncfs(int(folder.Fd()))
	}
	return errors.ErrUnsupported
}

// inheritance describes the group and access list that a folder gives its new files.
func inheritance(folder string) string {
	var info unix.Stat_t
	if unix.Stat(folder, &info) != nil || info.Mode&unix.S_ISGID == 0 {
		info.Gid = uint32(os.Getegid())
	}
	var list [1024]byte
	n, _ := unix.Getxattr(folder, "system.posix_acl_default", list[:])
	return fmt.Sprintf("%d %x", info.Gid, list[:max(n, 0)])
}

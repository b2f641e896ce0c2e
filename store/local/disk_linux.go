package local

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// incarnation uses the time of birth and the inode's generation. The inode
// number itself is reused at once on some file systems, and changes with every
// mount on others.
func incarnation(folder *os.File) (string, error) {
	var info unix.Statx_t
	err := unix.Statx(int(folder.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &info)
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) {
		return "", err
	}
	if info.Mask&unix.STATX_BTIME == 0 {
		info.Btime = unix.StatxTimestamp{}
	}
	var generation int
	switch fileSystem(folder) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
		const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8 // FS_IOC_GETVERSION, on any architecture
		generation, _ = unix.IoctlGetInt(int(folder.Fd()), getVersion)
	}
	return fmt.Sprintf("%d.%09d/%d", info.Btime.Sec, info.Btime.Nsec, generation), nil
}

func fileSystem(file *os.File) uint32 {
	var info unix.Statfs_t
	_ = unix.Fstatfs(int(file.Fd()), &info) // zero then stands for an unknown kind
	return uint32(info.Type)
}

// syncFileSystem makes everything on folder's file system durable, where one
// call is known to do that. It reports any write that failed since folder was opened.
func syncFileSystem(folder *os.File) error {
	switch fileSystem(folder) {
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

package local

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// incarnation uses the inode number, on the file systems that keep it and do not reuse it.
func incarnation(path string) (string, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil {
		return "", err
	}
	if kind := unix.ByteSliceToString(system.Fstypename[:]); kind != "apfs" && kind != "hfs" {
		return "", nil
	}
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	return strconv.FormatUint(info.Ino, 10), err
}

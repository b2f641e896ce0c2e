package local

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// incarnation uses the file index on NTFS, which counts each reuse. The time of
// creation will not do: Windows hands it on to a new folder of the same name.
func incarnation(path string) (string, error) {
	folder, err := os.Open(path)
	if os.IsPermission(err) { // a drop folder, which may be written but not read
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer folder.Close()
	handle := windows.Handle(folder.Fd())
	var kind [windows.MAX_PATH + 1]uint16
	err = windows.GetVolumeInformationByHandle(handle, nil, 0, nil, nil, nil, &kind[0], uint32(len(kind)))
	if err != nil || windows.UTF16ToString(kind[:]) != "NTFS" {
		return "", nil // a share, for one, does not say
	}
	var info windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(handle, &info)
	return fmt.Sprintf("%d.%d", info.FileIndexHigh, info.FileIndexLow), err
}

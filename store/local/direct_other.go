//go:build !linux

package local

import (
	"io"
	"os"
)

func copyDirect(*os.File, io.Reader, int64) (written int64, done bool, err error) {
	return 0, false, nil
}

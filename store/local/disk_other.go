//go:build !linux

package local

import (
	"errors"
	"os"
)

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }

func inheritance(string) string { return "" }

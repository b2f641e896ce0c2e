//go:build !linux && !darwin && !windows

package local

import "os"

func incarnation(*os.File) (string, error) { return "", nil }

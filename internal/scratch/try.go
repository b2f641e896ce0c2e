package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// TryFolder tries to make a file in a folder, or in the nearest above it that exists.
func TryFolder(folder string) error {
	file, err := os.CreateTemp(folder, ".sluice-check-")
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return TryFolder(parent)
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

package secret

import (
	"errors"
	"io/fs"
	"os"
)

// Save replaces the key in a file, so that it holds either the old one or this one, whole.
func (k *Key) Save(path string) error {
	next := path + ".new"
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := writeDurably(next, []byte(string(k.material)+"\n")); err != nil {
		return err
	}
	return os.Rename(next, path)
}

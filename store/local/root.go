package local

import (
	"os"
	"path/filepath"

	"example.com/sluice/store"
)

// Sub returns the store of one folder, whose key is empty or ends in a slash.
func (s *Store) Sub(folder string) (*Store, error) {
	sub, err := Open(s.path(folder))
	if err == nil && folder == "" {
		return s, nil
	}
	if err == nil {
		sub.typed = s.URL(folder)
	}
	return sub, err
}

// Create makes the store's own folder, unless it exists.
func (s *Store) Create() error {
	if err := makeFolder(filepath.Clean(s.root), syncFolder); err != nil {
		return &store.Error{Op: "create", URL: s.URL(""), Err: classify(err)}
	}
	// In a container, the first change to a folder of the image replaces it with
	// a copy. This change, which changes nothing, gets that over with.
	_ = os.Chown(s.root, -1, -1)
	return nil
}

// Incarnation names the folder that is at the store's root now. The name lasts
// while files come and go, and differs for a new folder at the same path, as
// far as the file system can tell them apart.
func (s *Store) Incarnation() (name string, exists bool, err error) {
	if _, err = os.Stat(s.root); err == nil {
		name, err = incarnation(s.root)
	}
	if isAbsent(err) {
		return "", false, nil
	}
	if err != nil {
		return "", false, classify(err)
	}
	return name, true, nil
}

//go:build !linux

package local

import (
	"io/fs"
	"os"
	"time"
)

// A directory is a folder that is open for reading.
type directory struct {
	file    *os.File
	folder  string
	current fs.DirEntry
}

func (s *Store) openDirectory(folder string) (*directory, error) {
	path, err := s.locateFolder(folder)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	return &directory{file: file, folder: folder}, err
}

// readBatch yields the next entries, or returns io.EOF.
func (d *directory) readBatch(yield func(key string, mode fs.FileMode) bool) error {
	entries, err := d.file.ReadDir(1024)
	for _, d.current = range entries {
		if !yield(d.folder+d.current.Name(), d.current.Type()) {
			break
		}
	}
	return err
}

// stat describes the entry that is being yielded. Windows has told us already.
func (d *directory) stat(string) (int64, time.Time, error) {
	info, err := d.current.Info()
	if err != nil {
		return 0, time.Time{}, err
	}
	return info.Size(), info.ModTime().UTC(), nil
}

func (d *directory) close() { d.file.Close() }

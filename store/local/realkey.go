package local

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// RealKeys returns each file's key with the symbolic links on its way resolved.
// A key that passes through none, or cannot be resolved, is returned as it is.
func (s *Store) RealKeys(keys []string) []string {
	resolved := make([]string, len(keys))
	var folder, realFolder string // neighbours share a folder, so it is resolved once
	for i, key := range keys {
		dir, name := path.Split(key)
		if dir != folder {
			folder, realFolder = dir, s.realKey(dir)
		}
		resolved[i] = path.Join(realFolder, name)
		if info, err := os.Lstat(s.root + filepath.FromSlash(key)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			resolved[i] = s.realKey(key)
		}
	}
	return resolved
}

func (s *Store) realKey(key string) string {
	resolved, err := filepath.EvalSymlinks(s.root + filepath.FromSlash(key))
	if below, inside := strings.CutPrefix(resolved+separator, s.root); err == nil && inside {
		return strings.TrimSuffix(filepath.ToSlash(below), "/")
	}
	return key
}

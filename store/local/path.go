package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"example.com/sluice/store"
)

// tempPrefix begins the names of files that Put has not finished. They are
// never listed, so one run's destination can be another's source.
const tempPrefix = ".sluice-tmp-"

// path returns where key lies on disk, without looking at the disk.
func (s *Store) path(key string) string { return s.root + filepath.FromSlash(key) }

// locate is path for a key that is not yet trusted. It refuses one that the
// system would read as another name, or that a link leads out of the root.
func (s *Store) locate(key string) (string, error) {
	if err := checkKey(key); err != nil {
		return "", err
	}
	end := -1
	for name := range strings.SplitSeq(key, "/") {
		end += 1 + len(name)
		info, err := os.Lstat(s.path(key[:end]))
		if isAbsent(err) {
			break
		}
		if err == nil && isLink(info.Mode()) {
			_, err = s.follow(key[:end])
		}
		if err != nil {
			return "", err
		}
	}
	return s.path(key), nil
}

// isLink also counts Windows junctions, which Go reports as irregular.
func isLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// follow returns the path that the link at key leads to, if that is inside the root.
func (s *Store) follow(key string) (string, error) {
	target, err := filepath.EvalSymlinks(s.path(key))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", err
	case err != nil:
		return "", badLink{"leads nowhere"}
	case !strings.HasPrefix(withSeparator(target), s.root):
		return "", badLink{"leads outside the folder, to " + target}
	}
	return target, nil
}

// A badLink is a link that is not followed.
type badLink struct{ fault string }

func (e badLink) Error() string { return "a symbolic link " + e.fault }
func (e badLink) Unwrap() error { return store.ErrBadKey }

func checkKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if problem := nameProblem(name); problem != "" {
			return fmt.Errorf("%w: %s", store.ErrBadKey, problem)
		}
	}
	return nil
}

// nameProblem says why no file can have exactly this name, if none can.
func nameProblem(name string) string {
	switch {
	case name == "":
		return "it has a slash at one end, or two in a row"
	case name == "." || name == "..":
		return fmt.Sprintf("one of its parts is %q", name)
	case strings.Contains(name, "\x00"):
		return "it holds a NUL byte"
	case strings.HasPrefix(name, tempPrefix):
		return "names that begin with " + tempPrefix + " are kept for unfinished files"
	case runtime.GOOS == "windows" && (!filepath.IsLocal(name) || alteredByWindows(name)):
		return fmt.Sprintf("Windows does not allow the name %q", name)
	}
	return ""
}

// alteredByWindows reports whether Windows would refuse, split or trim name.
func alteredByWindows(name string) bool {
	forbidden := func(c rune) bool { return c < ' ' || strings.ContainsRune(`\:*?"<>|`, c) }
	return strings.ContainsFunc(name, forbidden) || strings.TrimRight(name, ". ") != name
}

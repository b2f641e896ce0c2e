// Package remote holds what the drivers of file servers, SFTP and FTP, share.
package remote

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"example.com/sluice/store"
)

// tempPrefix begins the names of files that Put has not finished. They are never listed.
const tempPrefix = ".sluice-tmp-"

// TempStem begins the temporary names of one file, so that they can be found after a kill.
func TempStem(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x-", tempPrefix, sum[:8])
}

// TempPath returns a new temporary name beside target.
func TempPath(target string) string {
	folder, name := path.Split(target)
	return folder + TempStem(name) + rand.Text()
}

// CheckKey refuses a key that a server would read as another.
func CheckKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if !IsName(name) {
			return fmt.Errorf("%w: no file or folder can be named %q", store.ErrBadKey, name)
		}
	}
	// A server on Windows takes a backslash for a slash.
	if strings.Contains("/"+strings.ReplaceAll(key, `\`, "/")+"/", "/../") {
		return fmt.Errorf("%w: some servers would read it as outside the folder", store.ErrBadKey)
	}
	return nil
}

// IsName reports whether a finished file or a folder can have this name.
func IsName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00") && !strings.HasPrefix(name, tempPrefix)
}

// AsFolder ends a path in one slash.
func AsFolder(name string) string { return strings.TrimSuffix(name, "/") + "/" }

// UnlessGone takes a missing file for success.
func UnlessGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// Errors that both drivers give in the same words.
var (
	ErrNotAFolder   = errors.New("it is a file, where a folder is needed")
	ErrNoSuchPath   = fmt.Errorf("%w: there is no such file or folder", store.ErrNotFound)
	ErrFileAsFolder = fmt.Errorf("%w: a file has the name of one of its folders", store.ErrBadKey)
	ErrFolderAsFile = fmt.Errorf("%w: a folder has that name", store.ErrBadKey)
	ErrLost         = fmt.Errorf("%w: the connection was lost", store.ErrTransient)
	ErrCircle       = errors.New("a symbolic link leads in a circle")
)

// InLoginFolder is the error for an absolute path that exists only below where the login starts.
func InLoginFolder(target string) error {
	return fmt.Errorf("%w: it is in the folder where the login starts, so write the path as /~%s", store.ErrNotFound, target)
}

// BadEntry returns the entry for something at url that cannot be used.
func BadEntry(key, url string, fault error) store.Entry {
	return store.Entry{Object: store.Object{Key: key}, Err: fmt.Errorf("%s: %w; remove it, or leave it out with a ! glob", url, fault)}
}

// Verdict judges a finished read by what Stat says of the file afterwards.
func Verdict(read, now store.Object, statErr error) error {
	switch {
	case errors.Is(statErr, store.ErrNotFound):
		return store.ErrConsumed
	case statErr == nil && now.Version() != read.Version():
		return store.ErrChanged
	}
	return statErr
}

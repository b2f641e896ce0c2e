package s3

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"example.com/sluice/store"
)

// maxKeyBytes is S3's limit.
const maxKeyBytes = 1024

// checkKey refuses what cannot be a key. An empty one would address the bucket.
func checkKey(key string) error {
	if key == "" || len(key) > maxKeyBytes || !utf8.ValidString(key) {
		return fmt.Errorf("%w: S3 keys are 1 to %d bytes of UTF-8", store.ErrBadKey, maxKeyBytes)
	}
	return nil
}

// checkNewKey also refuses the keys that a server other than Amazon's may take
// for a path, and so write over another file.
func (s *Store) checkNewKey(key string) error {
	path := strings.TrimSuffix(key, "/")
	switch err := checkKey(key); {
	case err != nil || s.service == "":
		return err
	case !fs.ValidPath(path) || path == "." || strings.Contains(key, "\x00"):
		return fmt.Errorf("%w: the server may take a key with .., ., // or NUL in it for another", store.ErrBadKey)
	case strings.Contains(key, `\`) && s.knownServer().backslashIsSlash:
		return fmt.Errorf("%w: the server takes a backslash for a slash", store.ErrBadKey)
	}
	return nil
}

// prefixFor returns the longest prefix that finds key.
func (s *Store) prefixFor(key string) string {
	if s.directory {
		return folderOf(key)
	}
	return key
}

func folderOf(key string) string { return key[:strings.LastIndexByte(key, '/')+1] }

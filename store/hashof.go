package store

import (
	"context"
	"io"
)

// HashOf reads exactly this version of a file and returns its [HashString].
func HashOf(ctx context.Context, s Store, version Object) (string, error) {
	hash := NewHash()
	err := ReadInto(ctx, s, version, hash)
	return HashString(hash), err
}

// BeginsWith reports whether the first size bytes of this version of a file have
// the given [HashString]. An empty hash matches nothing.
func BeginsWith(ctx context.Context, s Store, version Object, size int64, hash string) (bool, error) {
	if hash == "" || version.Size < size {
		return false, nil
	}
	body, err := s.Open(ctx, version, 0, size)
	if err != nil {
		return false, err
	}
	defer body.Close()
	sum := NewHash()
	_, err = io.Copy(sum, body)
	return HashString(sum) == hash, err
}

package store

import (
	"context"
	"io"
)

// HashOf reads exactly this version of a file and returns its [HashString].
func HashOf(ctx context.Context, s Store, version Object) (string, error) {
	body, err := OpenAhead(ctx, s, version)
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := NewHash()
	_, err = io.Copy(hash, body)
	return HashString(hash), err
}

package gcs

import (
	"context"
	"crypto/md5"
	"encoding/base64"

	"example.com/sluice/store"
)

// Checksum implements [store.Checksummer]. It prefers MD5, which other services have too.
func (s *Store) Checksum(ctx context.Context, version store.Object) (store.Checksum, error) {
	generation, err := generationOf(version)
	if err != nil {
		return store.Checksum{}, err
	}
	o, err := s.objects.Get(s.bucket, version.Key).Context(ctx).IfGenerationMatch(generation).Fields("md5Hash,crc32c").Do(s.billing...)
	if err != nil {
		return store.Checksum{}, classify(err)
	}
	if sum, err := base64.StdEncoding.DecodeString(o.Md5Hash); err == nil && len(sum) > 0 {
		return store.Checksum{Kind: "md5", Sum: sum, New: md5.New}, nil
	}
	if sum, err := base64.StdEncoding.DecodeString(o.Crc32c); err == nil && len(sum) > 0 {
		return store.Checksum{Kind: "crc32c", Sum: sum, New: newChecksum}, nil
	}
	return store.Checksum{}, nil
}

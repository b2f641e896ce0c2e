package azure

import (
	"context"
	"crypto/md5"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"example.com/sluice/store"
)

// Checksum implements [store.Checksummer].
func (s *Store) Checksum(ctx context.Context, version store.Object) (store.Checksum, error) {
	p, err := s.properties(ctx, version)
	// Append and page blobs keep their first MD5 as they change.
	if err != nil || len(p.ContentMD5) != md5.Size || valueOf(p.BlobType) != blob.BlobTypeBlockBlob {
		return store.Checksum{}, err
	}
	return store.Checksum{Kind: "md5", Sum: p.ContentMD5, New: md5.New}, nil
}

package azure

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"example.com/sluice/store"
)

// Stat returns the current version of a blob.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" {
		return store.Object{}, store.ErrNotFound
	}
	p, err := s.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return store.Object{}, classify(err)
	}
	if isFolder(p.Metadata) {
		return store.Object{}, store.ErrNotFound
	}
	return store.Object{Key: key, Size: valueOf(p.ContentLength), ModTime: valueOf(p.LastModified).UTC(), ETag: unquote(p.ETag)}, nil
}

// properties fails unless version is the current one, and whole.
func (s *Store) properties(ctx context.Context, version store.Object) (blob.GetPropertiesResponse, error) {
	p, err := s.client.NewBlobClient(version.Key).GetProperties(ctx, &blob.GetPropertiesOptions{AccessConditions: ifVersion(version)})
	if err != nil {
		return p, classify(err)
	}
	return p, checkCopy(p.CopyStatus)
}

// checkCopy refuses a blob that Copy Blob has made but not filled. It looks like an empty file.
func checkCopy(status *blob.CopyStatusType) error {
	switch valueOf(status) {
	case blob.CopyStatusTypePending:
		return fmt.Errorf("%w: it is still being copied into place", store.ErrChanged)
	case blob.CopyStatusTypeAborted, blob.CopyStatusTypeFailed:
		return errors.New("the copy that was to fill it did not finish; copy it there again, or delete it")
	}
	return nil
}

func ifVersion(version store.Object) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: quote(version.ETag)}}
}

// Open reads part of one version of a blob.
func (s *Store) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if length = min(length, version.Size-offset); length <= 0 {
		p, err := s.properties(ctx, version)
		return withHeaders(http.NoBody, blob.ParseHTTPHeaders(p), p.Metadata), err
	}
	opts := &blob.DownloadStreamOptions{AccessConditions: ifVersion(version)}
	whole := length == version.Size
	if !whole {
		opts.Range = blob.HTTPRange{Offset: offset, Count: length}
	}
	reply, err := s.client.NewBlobClient(version.Key).DownloadStream(ctx, opts)
	if err != nil {
		return nil, classify(err)
	}
	body := reply.Body
	if err := checkCopy(reply.CopyStatus); err != nil {
		_ = body.Close()
		return nil, err
	}
	// Append and page blobs keep their first MD5 as they change.
	if whole && len(reply.ContentMD5) == md5.Size && valueOf(reply.BlobType) == blob.BlobTypeBlockBlob {
		body = store.Verify(body, md5.New(), reply.ContentMD5)
	}
	return withHeaders(body, blob.HTTPHeaders{
		BlobContentType: reply.ContentType, BlobContentEncoding: reply.ContentEncoding, BlobContentLanguage: reply.ContentLanguage,
		BlobContentDisposition: reply.ContentDisposition, BlobCacheControl: reply.CacheControl,
	}, reply.Metadata), nil
}

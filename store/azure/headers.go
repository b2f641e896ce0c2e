package azure

import (
	"context"
	"io"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

// maxMetadataBytes is the service's limit, for the names and values of one blob.
const maxMetadataBytes = 8 << 10

func withHeaders(body io.ReadCloser, h blob.HTTPHeaders, metadata map[string]*string) io.ReadCloser {
	return store.WithHeaders(body, func(context.Context) (store.Headers, error) { return headersOf(h, metadata), nil })
}

func headersOf(h blob.HTTPHeaders, metadata map[string]*string) store.Headers {
	headers := store.Headers{
		ContentType: valueOf(h.BlobContentType), ContentEncoding: valueOf(h.BlobContentEncoding), ContentLanguage: valueOf(h.BlobContentLanguage),
		ContentDisposition: valueOf(h.BlobContentDisposition), CacheControl: valueOf(h.BlobCacheControl), Metadata: map[string]string{},
	}
	for name, value := range metadata {
		headers.Metadata[strings.ToLower(name)] = valueOf(value) // net/http has lost their letter case
	}
	return headers
}

func blobHeaders(h store.Headers) (blob.HTTPHeaders, map[string]*string) {
	metadata := map[string]*string{}
	for name, value := range rest.FitMetadata(h.Metadata, inIdentifier, maxMetadataBytes) {
		if name != folderMark { // which would hide the file
			metadata[name] = &value
		}
	}
	return blob.HTTPHeaders{
		BlobContentType: optional(h.ContentType), BlobContentEncoding: optional(h.ContentEncoding), BlobContentLanguage: optional(h.ContentLanguage),
		BlobContentDisposition: optional(h.ContentDisposition), BlobCacheControl: optional(h.CacheControl),
	}, metadata
}

// inIdentifier holds a name of metadata to the rules of C#, as the service does.
func inIdentifier(position int, c rune) bool {
	return 'a' <= c && c <= 'z' || c == '_' || position > 0 && '0' <= c && c <= '9'
}

// Package azure makes an Azure Blob Storage container a [store.Bucket].
package azure

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

// A Store is one container.
type Store struct {
	name      string
	id        string
	client    *container.Client
	transport *http.Transport
	// token is nil unless requests are authorized by Microsoft Entra ID.
	token *tokenCache
	// key is nil unless they are signed with the account's key.
	key *container.SharedKeyCredential
	// scope and tier are those of new blobs, or nil for the account's own.
	scope *blob.CPKScopeInfo
	tier  *blob.AccessTier
	// seek overrides what the server is known to do.
	seek *bool
	// server is nil until a listing has shown what kind of account this is.
	server atomic.Pointer[server]
	// copyRefused is set once the service has failed to reach a copy's source.
	copyRefused atomic.Bool
}

var (
	_ store.Bucket = (*Store)(nil)
	_ store.Copier = (*Store)(nil)
)

// Open returns a container. It sends no request.
func Open(name string, opts Options) (*Store, error) {
	s := &Store{name: name, transport: rest.NewTransport(), seek: opts.Seek}
	if opts.EncryptionScope != "" {
		s.scope = &blob.CPKScopeInfo{EncryptionScope: &opts.EncryptionScope}
	}
	if opts.Tier != "" {
		tiers := []blob.AccessTier{blob.AccessTierHot, blob.AccessTierCool, blob.AccessTierCold, blob.AccessTierArchive}
		i := slices.IndexFunc(tiers, func(tier blob.AccessTier) bool { return strings.EqualFold(string(tier), opts.Tier) })
		if i < 0 {
			return nil, fmt.Errorf("a tier is Hot, Cool, Cold or Archive, not %q", opts.Tier)
		}
		s.tier = &tiers[i]
	}
	if err := s.connect(opts); err != nil {
		return nil, err
	}
	address, _, _ := strings.Cut(s.client.URL(), "?")
	s.id = address + "/"
	return s, nil
}

// URL returns az://container/key.
func (s *Store) URL(key string) string { return "az://" + s.name + "/" + key }

// ID returns the blob's address at its account's endpoint, with the key as it is.
func (s *Store) ID(key string) string { return s.id + key }

// Close drops idle connections.
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// classify turns the SDK's error into one of the store's kinds, on one line.
func classify(err error) error {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		if failed, ok := errors.AsType[signInError](err); ok {
			return failed
		}
		return rest.HideQuery(err)
	}
	var body struct{ Message string }
	if payload, err := runtime.Payload(reply.RawResponse); err == nil {
		_ = xml.Unmarshal(payload, &body) // a reply to HEAD has only the code
	}
	message, _, _ := strings.Cut(body.Message, "\n")
	detail := strings.TrimSuffix(reply.ErrorCode+": "+message, ": ")

	switch bloberror.Code(reply.ErrorCode) {
	case bloberror.BlobAlreadyExists:
		return store.ErrExists
	case bloberror.BlobArchived, bloberror.BlobBeingRehydrated:
		return fmt.Errorf("%w: rehydrate it to the hot or cool tier, then run again", store.ErrArchived)
	case bloberror.MD5Mismatch:
		return fmt.Errorf("%w: %s", store.ErrCorrupt, detail)
	case bloberror.OperationTimedOut: // the account is over its limits, as with 503
		return fmt.Errorf("%w: %s", store.ErrThrottled, detail)
	case "PublicAccessNotPermitted", bloberror.LeaseIDMissing:
		return fmt.Errorf("%w: %s", store.ErrDenied, detail)
	}
	return rest.StatusError(reply.StatusCode, detail)
}

// folderMark is the metadata with which hierarchical accounts, Hadoop and
// blobfuse say that an empty blob stands for a folder.
const folderMark = "hdi_isfolder"

func isFolder(metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, folderMark) && strings.EqualFold(valueOf(value), "true") {
			return true
		}
	}
	return false
}

func unquote(etag *azcore.ETag) string { return strings.Trim(string(valueOf(etag)), `"`) }

func quote(etag string) *azcore.ETag { return new(azcore.ETag(`"` + etag + `"`)) }

// valueOf reads one of the SDK's optional fields.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

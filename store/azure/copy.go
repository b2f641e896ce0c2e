package azure

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/store"
)

const (
	// blocksAtOnce is how many blocks of one file the service copies at a time.
	blocksAtOnce = 16
	// grantLife allows for clocks that disagree. A grant is for one block.
	grantLife = time.Hour
)

// Copy has the service fetch one version block by block, then commits it. Copy
// Blob would be one request, but shows an empty blob until it has finished.
func (s *Store) Copy(ctx context.Context, from store.Store, version store.Object, key string, opts store.PutOptions) error {
	source, ok := from.(*Store)
	if !ok || service(source.id) != service(s.id) || version.Size == 0 || s.copyRefused.Load() {
		return errors.ErrUnsupported
	}
	if err := s.checkKey(ctx, key); err != nil {
		return err
	}
	var sum []byte
	err := store.Step(ctx, func(ctx context.Context) error {
		p, err := source.properties(ctx, version)
		if opts.Headers = new(headersOf(blob.ParseHTTPHeaders(p), p.Metadata)); valueOf(p.BlobType) == blob.BlobTypeBlockBlob {
			sum = p.ContentMD5
		}
		return err
	})
	if err != nil {
		return err
	}

	target := s.client.NewBlockBlobClient(key)
	split := store.SplitInto(version.Size, blockblob.MaxBlocks)
	blocks := newBlockIDs(split)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(blocksAtOnce)
	for index, id := range blocks {
		offset, length := split.Range(index)
		group.Go(func() error {
			return store.Step(groupCtx, func(ctx context.Context) error {
				return s.copyBlock(ctx, source, version, blob.HTTPRange{Offset: offset, Count: length}, target, id)
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.commit(ctx, key, blocks, sum, opts)
}

func (s *Store) copyBlock(ctx context.Context, source *Store, version store.Object, part blob.HTTPRange, target *blockblob.Client, id string) error {
	address, authorization, err := source.grantRead(ctx, version.Key)
	if err != nil {
		return err
	}
	_, err = target.StageBlockFromURL(ctx, id, address, &blockblob.StageBlockFromURLOptions{
		Range: part, CPKScopeInfo: s.scope, CopySourceAuthorization: authorization,
		SourceModifiedAccessConditions: &blob.SourceModifiedAccessConditions{SourceIfMatch: quote(version.ETag)},
	})
	if !bloberror.HasCode(err, bloberror.CannotVerifyCopySource, "APINotImplemented") {
		return classify(err)
	}
	// The file has changed, or else a firewall keeps the two accounts apart.
	if _, err := source.properties(ctx, version); err != nil {
		return err
	}
	s.copyRefused.Store(true)
	return errors.ErrUnsupported
}

// grantRead returns what lets the service read a blob on this store's behalf.
func (s *Store) grantRead(ctx context.Context, key string) (address string, authorization *string, err error) {
	client := s.client.NewBlobClient(key)
	switch {
	case s.token != nil:
		token, err := s.token.get(ctx)
		return client.URL(), new("Bearer " + token), err
	case s.key == nil:
		return client.URL(), nil, nil // it is public, or the URL holds a SAS
	}
	grant, err := sas.BlobSignatureValues{
		Version: apiVersion, ContainerName: s.name, BlobName: key, Permissions: "r", ExpiryTime: time.Now().Add(grantLife).UTC(),
	}.SignWithSharedKey(s.key)
	return client.URL() + "?" + grant.Encode(), nil, err
}

// service names who runs an endpoint. A source's grant is shown to no one else.
func service(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return endpoint
	}
	if strings.HasSuffix(u.Host, ".blob.core.windows.net") {
		return u.Scheme + "://blob.core.windows.net"
	}
	return u.Scheme + "://" + u.Host
}

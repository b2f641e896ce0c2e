package azure

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"example.com/sluice/store"
)

// longestKey is in UTF-16 code units.
const longestKey = 1024

// Put writes a block blob. The service checks each request against its MD5, and
// keeps the whole file's for readers.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := s.checkKey(ctx, key); err != nil {
		return err
	}
	target := s.client.NewBlockBlobClient(key)
	split := store.SplitInto(opts.Size, blockblob.MaxBlocks)
	if split.Count() == 1 {
		headers, metadata := blobHeaders(opts.HeadersFor(key))
		return store.PutParts(ctx, body, split, func(ctx context.Context, part store.Part) error {
			_, err := target.Upload(ctx, streaming.NopCloser(part.Body), &blockblob.UploadOptions{
				TransactionalValidation: checksumOf(part), AccessConditions: conditions(opts),
				HTTPHeaders: &headers, Metadata: metadata, Tier: s.tier, CPKScopeInfo: s.scope,
			})
			return classifyWrite(err)
		})
	}

	blocks, whole := newBlockIDs(split), md5.New()
	err := store.PutParts(ctx, io.TeeReader(body, whole), split, func(ctx context.Context, part store.Part) error {
		_, err := target.StageBlock(ctx, blocks[part.Index], streaming.NopCloser(part.Body), &blockblob.StageBlockOptions{
			TransactionalValidation: checksumOf(part), CPKScopeInfo: s.scope,
		})
		return classify(err)
	})
	if err != nil {
		return err // staged blocks are invisible, and the service drops them in a week
	}
	return s.commit(ctx, key, blocks, whole.Sum(nil), opts)
}

// PutDamaged sends a file with the wrong checksum. [store.ErrCorrupt] shows that
// key may be written, and nothing has been.
func (s *Store) PutDamaged(ctx context.Context, key string) error {
	_, err := s.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(strings.NewReader("x")), &blockblob.UploadOptions{
		TransactionalValidation: checksumOf(store.Part{}), Tier: s.tier, CPKScopeInfo: s.scope,
	})
	return classify(err)
}

func checksumOf(part store.Part) blob.TransferValidationType {
	sum := md5.Sum(part.Data)
	return blob.TransferValidationTypeMD5(sum[:])
}

// newBlockIDs are unique to one upload, so that two at once cannot mix their blocks.
func newBlockIDs(split store.Split) []string {
	upload := rand.Text()
	ids := make([]string, split.Count())
	for i := range ids {
		// A blob's IDs must have one length. This is the SDK's, and so most other tools'.
		ids[i] = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.26s%038d", upload, i))
	}
	return ids
}

// commit makes a blob of its blocks. Its MD5 is sum, which may be nil.
func (s *Store) commit(ctx context.Context, key string, blocks []string, sum []byte, opts store.PutOptions) error {
	headers, metadata := blobHeaders(opts.HeadersFor(key))
	headers.BlobContentMD5 = sum
	return store.Step(ctx, func(ctx context.Context) error {
		_, err := s.client.NewBlockBlobClient(key).CommitBlockList(ctx, blocks, &blockblob.CommitBlockListOptions{
			HTTPHeaders: &headers, Metadata: metadata, Tier: s.tier, CPKScopeInfo: s.scope, AccessConditions: conditions(opts),
		})
		return classifyWrite(err)
	})
}

func conditions(opts store.PutOptions) *blob.AccessConditions {
	if !opts.IfAbsent {
		return nil
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
}

// classifyWrite is for requests whose only condition is that the key is free.
func classifyWrite(err error) error {
	if bloberror.HasCode(err, bloberror.ConditionNotMet) {
		return store.ErrExists
	}
	return classify(err)
}

// Delete removes a blob. One that has snapshots is refused, and they are kept.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	if version.Key == "" {
		return nil
	}
	opts := &blob.DeleteOptions{}
	if version != (store.Object{Key: version.Key}) {
		opts.AccessConditions = ifVersion(version)
	}
	_, err := s.client.NewBlobClient(version.Key).Delete(ctx, opts)
	if err = classify(err); errors.Is(err, store.ErrChanged) {
		// A blob that is gone fails the condition too.
		if _, now := s.Stat(ctx, version.Key); now != nil {
			err = now
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// checkKey refuses names that the service would refuse, or quietly turn into others.
func (s *Store) checkKey(ctx context.Context, key string) error {
	var problem string
	switch {
	case key == "" || !utf8.ValidString(key):
		problem = "it is empty or not UTF-8"
	case len(utf16.Encode([]rune(key))) > longestKey:
		problem = fmt.Sprintf("it is longer than %d characters", longestKey)
	case strings.ContainsFunc(key, isControl):
		problem = "it holds a control character"
	case strings.Contains(key, `\`):
		problem = "Azure would turn its backslash into a slash"
	case strings.Contains(key+"/", "./"):
		problem = "Azure would drop the dot that ends one of its parts"
	case strings.Contains("/"+key+"/", "//") && !s.isFlat(ctx):
		problem = "a hierarchical account would drop its empty part"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", store.ErrBadKey, problem)
}

func isControl(c rune) bool { return c < ' ' || c == 0x7f }

// isFlat reports whether the account is known to have no hierarchical namespace.
func (s *Store) isFlat(ctx context.Context) bool {
	if known := s.server.Load(); known != nil {
		return !known.hierarchical
	}
	var flat bool
	err := store.Step(ctx, func(ctx context.Context) error {
		info, err := s.client.GetAccountInfo(ctx, nil)
		flat = !valueOf(info.IsHierarchicalNamespaceEnabled)
		return classify(err)
	})
	return err == nil && flat
}

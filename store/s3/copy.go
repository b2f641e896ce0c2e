package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/store"
)

const (
	// copyPartSize is far below the 5 GB that one request can copy, because parts
	// are copied in parallel.
	copyPartSize = 256 << 20
	partsAtOnce  = 16
)

// Copy implements [store.Copier] for buckets of one service.
func (s *Store) Copy(ctx context.Context, from store.Store, version store.Object, key string, opts store.PutOptions) error {
	source, ok := from.(*Store)
	// Without an ETag, the copy could not be held to the version.
	if !ok || source.service != s.service || version.ETag == "" {
		return errors.ErrUnsupported
	}
	if _, refused := s.uncopyable.Load(source.bucket); refused {
		return errors.ErrUnsupported
	}
	if err := s.checkWrite(ctx, key, opts); err != nil {
		return err
	}
	err := s.copy(ctx, source, version, key, opts)
	if refused(err, http.StatusNotImplemented) || errors.Is(err, store.ErrDenied) {
		s.uncopyable.Store(source.bucket, true) // as between two accounts
	}
	// A refusal does not say which side it is about. Reading and writing apart
	// either works or tells.
	if reply, ok := errors.AsType[*replyError](err); ok && !errors.Is(reply, store.ErrThrottled) && !errors.Is(reply, store.ErrTransient) {
		return errors.ErrUnsupported
	}
	return err
}

func (s *Store) copy(ctx context.Context, source *Store, version store.Object, key string, opts store.PutOptions) error {
	path := source.bucket + "/"
	if source.opts.AccessPoint != "" {
		path = source.target + "/object/"
	}
	from := copySource{path: path + httpbinding.EscapePath(version.Key, false), etag: quote(version.ETag)}
	if source.opts.RequesterPays {
		from.payer = types.RequestPayerRequester
	}
	if opts.Size = version.Size; opts.Size > s.copyPartSize {
		// Only a copy in one request brings the headers along by itself.
		err := store.Step(ctx, func(ctx context.Context) (err error) {
			opts.Headers, err = source.headers(ctx, version)
			return err
		})
		if err != nil {
			return err
		}
		u := &upload{store: s, key: key}
		return u.run(ctx, s.copyPartSize, opts, func(split store.Split) error { return u.copyParts(ctx, from, split) })
	}
	return store.Step(ctx, func(ctx context.Context) error {
		return s.call(ctx, func(client *awss3.Client, option sdkOption) error {
			_, err := client.CopyObject(ctx, &awss3.CopyObjectInput{
				Bucket: &s.target, Key: &key, IfNoneMatch: ifNoneMatch(opts),
				CopySource: &from.path, CopySourceIfMatch: &from.etag, RequestPayer: from.payer,
			}, option, withHeader(s.writeHeader))
			return err
		})
	})
}

type copySource struct {
	path, etag string
	payer      types.RequestPayer
}

func (u *upload) copyParts(ctx context.Context, from copySource, split store.Split) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for index := range split.Count() {
		group.Go(func() error {
			return store.Step(ctx, func(ctx context.Context) error { return u.copyPart(ctx, from, split, index) })
		})
	}
	return group.Wait()
}

func (u *upload) copyPart(ctx context.Context, from copySource, split store.Split, index int) error {
	number := int32(index + 1)
	offset, length := split.Range(index)
	return u.store.call(ctx, func(client *awss3.Client, option sdkOption) error {
		reply, err := client.UploadPartCopy(ctx, &awss3.UploadPartCopyInput{
			Bucket: &u.store.target, Key: &u.key, UploadId: u.id, PartNumber: &number,
			CopySource: &from.path, CopySourceIfMatch: &from.etag, RequestPayer: from.payer,
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)),
		}, option)
		if err != nil {
			return err
		}
		if reply.CopyPartResult == nil {
			return fmt.Errorf("%w: the reply to a copy is empty", store.ErrTransient)
		}
		u.parts[index] = types.CompletedPart{PartNumber: &number, ETag: reply.CopyPartResult.ETag}
		return nil
	})
}

package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/sluice/internal/fault"
	"example.com/sluice/store"
)

const (
	// maxParts is S3's limit.
	maxParts = 10_000
	// fewParts is the limit of some look-alikes, such as Scaleway. It is kept to
	// for as long as the parts, which are held in memory, stay within maxFewPartSize.
	fewParts       = 1_000
	maxFewPartSize = 512 << 20
	// abortWait bounds how long cleaning up may delay a stop.
	abortWait = 5 * time.Second
)

// An upload is a multipart upload.
type upload struct {
	store *Store
	key   string
	// withCRC has the service keep a CRC of the whole file, from those of the parts.
	withCRC bool

	id    *string
	parts []types.CompletedPart
}

// run begins the upload, has fill send its parts, and completes it. On
// failure it aborts the upload, whose parts would otherwise be billed for ever.
func (u *upload) run(ctx context.Context, minPartSize int64, opts store.PutOptions, fill func(store.Split) error) error {
	if err := store.Step(ctx, func(ctx context.Context) error { return u.begin(ctx, opts) }); err != nil {
		return err
	}
	split := u.store.split(opts.Size) // now that the server has shown its make
	split.PartSize = max(split.PartSize, minPartSize)
	u.parts = make([]types.CompletedPart, split.Count())
	err := fill(split)
	if err == nil {
		err = fault.At("s3.parts-sent")
	}
	if err == nil {
		err = u.complete(ctx, opts)
	}
	if err != nil {
		u.abort(ctx)
	}
	return err
}

func (s *Store) split(size int64) store.Split {
	if few := store.SplitInto(size, fewParts); s.service != "" && !s.knownServer().manyParts && few.PartSize <= maxFewPartSize {
		return few
	}
	return store.SplitInto(size, maxParts)
}

func (u *upload) begin(ctx context.Context, opts store.PutOptions) error {
	input := &awss3.CreateMultipartUploadInput{Bucket: &u.store.target, Key: &u.key}
	if u.withCRC {
		input.ChecksumAlgorithm, input.ChecksumType = types.ChecksumAlgorithmCrc32, types.ChecksumTypeFullObject
	}
	return writeError(u.store.call(ctx, func(client *awss3.Client, option sdkOption) error {
		reply, err := client.CreateMultipartUpload(ctx, input, option, withHeader(u.store.headerFor(u.key, opts)))
		if err == nil {
			u.id = reply.UploadId
		}
		return err
	}))
}

func (u *upload) putPart(ctx context.Context, part store.Part) error {
	number, sum := int32(part.Index+1), u.store.digest(part.Data)
	// The server has accepted the upload, so asking leave to send would waste a round trip.
	sendAtOnce := func(o *awss3.Options) { o.ContinueHeaderThresholdBytes = -1 }
	return writeError(u.store.sendPart(ctx, part, func(client *awss3.Client, options ...sdkOption) error {
		reply, err := client.UploadPart(ctx, &awss3.UploadPartInput{
			Bucket: &u.store.target, Key: &u.key, UploadId: u.id, PartNumber: &number,
			Body: part.Body, ContentLength: new(int64(len(part.Data))), ContentMD5: sum.md5, ChecksumCRC32: sum.crc32,
		}, append(options, sendAtOnce)...)
		if err == nil {
			u.parts[part.Index] = types.CompletedPart{PartNumber: &number, ETag: reply.ETag, ChecksumCRC32: sum.crc32}
		}
		return err
	}))
}

func (u *upload) complete(ctx context.Context, opts store.PutOptions) error {
	var startOver error
	err := store.Step(ctx, func(ctx context.Context) error {
		err := writeError(u.store.call(ctx, func(client *awss3.Client, option sdkOption) error {
			_, err := client.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
				Bucket: &u.store.target, Key: &u.key, UploadId: u.id, IfNoneMatch: ifNoneMatch(opts),
				MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
			}, option)
			return err
		}))
		// After these, only a new upload can succeed.
		if hasCode(err, "NoSuchUpload") || hasCode(err, "ConditionalRequestConflict") {
			startOver = fmt.Errorf("completing the upload: %w", err)
			return nil
		}
		return err
	})
	if startOver != nil {
		return startOver
	}
	return err
}

// abort does what it can: the failure that led here is the one to report.
func (u *upload) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortWait)
	defer cancel()
	_ = store.Step(ctx, u.discard)
}

func (u *upload) discard(ctx context.Context) error {
	err := u.store.call(ctx, func(client *awss3.Client, option sdkOption) error {
		_, err := client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &u.store.target, Key: &u.key, UploadId: u.id}, option)
		return err
	})
	if hasCode(err, "NoSuchUpload") {
		return nil
	}
	return err
}

// DiscardPartial aborts the uploads of key that a killed process left behind.
// Where the policy does not let them be seen, a lifecycle rule must do it.
func (s *Store) DiscardPartial(ctx context.Context, key string) error {
	var found []types.MultipartUpload
	err := s.call(ctx, func(client *awss3.Client, option sdkOption) error {
		reply, err := client.ListMultipartUploads(ctx, &awss3.ListMultipartUploadsInput{Bucket: &s.target, Prefix: new(s.prefixFor(key))}, option)
		if err == nil {
			found = reply.Uploads
		}
		return err
	})
	for _, left := range found {
		if err == nil && aws.ToString(left.Key) == key {
			err = (&upload{store: s, key: key, id: left.UploadId}).discard(ctx)
		}
	}
	if errors.Is(err, store.ErrDenied) || refused(err, http.StatusNotImplemented) {
		return nil
	}
	return err
}

// Package s3 lets a transfer use s3:// URLs. Import it for that effect.
package s3

import (
	"context"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/connect/s3url"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
)

func init() { connect.Link(connect.S3, open) }

func open(ctx context.Context, a connect.Address, secrets map[string]string) (store.Store, string, error) {
	bucket, err := s3.Open(ctx, a.Host, s3url.Options(a, secrets))
	return bucket, a.Path, err
}

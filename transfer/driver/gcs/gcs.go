// Package gcs lets a transfer use gs:// URLs. Import it for that effect.
package gcs

import (
	"context"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
	"example.com/sluice/store/gcs"
)

func init() { connect.Link(connect.GCS, open) }

func open(ctx context.Context, a connect.Address, secrets map[string]string) (store.Store, string, error) {
	key, err := a.PrivateKey(secrets["serviceAccountJson"])
	if err != nil {
		return nil, "", err
	}
	bucket, err := gcs.Open(ctx, a.Host, gcs.Options{
		Endpoint: a.Options["endpoint"], Anonymous: a.IsSet("anonymous"), BillingProject: a.Options["billing-project"], ServiceAccountJSON: key,
		KMSKey: a.Options["kms-key"], StorageClass: a.Options["storage-class"], AccessToken: secrets["accessToken"],
	})
	return bucket, a.Path, err
}

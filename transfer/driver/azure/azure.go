// Package azure lets a transfer use az:// URLs. Import it for that effect.
package azure

import (
	"context"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
	"example.com/sluice/store/azure"
)

func init() { connect.Link(connect.Azure, open) }

func open(_ context.Context, a connect.Address, secrets map[string]string) (store.Store, string, error) {
	container, err := azure.Open(a.Host, azure.Options{
		Account: a.Options["account"], Endpoint: a.Options["endpoint"], Anonymous: a.IsSet("anonymous"), Seek: a.Seek(),
		EncryptionScope: a.Options["encryption-scope"], Tier: a.Options["tier"],
		ConnectionString: secrets["connectionString"], AccountKey: secrets["accountKey"], SAS: secrets["sas"],
		TenantID: secrets["tenantId"], ClientID: secrets["clientId"], ClientSecret: secrets["clientSecret"],
	})
	return container, a.Path, err
}

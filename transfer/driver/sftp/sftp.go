// Package sftp lets a transfer use sftp:// URLs. Import it for that effect.
package sftp

import (
	"context"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
	"example.com/sluice/store/sftp"
)

func init() { connect.Link(connect.SFTP, open) }

func open(ctx context.Context, a connect.Address, secrets map[string]string) (store.Store, string, error) {
	key, err := a.PrivateKey(secrets["privateKey"])
	if err != nil {
		return nil, "", err
	}
	opts := sftp.Options{
		Host: a.Host, User: a.User, KnownHosts: a.Options["known-hosts"], HostKey: a.Options["host-key"],
		Password: secrets["password"], PrivateKey: key, Passphrase: secrets["passphrase"],
	}
	root := "/" + a.Path
	if a.Path == "~" || strings.HasPrefix(a.Path, "~/") {
		root = a.Path
	}
	if a.IsDestination() {
		server, err := sftp.Open(ctx, root, opts)
		return server, "", err
	}
	return sftp.OpenExisting(ctx, root, opts)
}

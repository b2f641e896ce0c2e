// Package sftp lets a transfer use sftp:// URLs. Import it for that effect.
package sftp

import (
	"context"
	"errors"
	"os"
	"path/filepath"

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
		Host: a.Server(), User: a.User, KnownHosts: a.Options["known-hosts"], HostKey: a.Options["host-key"],
		Password: secrets["password"], PrivateKey: key, Passphrase: secrets["passphrase"], WeakCrypto: a.IsSet("weak-crypto"),
		Jump: a.Options["jump"], JumpHostKey: a.Options["jump-host-key"], JumpPassword: secrets["jumpPassword"], OwnLoginForJump: connect.ServesOthers(),
		MaxOpen: a.Count("max-open"), InPlace: a.IsSet("in-place"),
	}
	if connect.ServesOthers() && a.IsSet("ssh-config") {
		return nil, "", errors.New("the service does not read its own ~/.ssh/config; give the host, the user and any jump host in the URL")
	}
	if home, err := os.UserHomeDir(); err == nil && !connect.ServesOthers() && a.Options["ssh-config"] != "false" {
		opts.ConfigFile = filepath.Join(home, ".ssh", "config")
	}
	if a.IsDestination() {
		server, err := sftp.Open(ctx, a.ServerPath(), opts)
		return server, "", err
	}
	return sftp.OpenExisting(ctx, a.ServerPath(), opts)
}

// Package ftp lets a transfer use ftps:// and ftp:// URLs. Import it for that effect.
package ftp

import (
	"context"
	"os"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
	"example.com/sluice/store/ftp"
)

func init() {
	connect.Link(connect.FTPS, open)
	connect.Link(connect.FTP, open)
}

func open(ctx context.Context, a connect.Address, secrets map[string]string) (_ store.Store, _ string, err error) {
	opts := ftp.Options{
		Host: a.Server(), User: a.User, Password: secrets["password"], IgnoreEnvironment: connect.ServesOthers(),
		MaxOpen: a.Count("max-open"), InPlace: a.IsSet("in-place"),
	}
	switch {
	case a.Scheme == connect.FTP:
		opts.Security = ftp.Plain
	case a.IsSet("implicit"), a.Options["implicit"] == "" && strings.HasSuffix(opts.Host, ":990"):
		opts.Security = ftp.ImplicitTLS
	}
	if file := a.Options["ca-file"]; file != "" {
		if opts.Authorities, err = os.ReadFile(file); err != nil {
			return nil, "", err
		}
	}
	if a.IsDestination() {
		server, err := ftp.Open(ctx, a.ServerPath(), opts)
		return server, "", err
	}
	return ftp.OpenExisting(ctx, a.ServerPath(), opts)
}

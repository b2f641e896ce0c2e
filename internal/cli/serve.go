package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/web"
)

func newServeCommand(app *app) *cobra.Command {
	d, demo := &daemon{app: app}, false
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Keep transfers running, with a REST API and web pages",
		Long: `Keep transfers running, with a REST API and web pages.

Every request needs a token: $SLUICE_TOKEN, or the one that is printed at the
first start. Local folders can be used only under --allow-path. Credentials are
encrypted with $SLUICE_SECRET_KEY, or with a key file in the state folder.`,
		Example: `  sluice serve --demo
  sluice serve --allow-path /data
  sluice serve --db postgres://db.example/sluice --listen :8443 --tls-cert cert.pem --tls-key key.pem`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if demo {
				return d.runDemo(cmd.Context())
			}
			return d.run(cmd.Context(), d.mountAll)
		},
	}
	cmd.Flags().BoolVar(&demo, "demo", false, "start with sample files and shares, in a temporary folder that is deleted at the end")
	d.bind(cmd, "127.0.0.1:8080", "the `address` to listen on")
	return cmd
}

// mountAll adds everything that serve answers, given the URL at which it will.
func (d *daemon) mountAll(ctx context.Context, mux *http.ServeMux, s *service.Service, url string) error {
	api.Mount(mux, s, version())
	fmt.Fprintln(d.app.stdout, "sluice is serving at", url)
	token, err := s.FirstToken(ctx)
	if err != nil {
		return err
	}
	if token.Secret != "" {
		fmt.Fprintln(d.app.stdout, "Its token, which is shown only this once:", token.Secret)
	}
	fmt.Fprintln(d.app.stdout, "Sign in with this link, which works once:", url+web.Mount(mux, s))
	return nil
}

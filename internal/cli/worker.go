package cli

import (
	"context"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/service"
)

func newWorkerCommand(app *app) *cobra.Command {
	d := &daemon{app: app}
	cmd := &cobra.Command{
		Use:   "worker --db URL",
		Short: "Share the work of a service that runs on PostgreSQL",
		Long: `Share the work of a service that runs on PostgreSQL.

Any number of workers may run, and any may be killed: the others take its jobs
over within a minute. Give each the same --allow-path and $SLUICE_SECRET_KEY as
sluice serve has.`,
		Example: `  sluice worker --db postgres://db.example/sluice`,
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if d.config.DB == "" && os.Getenv("SLUICE_DB") == "" {
				return usagef("worker needs --db postgres://…, the same as sluice serve has; on SQLite, serve does all the work")
			}
			return d.run(cmd.Context(), func(_ context.Context, mux *http.ServeMux, s *service.Service, _ string) error {
				api.MountMonitoring(mux, s)
				return nil
			})
		},
	}
	d.bind(cmd, "", "an `address` at which to answer /healthz and /metrics")
	return cmd
}

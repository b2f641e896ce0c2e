package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
)

func newRotateKeyCommand(app *app) *cobra.Command {
	var config service.Config
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Encrypt the service's credentials with a new key",
		Long: `Encrypt the service's stored credentials with the key in $SLUICE_NEW_SECRET_KEY.

Stop the service and its workers first. The old key is $SLUICE_SECRET_KEY, which
you then set to the new one, or the key file in the state folder, which this
replaces. If it is interrupted, run it again with the same new key.`,
		Example: `  export SLUICE_NEW_SECRET_KEY=$(openssl rand -base64 32)
  sluice rotate-key`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			key := os.Getenv("SLUICE_NEW_SECRET_KEY")
			if key == "" {
				return usagef("set $SLUICE_NEW_SECRET_KEY to the new key; `openssl rand -base64 32` makes one")
			}
			s, err := app.openService(cmd.Context(), config)
			if err != nil {
				return err
			}
			records, err := s.RotateKey(cmd.Context(), key)
			if err = errors.Join(err, s.Close()); err != nil {
				return err
			}
			next := "the key file now holds it"
			if os.Getenv("SLUICE_SECRET_KEY") != "" {
				next = "set $SLUICE_SECRET_KEY to it for every process"
			}
			app.say("encrypted the credentials of %s with the new key; %s", engine.Count(int64(records), "record"), next)
			return nil
		},
	}
	bindDatabase(cmd, &config)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
)

func newCpCommand(app *app) *cobra.Command {
	t := engine.Transfer{TransferEntity: make([]engine.Entity, 1)}
	entity, d := &t.TransferEntity[0], &delivery{app: app}
	cmd := &cobra.Command{
		Use:   "cp SOURCE DEST",
		Short: "Copy the files that are new or changed",
		Long: `Copy the selected files into the folder DEST, keeping their paths below SOURCE.

A ledger remembers each version that was delivered, so a second run copies only
what is new or changed, even if a consumer has taken the copies away.`,
		Example: `  sluice cp s3://bucket/user_data/ out -g '**/*.*' -g '!**/*.csv' -g '**/important.csv'
  sluice cp sftp://user@host/outbox gs://bucket/in/ --archive-to sftp://user@host/done --follow 5m
  sluice cp s3://partner/share/ mirror --mirror --dry-run`,
		Args: needs("SOURCE", "DEST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Datastore.URL, t.Destination.URL = args[0], args[1]
			if t.Destination.TakesRows() {
				return usagef("%s takes rows, and cp copies files into a folder; use sluice load", connect.Redact(args[1]))
			}
			return d.run(cmd.Context(), t)
		},
	}
	bindOptions(cmd, forSelecting, &entity.Selection)
	bindOptions(cmd, forDelivering, &entity.Copying)
	bindOption(cmd, forDelivering, &entity.Loading, "onChange")
	cmd.Flag("on-change").Usage = "what a changed file does to its earlier copy: replace (the default), fail or ignore"
	bindOptions(cmd, forDelivering, &entity.Handling)
	inGroup(cmd, forSelecting, "latest")
	bindOrder(cmd, entity)
	d.bind(cmd, &t.Schedule)
	return cmd
}

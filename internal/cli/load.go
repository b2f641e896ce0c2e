package cli

import (
	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/engine"
)

func newLoadCommand(app *app) *cobra.Command {
	t := engine.Transfer{TransferEntity: make([]engine.Entity, 1)}
	entity, d := &t.TransferEntity[0], &delivery{app: app}
	var keys keyFiles
	cmd := &cobra.Command{
		Use:   "load SOURCE --to DATABASE --table TABLE",
		Short: "Load the files that are new or changed into a table",
		Long: `Load the rows of the selected files into a table, each file exactly once.

It reads CSV, fixed width, JSON, Parquet, Avro, xlsx and logs, also when they are
compressed, archived or encrypted, and creates the table if need be. Every row
carries _file and _loaded_at. A changed file loads again in place of its
earlier rows.`,
		Example: `  sluice load inbox --wildcard '^ExistingClientList_[0-9]{8}_[A-Z]{1}.csv' --to warehouse.duckdb --table clients
  sluice load 's3://bucket/orders/**/*.csv' --to postgres://host/db --table sales.orders --mode upsert --key id
  sluice load inbox -g '{kind:*}_{YYYY}{MM}{DD}.csv' --latest --mode replace --to warehouse.duckdb --table '{kind}'
  sluice load 'logs/**/*.json.gz' --to parquet:s3://bucket/lake --table events --follow 1m`,
		Args: needs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Datastore.URL = args[0]
			if err := checkTakesRows(t.Destination.URL); err != nil {
				return err
			}
			if err := keys.addTo(&t.Datastore); err != nil {
				return err
			}
			return d.run(cmd.Context(), t)
		},
	}
	cmd.Flags().StringVar(&t.Destination.URL, "to", "", "the `database`: "+dest.Forms())
	cmd.Flags().StringVar(&entity.Table, "table", "", "the table to load, with its schema if it has one, or a template such as raw.{kind} that the glob's captures fill")
	_, _ = cmd.MarkFlagRequired("to"), cmd.MarkFlagRequired("table")
	bindOptions(cmd, forSelecting, &entity.Selection)
	bindOptions(cmd, forTable, &entity.Loading)
	bindOption(cmd, forColumns, entity, "pathColumns")
	bindOptions(cmd, forReading, &entity.Reading)
	keys.bind(cmd)
	bindOptions(cmd, forDelivering, &entity.Handling)
	inGroup(cmd, forSelecting, "latest")
	inGroup(cmd, forTable, "to", "table")
	inGroup(cmd, forColumns, "schema", "type", "names", "rename", "drop", "hash", "where")
	d.bind(cmd, &t.Schedule)
	return cmd
}

// checkTakesRows refuses a --to that names a plain folder.
func checkTakesRows(to string) error {
	if (engine.Destination{URL: to}).TakesRows() {
		return nil
	}
	return usagef("--to: %s is not a database; name %s", connect.Redact(to), dest.Forms())
}

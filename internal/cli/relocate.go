package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
)

func newRelocateCommand(app *app) *cobra.Command {
	q := &ledgerQuery{app: app}
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "relocate DEST OLD NEW",
		Short: "Tell a destination that its source has moved",
		Long: `Record that the files which DEST received from the folder OLD are now in NEW, so
that they are not delivered again. The ledger and each row's _file change together.

OLD need not exist any more. Give it as it was typed, or as sluice history shows it.`,
		Example: `  sluice relocate warehouse.duckdb /mnt/old/inbox /mnt/new/inbox
  sluice relocate postgres://host/db sftp://feeds@old.example/out sftp://feeds@new.example/out --table orders`,
		Args: needs("DEST", "OLD", "NEW"),
		RunE: func(cmd *cobra.Command, args []string) error {
			q.destination = args[0]
			history, err := q.open(cmd.Context(), dryRun)
			if err != nil {
				return err
			}
			files, err := history.Relocate(cmd.Context(), args[1], engine.Datastore{URL: args[2]})
			switch err = errors.Join(err, history.Close()); {
			case err != nil:
				return err
			case files == 0:
				return fmt.Errorf("no file is recorded under %s that is not under NEW already; sluice history shows where the files came from", connect.Redact(args[1]))
			case dryRun:
				app.say("would relocate %s", engine.Count(files, "file"))
			default:
				app.say("relocated %s", engine.Count(files, "file"))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&q.tables, "table", nil, "only this table of a database")
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "count the files, and change nothing")
	return cmd
}

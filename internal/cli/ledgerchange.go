package cli

import (
	"bufio"
	"context"
	"errors"
	"reflect"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
)

// A ledgerChange is what forget, skip or unload does.
type ledgerChange struct {
	apply func(*engine.History, context.Context, engine.Filter, func(engine.Record)) (int64, error)
	// The summaries: two formats for a count of files, and one for none.
	did, would, none string
	// reads says that it may read files, and so takes their keys.
	reads bool
}

func newForgetCommand(app *app) *cobra.Command {
	return newLedgerChangeCommand(app, &cobra.Command{
		Use:   "forget DEST [FILE...]",
		Short: "Have the next run deliver files again",
		Long: `Have the next run deliver files again, each in place of its earlier copy or rows.
Until then, nothing at the destination changes.` + pickingRecords,
		Example: `  sluice forget out -g 'reports/2026/**'
  sluice forget warehouse.duckdb --table clients --modified-after 2026-03-01`,
	}, ledgerChange{
		apply: (*engine.History).Forget,
		did:   "forgot %s, for the next run to deliver again", would: "would forget %s",
		none: "no delivered file matches; sluice history shows what there is",
	})
}

func newSkipCommand(app *app) *cobra.Command {
	return newLedgerChangeCommand(app, &cobra.Command{
		Use:   "skip DEST [FILE...]",
		Short: "Stop retrying files that keep failing",
		Long: `Skip the version of a file that failed, so that runs stop trying it.
It is tried again once it changes, or after sluice forget.` + pickingRecords,
		Example: `  sluice skip warehouse.duckdb inbox/Orders_20260301.csv
  sluice skip out --failed`,
	}, ledgerChange{
		apply: (*engine.History).Skip,
		did:   "skipped %s", would: "would skip %s",
		none: "no failed file matches; sluice history --failed shows those that can be skipped",
	})
}

func newUnloadCommand(app *app) *cobra.Command {
	return newLedgerChangeCommand(app, &cobra.Command{
		Use:   "unload DEST [FILE...]",
		Short: "Take the rows of files out of their table",
		Long: `Move the rows of files to TABLE_superseded, and keep those versions from loading
again. A file loads once more when it changes, or after sluice forget.

In mode upsert each key returns to the newest remaining file that has it. If that
file can no longer be read, nothing changes.` + pickingRecords,
		Example: `  sluice unload warehouse.duckdb inbox/Orders_20260301.csv
  sluice unload postgres://host/db --table orders -g 'Orders_202603*' --dry-run`,
	}, ledgerChange{
		apply: (*engine.History).Unload, reads: true,
		did: "unloaded %s", would: "would unload %s",
		none: "no loaded file matches; sluice history shows what there is",
	})
}

func newLedgerChangeCommand(app *app, cmd *cobra.Command, change ledgerChange) *cobra.Command {
	q := &ledgerQuery{app: app}
	var dryRun bool
	var keys keyFiles
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := q.parse(args); err != nil {
			return err
		}
		if reflect.ValueOf(q.filter).IsZero() {
			return usagef("say which files to %s: name them, or give --glob, a time window or --failed (-g '**' is all)", cmd.Name())
		}
		if change.reads {
			if err := keys.addTo(&q.filter.Source); err != nil {
				return err
			}
		}
		history, err := q.open(cmd.Context(), dryRun)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(app.stdout)
		changed, err := change.apply(history, cmd.Context(), q.filter, q.printer(out))
		switch err = errors.Join(err, out.Flush(), history.Close()); {
		case err != nil:
			return err
		case changed == 0:
			return errors.New(change.none)
		case dryRun:
			app.say(change.would, engine.Count(changed, "file"))
		default:
			app.say(change.did, engine.Count(changed, "file"))
		}
		return nil
	}
	q.bind(cmd)
	if change.reads {
		keys.bind(cmd)
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "show the files, and change nothing")
	return cmd
}

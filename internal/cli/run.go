package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
)

func newRunCommand(app *app) *cobra.Command {
	var polling engine.Schedule
	var newSource bool
	d := &delivery{app: app}
	var keys keyFiles
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a transfer that is written as JSON or YAML",
		Long: `Run the transfer in FILE: a datastore, a destination, and one entry for each
selection. Every flag of cp and load is a field, in camel case.

It runs once. With --follow it keeps polling, and takes lookback and sweep from
the file's schedule. Relative paths count from the current folder.`,
		Example: `  sluice run examples/vendor.yaml
  sluice run nightly.json --follow 5m`,
		Args: needs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			app.spell = remedy.AsField
			t, err := engine.ReadFile(args[0])
			if err != nil {
				return usageError{err}
			}
			if t.Schedule.Repeats() && polling.Every == "" {
				app.say("note: running once; add --follow %s to keep polling", cmp.Or(t.Schedule.Every, "5m"))
			}
			polling.Lookback, polling.Sweep = cmp.Or(polling.Lookback, t.Schedule.Lookback), cmp.Or(polling.Sweep, t.Schedule.Sweep)
			t.Schedule = polling
			for i := range t.TransferEntity {
				t.TransferEntity[i].NewSource = t.TransferEntity[i].NewSource || newSource
			}
			if err := keys.addTo(&t.Datastore); err != nil {
				return err
			}
			return d.run(cmd.Context(), t)
		},
	}
	cmd.Flags().BoolVar(&d.failIfEmpty, "fail-if-empty", false, "fail, with exit status 3, if no entry has anything to deliver")
	cmd.Flags().BoolVar(&newSource, "new-source", false, "set newSource on every entry")
	inGroup(cmd, forDelivering, "fail-if-empty", "new-source")
	keys.bind(cmd)
	d.bind(cmd, &polling)
	return cmd
}

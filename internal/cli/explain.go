package cli

import (
	"bufio"
	"fmt"
	"io"
	"reflect"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
)

func newExplainCommand(app *app) *cobra.Command {
	var entity engine.Entity
	var to string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain SOURCE [KEY...]",
		Short: "Show what a selection will list, and what decides each key",
		Long: `Show the prefixes that a selection will list and, for each KEY, the glob or the
window that decides it. Point out globs that are needlessly slow or have no effect.

A KEY is a file's name from the root of the store, or a line that ls prints. It
need not exist. Nothing is listed, and a remote store is asked only for the
modification times that the window needs.`,
		Example: `  sluice explain s3://bucket -g 'logs/{YYYY}/{MM}/{DD}/**' --modified-after 7d
  sluice explain s3://bucket/exports/ -g '**' -g '!**/*.tmp' exports/a.csv exports/b.tmp
  sluice explain inbox --to warehouse.duckdb --table orders Orders_20260301.csv`,
		Args: func(cmd *cobra.Command, args []string) error { return needs("SOURCE")(cmd, args[:min(len(args), 1)]) },
		RunE: func(cmd *cobra.Command, args []string) error {
			t := engine.Transfer{Datastore: engine.Datastore{URL: args[0]}, Destination: engine.Destination{URL: to}, TransferEntity: []engine.Entity{entity}}
			if to == "" && !reflect.DeepEqual(entity, engine.Entity{Selection: entity.Selection}) {
				return usagef("the flags of a delivery need --to DEST")
			}
			explanation, err := engine.Explain(cmd.Context(), t.Datastore, entity.Selection, args[1:])
			if err == nil && to != "" {
				err = explanation.AddDiagnoses(cmd.Context(), t, engine.Options{State: app.state})
			}
			if err != nil {
				return err
			}
			if asJSON {
				return jsonLines(app.stdout).Encode(explanation)
			}
			return printExplanation(app.stdout, explanation)
		},
	}
	bindOptions(cmd, forSelecting, &entity.Selection)
	cmd.Flags().StringVar(&to, "to", "", "also say what a run to this `DEST` would do with each KEY")
	cmd.Flags().StringVar(&entity.Table, "table", "", "its table, if DEST is a database")
	inGroup(cmd, forDelivering, "to", "table")
	for _, name := range []string{"mode", "key", "orderBy", "onChange", "latest", "marker", "pathColumns", "replaceBy", "skipDuplicates", "newSource", "markDelivered"} {
		bindOption(cmd, forDelivering, &entity, name)
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printExplanation(w io.Writer, e engine.Explanation) error {
	out := bufio.NewWriter(w)
	item := func(text string) { fmt.Fprintf(out, "  %s\n", oneLine(text, true)) }
	switch count := engine.Count(int64(len(e.Prefixes)), "prefix"); {
	case len(e.Prefixes) == 0:
		fmt.Fprintln(out, "Lists nothing: no key can be selected.")
	case e.Coarse:
		fmt.Fprintf(out, "Lists within %s, skipping what cannot match:\n", count)
	default:
		fmt.Fprintf(out, "Lists %s:\n", count)
	}
	for _, prefix := range e.Prefixes {
		item(prefix)
	}
	if len(e.Keys) > 0 {
		fmt.Fprintln(out, "\nKeys:")
	}
	for _, verdict := range e.Keys {
		item(oneLine(verdict.Key, true) + ": " + printable(verdict.Text))
		if verdict.Diagnosis != "" {
			item("  " + printable(verdict.Diagnosis))
		}
	}
	if len(e.Advice) > 0 {
		fmt.Fprintln(out, "\nAdvice:")
	}
	for _, advice := range e.Advice {
		item(printable(advice))
	}
	return out.Flush()
}

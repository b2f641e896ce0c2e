package cli

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
)

func newExplainCommand(app *app) *cobra.Command {
	var selection engine.Selection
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
  sluice explain s3://bucket/exports/ -g '**' -g '!**/*.tmp' exports/a.csv exports/b.tmp`,
		Args: func(cmd *cobra.Command, args []string) error { return needs("SOURCE")(cmd, args[:min(len(args), 1)]) },
		RunE: func(cmd *cobra.Command, args []string) error {
			explanation, err := engine.Explain(cmd.Context(), engine.Datastore{URL: args[0]}, selection, args[1:])
			if err != nil {
				return err
			}
			if asJSON {
				return jsonLines(app.stdout).Encode(explanation)
			}
			return printExplanation(app.stdout, explanation)
		},
	}
	bindOptions(cmd, &selection)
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
	}
	if len(e.Advice) > 0 {
		fmt.Fprintln(out, "\nAdvice:")
	}
	for _, advice := range e.Advice {
		item(printable(advice))
	}
	return out.Flush()
}

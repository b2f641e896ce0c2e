package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/check"
	"example.com/sluice/internal/connect"
)

func newCheckCommand(app *app) *cobra.Command {
	var source, destination, json bool
	cmd := &cobra.Command{
		Use:   "check URL",
		Short: "Test a connection to a store or a database",
		Long: `Test whether a store or a database can be reached, accepts the credentials, and
allows listing, reading and writing. Each failure comes with a remedy. The write
test leaves nothing behind, and a store that is only readable still passes.`,
		Example: `  sluice check s3://bucket/exports/
  sluice check --destination sftp://feeds@vendor.example/inbox
  sluice check postgres://loader@warehouse.example/sales`,
		Args: needs("URL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var opts check.Options
			switch {
			case source && destination:
				return usagef("give --source or --destination, not both")
			case source:
				opts.Use = check.AsSource
			case destination:
				opts.Use = check.AsDestination
			}
			steps := check.URL(cmd.Context(), args[0], nil, opts)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if err := printSteps(app.stdout, steps, json); err != nil || check.Passed(steps) {
				return err
			}
			app.say("%s is not ready for use", connect.Redact(args[0]))
			return errReported
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&source, "source", false, "do not try to write")
	flags.BoolVar(&destination, "destination", false, "require only writing; the folder need not exist")
	flags.BoolVar(&json, "json", false, "print one JSON object for each step")
	return cmd
}

func printSteps(out io.Writer, steps []check.Step, json bool) (err error) {
	for _, step := range steps {
		if json {
			err = jsonLines(out).Encode(step)
		} else {
			_, err = fmt.Fprintln(out, describeStep(step))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func describeStep(step check.Step) string {
	verdict := "FAILED"
	if step.OK {
		verdict = "ok"
	} else if step.Optional {
		verdict = "no"
	}
	head := fmt.Sprintf("%-8s%-13s", verdict, step.Name)
	text := printable(strings.TrimSpace(step.Detail + "\n" + step.Remedy))
	return head + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", len(head)))
}

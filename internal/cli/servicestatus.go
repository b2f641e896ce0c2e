package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/service"
)

func newStatusCommand(app *app) *cobra.Command {
	var c client
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how a service's transfers are doing",
		Long: `Show each transfer's last delivery, next run and failed files, and whether a
file is overdue. The exit status is 1 if any transfer needs a person, or if the
service cannot be reached.`,
		Example: `  sluice status --server https://sluice.example
  sluice status --json | jq 'select(.overdue) | .name'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			statuses, err := listAll[service.TransferStatus](cmd.Context(), &c, "status")
			if err != nil {
				return err
			}
			if err := app.printStatuses(statuses, asJSON); err != nil {
				return err
			}
			for _, status := range statuses {
				for _, problem := range status.Problems {
					app.say("sluice: %s: %s", cmp.Or(status.Name, status.Transfer), problem)
					err = errReported
				}
			}
			return err
		},
	}
	c.bind(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each transfer")
	return cmd
}

func (a *app) printStatuses(statuses []service.TransferStatus, asJSON bool) error {
	if len(statuses) == 0 {
		a.say("the service has no transfers")
		return nil
	}
	if asJSON {
		for _, status := range statuses {
			if err := jsonLines(a.stdout).Encode(status); err != nil {
				return err
			}
		}
		return nil
	}
	when := func(t time.Time) string {
		if t.IsZero() {
			return "-"
		}
		return t.UTC().Format(time.RFC3339)
	}
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "TRANSFER\tLAST DELIVERY\tNEXT RUN\tFAILED FILES\tSTATE")
	for _, s := range statuses {
		fmt.Fprintf(out, "%s\t%s\t%s\t%d\t%s\n", printable(cmp.Or(s.Name, s.Transfer)), when(s.LastDeliveryAt), when(s.NextRunAt), s.FailedFiles, stateOf(s))
	}
	return out.Flush()
}

func stateOf(s service.TransferStatus) string {
	switch {
	case s.Overdue:
		return "overdue"
	case s.Waiting != nil:
		return "waiting"
	case len(s.Problems) > 0:
		return "failing"
	case s.Running:
		return "running"
	case s.Paused:
		return "paused"
	}
	return "ok"
}

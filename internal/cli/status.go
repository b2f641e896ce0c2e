package cli

import (
	"cmp"
	"context"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/wait"
)

func newStatusCommand(app *app) *cobra.Command {
	var c client
	var asJSON bool
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how a service's transfers are doing",
		Long: `Show each transfer's last delivery, next run and failed files, and whether a
file is overdue. The exit status is 1 if any transfer needs attention, or if the
service cannot be reached.`,
		Example: `  sluice status --server https://sluice.example
  sluice apply -f transfers && sluice status --wait 10m
  sluice status --json | jq 'select(.overdue) | .name'`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			statuses, err := awaitStatuses(cmd.Context(), &c, patience)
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
	cmd.Flags().DurationVar(&patience, "wait", 0, "first wait up to this `long` for the runs that are under way or about to start, and fail if one has not ended")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each transfer")
	return cmd
}

// awaitStatuses returns the statuses once each transfer has been seen idle or has
// ended a run. Those that outlast the patience get that as a problem.
func awaitStatuses(ctx context.Context, c *client, patience time.Duration) ([]service.TransferStatus, error) {
	start := time.Now()
	lastRuns, ended := map[string]string{}, map[string]bool{}
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		statuses, err := listAll[service.TransferStatus](ctx, c, "status")
		if err != nil || patience <= 0 {
			return statuses, err
		}
		busy := false
		for i, s := range statuses {
			if _, seen := lastRuns[s.Transfer]; !seen {
				lastRuns[s.Transfer] = s.LastRun
			}
			starting := !s.NextRunAt.IsZero() && s.NextRunAt.Before(time.Now())
			if ended[s.Transfer] = ended[s.Transfer] || s.LastRun != lastRuns[s.Transfer] || !s.Running && !starting; !ended[s.Transfer] {
				busy, statuses[i].Problems = true, append(s.Problems, fmt.Sprintf("its run has not ended after %s", patience))
			}
		}
		left := patience - time.Since(start)
		if !busy || left <= 0 {
			return statuses, nil
		}
		if !wait.For(ctx, min(pause, left)) {
			return nil, ctx.Err()
		}
	}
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
	case s.LastRun == "":
		return "not run yet"
	}
	return "ok"
}

package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
)

// A delivery is how cp, load and run carry out a transfer and tell of it.
type delivery struct {
	app                          *app
	dryRun, json, verbose, stats bool
	onDelivery                   string
	// failIfEmpty is about the whole run, where the field of that name is about its entry.
	failIfEmpty bool
	// said has what this poll has had to say, and before the last one. What is still
	// so is not said again. Before is nil at first, and after a poll that broke off.
	said, before map[string]bool
}

// isNews notes that this poll has something to say, and reports whether the last did not.
func (d *delivery) isNews(what string) bool {
	d.said[what] = true
	return !d.before[what]
}

func (d *delivery) bind(cmd *cobra.Command, schedule *engine.Schedule) {
	bindOptions(cmd, forPolling, schedule)
	flags := cmd.Flags()
	flags.StringVar(&d.onDelivery, "on-delivery", "", "a shell `command` to call after a delivery, with the summary as JSON on its input; if it fails, the next run calls it again")
	inGroup(cmd, forDelivering, "on-delivery")
	flags.BoolVarP(&d.dryRun, "dry-run", "n", false, "show what would happen, and change nothing")
	flags.BoolVarP(&d.verbose, "verbose", "v", false, "print each file's outcome")
	flags.BoolVar(&d.json, "json", false, "print the summary as JSON; with -v or --dry-run, each file's outcome too")
	flags.BoolVar(&d.stats, "stats", false, "report list requests, keys scanned and estimated cost")
}

// run delivers once or, if the schedule says so, until it is interrupted.
func (d *delivery) run(ctx context.Context, t engine.Transfer) error {
	if err := t.Validate(); err != nil {
		return err
	}
	if t.Schedule.Every == "" {
		_, err := d.once(ctx, t, time.Time{})
		return err
	}
	if d.dryRun {
		return usagef("--dry-run cannot be combined with --follow")
	}
	var lastError string
	return engine.Follow(ctx, t, func(t engine.Transfer, since time.Time) bool {
		listed, err := d.once(ctx, t, since)
		if err == nil || ctx.Err() != nil || errors.Is(err, errReported) || errors.Is(err, engine.ErrEmpty) {
			d.before, lastError = d.said, ""
			return listed
		}
		if words := d.app.words(err); words != lastError {
			d.app.say("sluice: %s\ntrying again every %s", words, t.Schedule.Every)
			d.before, lastError = nil, words
		}
		return listed
	})
}

// once runs a transfer, and reports whether it got through its whole listing.
func (d *delivery) once(ctx context.Context, t engine.Transfer, since time.Time) (listed bool, err error) {
	start, status := time.Now(), &statusLine{app: d.app}
	opts := engine.Options{State: d.app.state, Since: since, DryRun: d.dryRun, Spell: d.app.spell}
	d.said = map[string]bool{}
	opts.OnNote = func(text string) {
		status.above(func() {
			if d.isNews(text) {
				d.app.say("note: %s", text)
			}
		})
	}
	if d.verbose || d.dryRun {
		terminal := isTerminal(d.app.stdout)
		opts.OnFile = func(report engine.Report) { status.above(func() { d.printFile(report, terminal) }) }
	}
	hook, err := d.openHook(ctx, t)
	if err != nil {
		return false, err
	}
	defer hook.close(&err)
	run, err := engine.Open(ctx, t, opts)
	if err != nil {
		return false, err
	}
	if err := hook.begin(ctx); err != nil {
		return false, errors.Join(err, run.Close())
	}
	verb := "copying"
	if t.Destination.TakesRows() {
		verb = "loading"
	}
	stop := status.show(func() string { return progressText(run.Progress(), verb, time.Since(start)) })
	err = run.Execute(ctx)
	stop()

	summary := run.Summary()
	d.report(ctx, t, run, err == nil, since.IsZero())
	if d.stats {
		d.app.sayStats(run.Source(), summary.Requests, summary.Scanned, time.Since(start))
	}
	err = errors.Join(err, run.Close())
	if err := errors.Join(err, hook.end(ctx, summary, err == nil)); err != nil {
		return false, err
	}
	if err = summary.Err(t); err != nil && !errors.Is(err, engine.ErrEmpty) {
		err = errReported
	} else if d.failIfEmpty && summary.Idle() {
		err = engine.ErrEmpty
	}
	return summary.Unlisted == 0, err
}

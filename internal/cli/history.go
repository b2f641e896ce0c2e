package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/ledger"
)

const pickingRecords = `

DEST is a folder that cp copies to or a database that load loads. A FILE is a
file's URL, or its path below the source. Globs apply to that path too, or with
--source, exactly as they do in cp and load.`

// A ledgerQuery is the arguments that the commands on a ledger share.
type ledgerQuery struct {
	app          *app
	destination  string
	tables       []string
	filter       engine.Filter
	failed, json bool
}

func (q *ledgerQuery) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&q.destination, "to", "", "another way to give `DEST`")
	flags.StringArrayVar(&q.tables, "table", nil, "only this table of a database")
	flags.StringVar(&q.filter.Source.URL, "source", "", "only files from this `SOURCE`")
	flags.BoolVar(&q.failed, "failed", false, "only files that failed")
	bindOptions(cmd, forSelecting, &q.filter.Selection)
	inGroup(cmd, forSelecting, "table", "source", "failed")
	_ = flags.MarkHidden("max-objects")
	flags.BoolVar(&q.json, "json", false, "print one JSON object for each file")
}

func (q *ledgerQuery) parse(args []string) error {
	if q.destination == "" {
		if len(args) == 0 {
			return usagef("name DEST, the folder or database that the files went to")
		}
		q.destination, args = args[0], args[1:]
	}
	if len(args) > 0 {
		q.filter.Files = args
	}
	if q.failed {
		q.filter.State = ledger.Failed
	}
	return nil
}

func (q *ledgerQuery) open(ctx context.Context, readOnly bool) (*engine.History, error) {
	opts := engine.Options{State: q.app.state, DryRun: readOnly}
	opts.OnNote = func(text string) { q.app.say("note: %s", text) }
	return engine.OpenHistory(ctx, engine.Destination{URL: q.destination}, q.tables, opts)
}

func (q *ledgerQuery) printer(out io.Writer) func(engine.Record) {
	if q.json {
		encoder := jsonLines(out)
		return func(r engine.Record) { _ = encoder.Encode(r) }
	}
	terminal := isTerminal(q.app.stdout)
	return func(r engine.Record) {
		amount := engine.Size(r.Size)
		if r.Table != "" {
			amount = fmt.Sprintf("%s  %12s", oneLine(r.Table, terminal), engine.Count(r.Rows, "row"))
		}
		fmt.Fprintf(out, "%s  %-9s  %8s  %s\n", r.At.UTC().Format(time.RFC3339), r.State, amount, oneLine(r.ID, terminal))
		if r.Error != "" {
			fmt.Fprintf(out, "    %s\n", printable(r.Error))
		}
	}
}

func newHistoryCommand(app *app) *cobra.Command {
	q := &ledgerQuery{app: app}
	cmd := &cobra.Command{
		Use:   "history DEST [FILE...]",
		Short: "Show what a destination has received",
		Long:  "Show what a destination's ledger says of each file." + pickingRecords,
		Example: `  sluice history out
  sluice history warehouse.duckdb --table clients --failed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := q.parse(args); err != nil {
				return err
			}
			return q.show(cmd.Context())
		},
	}
	q.bind(cmd)
	return cmd
}

func (q *ledgerQuery) show(ctx context.Context) error {
	history, err := q.open(ctx, true)
	if err != nil {
		return err
	}
	defer history.Close()
	out := bufio.NewWriter(q.app.stdout)
	write := q.printer(out)
	var files int64
	for record, err := range history.Records(ctx, q.filter) {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		write(record)
		files++
	}
	if err := out.Flush(); err != nil {
		return err
	}
	q.app.say("%s", engine.Count(files, "file"))
	if files == 0 && reflect.ValueOf(q.filter).IsZero() {
		q.app.say("hint: nothing is recorded there; check that DEST, and any --table or --state, are as in the run")
	}
	return nil
}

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
		Short: "Make delivered files due again",
		Long: `Make files due again. The next run delivers each in place of its earlier copy or
rows, and until then nothing at the destination changes.` + pickingRecords,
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
		Short: "Set aside files that keep failing",
		Long: `Set aside the version of a file that failed, so that runs stop trying it.
It is due again once it changes, or after sluice forget.` + pickingRecords,
		Example: `  sluice skip warehouse.duckdb inbox/Orders_20260301.csv
  sluice skip out --failed`,
	}, ledgerChange{
		apply: (*engine.History).Skip,
		did:   "set %s aside", would: "would set %s aside",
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

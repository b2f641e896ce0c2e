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

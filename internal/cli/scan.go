package cli

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/scan"
)

type scanOptions struct {
	scan.Options
	transferFile, write, to string
	// typed reports whether a flag was given.
	typed func(flag string) bool
	json  bool
	keys  keyFiles
}

func newScanCommand(app *app) *cobra.Command {
	var opts scanOptions
	cmd := &cobra.Command{
		Use:   "scan SOURCE",
		Short: "Group a folder's files into families, and show their columns",
		Long: `Group the files directly in a folder into families with similar names. For each
family, show its number of files, and the columns and first rows of its newest
file. An alias names a family by a wildcard, and scan proposes one for the rest.

Give a glob to scan subfolders too. With --transfer, SOURCE may be left out.`,
		Example: `  sluice scan inbox
  sluice scan inbox --alias 'Orders.csv=^Orders_[0-9]{8}.csv'
  sluice scan 's3://bucket/drops/**' --json
  sluice scan inbox --write inbox.yaml
  sluice scan --transfer examples/vendor.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if opts.transferFile != "" && len(args) == 0 {
				return nil
			}
			return needs("SOURCE")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				opts.Datastore.URL = args[0]
			}
			opts.typed = cmd.Flags().Changed
			return app.scan(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	opts.Datastore.Wildcards = map[string]string{}
	flags.Func("alias", "a family of files, as `NAME=WILDCARD`; repeat for several", func(text string) error {
		name, wildcard, _ := strings.Cut(text, "=")
		if name == "" || wildcard == "" {
			return errors.New("write it as NAME=WILDCARD")
		}
		opts.Datastore.Wildcards[name] = wildcard
		return nil
	})
	_ = flags.SetAnnotation("alias", fieldAnnotation, []string{"wildcards"})
	flags.StringVar(&opts.transferFile, "transfer", "", "take the aliases and formats from this transfer `file`")
	flags.StringVar(&opts.write, "write", "", "write a transfer to this `file`, with a wildcard and a table for each family of files")
	flags.StringVar(&opts.to, "to", "", "the `database` of that transfer (default warehouse.duckdb)")
	flags.IntVar(&opts.Rows, "rows", 3, "sample rows to show for each alias")
	flags.BoolVar(&opts.json, "json", false, "print the scan as one JSON object")
	bindOptions(cmd, forSelecting, &opts.Selection)
	bindOptions(cmd, forReading, &opts.Datastore.Reading)
	bindOptions(cmd, forColumns, &opts.Reshaping)
	opts.keys.bind(cmd)
	return cmd
}

func (a *app) scan(ctx context.Context, opts scanOptions) error {
	if opts.Rows < 0 {
		return usagef("--rows cannot be negative")
	}
	if err := opts.checkWrite(); err != nil {
		return err
	}
	if opts.transferFile != "" {
		if err := opts.addTransfer(); err != nil {
			return usageError{err}
		}
	}
	if err := opts.keys.addTo(&opts.Datastore); err != nil {
		return err
	}
	source, err := engine.OpenSource(ctx, opts.Datastore)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.UseState(a.state); err != nil {
		return err
	}
	stop := (&statusLine{app: a}).show(func() string { return "scanning" })
	result, err := scan.Run(ctx, source, opts.Options)
	stop()
	if err != nil {
		return err
	}

	out := bufio.NewWriter(a.stdout)
	if opts.json {
		err = jsonLines(out).Encode(result)
	} else {
		printScan(out, result)
	}
	if err = errors.Join(err, out.Flush()); err != nil {
		return err
	}
	if result.Files == 0 && len(result.Folders) == 0 {
		a.sayWhyNothing(ctx, source, opts.Selection, "")
	} else {
		a.say("%s, %s", engine.Count(result.Files, "file"), engine.Size(result.Bytes))
	}
	if opts.write != "" {
		return a.writeTransfer(opts, result)
	}
	if len(result.Folders) > 0 {
		a.say("hint: add -g '**' to scan the folders too, or --path to scan one")
	}
	return nil
}

// addTransfer fills in from a transfer file what the command line leaves open.
func (o *scanOptions) addTransfer() error {
	t, err := engine.ReadFile(o.transferFile)
	if err != nil {
		return err
	}
	flags := engine.Entity{Reading: o.Datastore.Reading}
	for _, field := range option.All(&flags.Reading) {
		if o.typed(field.Flag) && field.Value.IsZero() {
			flags.Cleared = append(flags.Cleared, field.Name)
		}
	}
	reading := t.Datastore.ReadingFor(flags)
	wildcards := map[string]string{}
	maps.Copy(wildcards, t.Datastore.Wildcards)
	maps.Copy(wildcards, o.Datastore.Wildcards)
	if o.Datastore.URL == "" { // the file's credentials are for its own URL alone
		o.Datastore = t.Datastore
	}
	o.Datastore.Reading, o.Datastore.Wildcards, o.Entities = *reading, wildcards, t.TransferEntity
	return nil
}

package cli

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
)

type scanOptions struct {
	scan.Options
	transferFile string
	json         bool
	keys         keyFiles
}

func newScanCommand(app *app) *cobra.Command {
	var opts scanOptions
	cmd := &cobra.Command{
		Use:   "scan SOURCE",
		Short: "Show a folder's files folded into aliases, with their columns",
		Long: `Show the files directly in a folder, folded into their aliases: each with its
number of files, and the columns and first rows of its newest file. For the
names that no alias covers, scan proposes wildcards.

A glob reaches into folders. With --transfer, SOURCE may be left out.`,
		Example: `  sluice scan inbox
  sluice scan inbox --alias 'Orders.csv=^Orders_[0-9]{8}.csv'
  sluice scan 's3://bucket/drops/**' --json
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
			return app.scan(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	opts.Datastore.Wildcards = map[string]string{}
	flags.Func("alias", "`NAME=WILDCARD`: fold the files that match into one; repeat for several", func(text string) error {
		name, wildcard, _ := strings.Cut(text, "=")
		if name == "" || wildcard == "" {
			return errors.New("write it as NAME=WILDCARD")
		}
		opts.Datastore.Wildcards[name] = wildcard
		return nil
	})
	_ = flags.SetAnnotation("alias", fieldAnnotation, []string{"wildcards"})
	flags.StringVar(&opts.transferFile, "transfer", "", "take the aliases and formats from this transfer `file`")
	flags.IntVar(&opts.Rows, "rows", 3, "sample rows to show for each alias")
	flags.BoolVar(&opts.json, "json", false, "print the scan as one JSON object")
	bindOptions(cmd, &opts.Selection)
	bindOptions(cmd, &opts.Datastore.Reading)
	opts.keys.bind(cmd)
	return cmd
}

func (a *app) scan(ctx context.Context, opts scanOptions) error {
	if opts.Rows < 0 {
		return usagef("--rows cannot be negative")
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
		return nil
	}
	a.say("%s, %s", engine.Count(result.Files, "file"), engine.Size(result.Bytes))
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
	reading, err := t.Datastore.ReadingFor(engine.Entity{Reading: o.Datastore.Reading})
	if err != nil {
		return err
	}
	wildcards := map[string]string{}
	maps.Copy(wildcards, t.Datastore.Wildcards)
	maps.Copy(wildcards, o.Datastore.Wildcards)
	if o.Datastore.URL == "" { // the file's credentials are for its own URL alone
		o.Datastore = t.Datastore
	}
	o.Datastore.Reading, o.Datastore.Wildcards, o.Entities = *reading, wildcards, t.TransferEntity
	return nil
}

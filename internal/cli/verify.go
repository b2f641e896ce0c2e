package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
)

type verifyOptions struct{ deep, json bool }

func newVerifyCommand(app *app) *cobra.Command {
	t := engine.Transfer{TransferEntity: make([]engine.Entity, 1)}
	entity := &t.TransferEntity[0]
	var opts verifyOptions
	cmd := &cobra.Command{
		Use:   "verify SOURCE DEST",
		Short: "Check copies against their sources",
		Long: `Compare the folder DEST with the selected files, by size and the stores' checksums.
Give it the selection and --as that cp was given. It changes nothing, and its exit
status is 1 if any file is missing, different or unexpected.`,
		Example: `  sluice verify s3://bucket/feed/ s3://partner/in/ -g '**/*.csv'
  sluice verify outbox sftp://user@host/in --deep`,
		Args: needs("SOURCE", "DEST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Datastore.URL, t.Destination.URL = args[0], args[1]
			if t.Destination.TakesRows() {
				return usagef("%s takes rows, and verify compares the copies in a folder", connect.Redact(args[1]))
			}
			return app.verify(cmd.Context(), t, opts)
		},
	}
	bindOptions(cmd, forSelecting, &entity.Selection)
	bindLatest(cmd, entity)
	for _, name := range []string{"as", "doneMarker", "manifest"} {
		bindOption(cmd, forDelivering, &entity.Copying, name)
	}
	cmd.Flag("done-marker").Usage = "the name of the markers that cp wrote, so that they are not reported"
	cmd.Flag("manifest").Usage = "the folder of the manifests that cp wrote, so that they are not reported"
	cmd.Flags().BoolVar(&opts.deep, "deep", false, "read both sides, and compare their contents")
	cmd.Flags().BoolVar(&opts.json, "json", false, "print one JSON object for each problem")
	return cmd
}

func (a *app) verify(ctx context.Context, t engine.Transfer, opts verifyOptions) error {
	out, terminal := bufio.NewWriter(a.stdout), isTerminal(a.stdout)
	encoder := jsonLines(out)
	found, err := engine.Verify(ctx, t, engine.Options{State: a.state}, opts.deep, func(f engine.Finding) {
		if opts.json {
			_ = encoder.Encode(f) // the writer keeps its first error
			return
		}
		line := cmp.Or(f.Copy, f.File)
		if f.Reason != "" {
			line += ": " + f.Reason
		}
		fmt.Fprintf(out, "%-9s  %s\n", f.Problem, oneLine(line, terminal))
	})
	if err = cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	if found.Same+found.SetAside == 0 && len(found.Problems) == 0 { // so that a mistyped glob does not pass for a match
		source, err := engine.OpenSource(ctx, t.Datastore)
		if err != nil {
			return err
		}
		defer source.Close()
		a.sayWhyNothing(ctx, source, t.TransferEntity[0].Selection, "nothing was compared: ")
		return nil
	}
	parts := []string{engine.Count(found.Same, "file") + " the same"}
	if found.SameSize > 0 {
		parts[0] += fmt.Sprintf(" (%d by size alone, for lack of checksums; --deep reads them)", found.SameSize)
	}
	for _, problem := range []engine.Problem{engine.Missing, engine.Different, engine.NotOurs, engine.Unchecked} {
		if n := found.Problems[problem]; n > 0 {
			parts, err = append(parts, fmt.Sprintf("%d %s", n, problem)), errReported
		}
	}
	if found.SetAside > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped", found.SetAside))
	}
	a.say("%s", strings.Join(parts, ", "))
	return err
}

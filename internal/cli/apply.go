package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func newApplyCommand(app *app) *cobra.Command {
	var c client
	var path string
	var asJSON bool
	d := declaration{files: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "apply -f DIR",
		Short: "Make a service match a folder of transfer files",
		Long: `Make a service's datastores, shares and transfers match the JSON and YAML files
in DIR, which are the files that sluice run takes. Records are found by name.
Either every change is made or none is, and a second apply changes nothing.

References are resolved here, and the service is sent their values.`,
		Example: `  sluice apply -f transfers --dry-run
  sluice apply -f transfers --prune --server https://sluice.example`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			app.spell = remedy.AsField
			if err := d.read(path); err != nil {
				return usageError{err}
			}
			body, err := json.Marshal(d.Declaration)
			if err != nil {
				return err
			}
			changes, err := call[catalog.Page[service.RecordChange]](cmd.Context(), &c, http.MethodPost, "apply", body)
			if err != nil {
				return d.locate(err)
			}
			for _, t := range d.Transfers {
				if t.Schedule == (engine.Schedule{}) {
					app.say("note: %s has no schedule, so it runs only on request; to poll, add schedule: {every: 5m}", t.Name)
				}
			}
			return app.printChanges(changes.Items, d.DryRun, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "filename", "f", "", "the `folder` of transfer files, or one file")
	_ = cmd.MarkFlagRequired("filename")
	flags.BoolVarP(&d.DryRun, "dry-run", "n", false, "show what would change, and change nothing")
	flags.BoolVar(&d.Prune, "prune", false, "delete what an earlier apply made, and no file names any more")
	flags.StringVar(&d.Owner, "owner", "apply", "a `name` for this folder, so that --prune spares what other folders made")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object for each change")
	c.bind(cmd)
	return cmd
}

func (a *app) printChanges(changes []service.RecordChange, dryRun, asJSON bool) error {
	var text strings.Builder
	counts := map[string]int{}
	for _, change := range changes {
		if counts[change.Action]++; asJSON {
			if err := jsonLines(a.stdout).Encode(change); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(&text, "%s %s %s\n", change.Action, change.Kind, change.Name)
		for _, field := range change.Fields {
			if field.Old != "" {
				fmt.Fprintf(&text, "  - %s: %s\n", field.Path, field.Old)
			}
			if field.New != "" {
				fmt.Fprintf(&text, "  + %s: %s\n", field.Path, field.New)
			}
		}
	}
	_, err := fmt.Fprint(a.stdout, printable(text.String()))
	switch {
	case len(changes) == 0:
		a.say("nothing to change")
	case dryRun:
		a.say("would create %d, update %d and delete %d", counts["create"], counts["update"], counts["delete"])
	default:
		a.say("created %d, updated %d and deleted %d", counts["create"], counts["update"], counts["delete"])
	}
	return err
}

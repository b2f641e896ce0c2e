package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/service/catalog"
)

func newExportCommand(app *app) *cobra.Command {
	var c client
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write a service's transfers as files",
		Long: `Write each of a service's transfers as a file in DIR, for sluice apply and sluice
run. DIR must be new or empty. The files hold references in place of secrets.`,
		Example: `  sluice export transfers --server https://sluice.example`,
		Args:    needs("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if entries, err := os.ReadDir(args[0]); len(entries) > 0 {
				return usagef("%s is not empty; name a new folder", args[0])
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return usageError{err}
			}
			records, err := readRecords(cmd.Context(), &c)
			if err != nil {
				return err
			}
			return app.export(records, args[0])
		},
	}
	c.bind(cmd)
	return cmd
}

// readRecords reads each kind before those that it refers to, so what is made meanwhile leaves no gap.
func readRecords(ctx context.Context, c *client) (all catalog.Records, err error) {
	if all.Transfers, err = listAll[catalog.Transfer](ctx, c, "transfers"); err != nil {
		return all, err
	}
	if all.Shares, err = listAll[catalog.Share](ctx, c, "shares"); err != nil {
		return all, err
	}
	all.Datastores, err = listAll[catalog.Datastore](ctx, c, "datastores")
	return all, err
}

// An exporter turns records into files.
type exporter struct {
	catalog.Records
	// handles has the name that a file gives each record, by ID.
	handles map[string]string
	// variables has the names that were made up for credentials, and whose each is.
	variables map[string]string
	exported  map[string]bool
}

func (a *app) export(records catalog.Records, folder string) error {
	e := exporter{Records: records, handles: catalog.Handles(records.Transfers), variables: map[string]string{}, exported: map[string]bool{}}
	maps.Copy(e.handles, catalog.Handles(records.Shares))
	maps.Copy(e.handles, catalog.Handles(records.Datastores))
	files := map[string][]byte{}
	for _, t := range records.Transfers {
		f, err := e.fileOf(t)
		if err != nil {
			return err
		}
		stem := []rune(cmp.Or(engine.SafeName(f.Name), "transfer"))
		name := freeName(string(stem[:min(len(stem), 50)]), "_", func(name string) bool { return files[name] != nil })
		if files[name], err = documentOf(f, false); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name+".yaml"), text, 0o666); err != nil {
			return err
		}
	}
	if left := len(records.Datastores) + len(records.Shares) - len(e.exported); left > 0 {
		a.say("note: left out the datastores and shares that no transfer uses: %d", left)
	}
	if len(e.variables) > 0 {
		a.say("note: set these to the secrets before you use the files: %s", strings.Join(slices.Sorted(maps.Keys(e.variables)), " "))
	}
	a.say("wrote %s to %s", engine.Count(int64(len(files)), "transfer"), folder)
	return nil
}

func (e *exporter) fileOf(t catalog.Transfer) (engine.File, error) {
	f := engine.File{Name: e.handles[t.ID], TransferEntity: t.TransferEntity, Schedule: t.Schedule, Expect: t.Expect, NotifyOnDelivery: t.NotifyOnDelivery}
	if t.Paused {
		f.Paused = &t.Paused
	}
	share := withID(e.Shares, t.Share)
	d := withID(e.Datastores, share.Datastore)
	if d.ID == "" {
		return f, fmt.Errorf("transfer %s was deleted while it was read; export again", f.Name)
	}
	e.exported[share.ID], e.exported[d.ID] = true, true
	f.Share, f.Destination = e.handles[share.ID], e.loginOf(share.ID, "_destination", share.Destination.URL, share.Stored)
	f.Datastore.Name, f.Datastore.Login = e.handles[d.ID], e.loginOf(d.ID, "", d.URL, d.Stored)
	f.Datastore.Wildcards, f.Datastore.Reading = d.Wildcards, d.Reading
	return f, nil
}

func withID[T catalog.Named](records []T, id string) (found T) {
	if at := slices.IndexFunc(records, func(r T) bool { record, _ := r.Identity(); return record.ID == id }); at >= 0 {
		return records[at]
	}
	return found
}

// loginOf returns a login as it was applied or, failing that, with a new variable for each credential.
func (e *exporter) loginOf(id, suffix, url string, stored catalog.Stored) engine.Login {
	if stored.Written != nil {
		return *stored.Written
	}
	login := engine.Login{URL: engine.Literal(url), Credentials: map[string]engine.Credential{}}
	for _, name := range stored.CredentialNames {
		words := strings.FieldsFunc(strings.ToUpper("secret_"+e.handles[id]+suffix+"_"+option.Words(name, "_")), func(r rune) bool {
			return (r < 'A' || r > 'Z') && (r < '0' || r > '9')
		})
		variable := freeName(strings.Join(words, "_"), "_", func(v string) bool { return e.variables[v] != "" && e.variables[v] != id+name })
		e.variables[variable], login.Credentials[name] = id+name, engine.Credential{Text: "${" + variable + "}"}
	}
	return login
}

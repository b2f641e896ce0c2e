package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
)

// checkWrite refuses what a written transfer could not say.
func (o *scanOptions) checkWrite() error {
	address, _ := connect.Parse(o.Datastore.URL)
	switch _, err := os.Lstat(o.write); {
	case o.write == "" && o.to != "":
		return usagef("--to applies only to --write")
	case o.write == "":
		return nil
	case !errors.Is(err, fs.ErrNotExist):
		return usagef("--write: %s is there already; name another file, or remove it", o.write)
	case o.transferFile != "":
		return usagef("--write starts a new transfer, so it cannot be combined with --transfer")
	case address.Glob != "" || len(o.Selection.Globs) > 0 || o.Selection.Wildcard != "":
		return usagef("--write describes all the files directly in a folder; leave out the glob or wildcard, and name other folders with --path")
	case o.to != "":
		return checkTakesRows(o.to)
	}
	return nil
}

// writeTransfer writes a transfer that loads each group of a scan into a table.
func (a *app) writeTransfer(o scanOptions, r *scan.Result) error {
	if len(r.Conflicts) > 0 {
		return errors.New("no transfer was written, since a file that two aliases claim would load twice; narrow their wildcards")
	}
	t := engine.Transfer{Datastore: o.Datastore, Destination: engine.Destination{URL: "warehouse.duckdb"}}
	t.Datastore.Credentials = nil
	if t.Datastore.URL = connect.Redact(o.Datastore.URL); o.to != "" {
		t.Destination.URL = connect.Redact(o.to)
	}
	left := r.MoreLoose
	for _, g := range slices.Concat(r.Aliases, r.Proposals, r.Loose) {
		if g.Sample.Problem != "" && len(g.Sample.Columns) == 0 {
			a.say("note: %s is left out, since it cannot be read as rows", g.Name)
			continue
		}
		e := engine.Entity{Selection: o.Selection, Table: freeName(tableFor(g.Name), "_", func(name string) bool {
			return slices.ContainsFunc(t.TransferEntity, func(e engine.Entity) bool { return e.Table == name })
		})}
		e.Reshaping = o.Reshaping
		switch {
		case g.Wildcard == "" && g.Files > 1: // one name in several folders
			e.Globs = []string{escapeGlob(g.Name)}
		case g.Wildcard == "":
			e.PathNames = []string{g.Newest.Path}
		default:
			e.Alias = freeName(g.Name, " ", func(name string) bool {
				return t.Datastore.Wildcards[name] != "" && t.Datastore.Wildcards[name] != g.Wildcard
			})
			t.Datastore.Wildcards[e.Alias] = g.Wildcard
		}
		t.TransferEntity = append(t.TransferEntity, e)
	}
	if len(t.TransferEntity) == 0 {
		return errors.New("no transfer was written, since no file there can be read as rows")
	}
	written := engine.File{Destination: engine.Login{URL: engine.Literal(t.Destination.URL)}, TransferEntity: t.TransferEntity}
	written.Datastore.Login = engine.Login{URL: engine.Literal(t.Datastore.URL), Credentials: o.keys.references()}
	written.Datastore.Wildcards, written.Datastore.Reading = t.Datastore.Wildcards, t.Datastore.Reading
	text, err := documentOf(written, strings.EqualFold(path.Ext(o.write), ".json"))
	if err = errors.Join(t.Validate(), err); err != nil {
		return fmt.Errorf("no transfer was written: %w", err)
	}
	if err := os.WriteFile(o.write, text, 0o666); err != nil {
		return err
	}
	if left > 0 {
		a.say("note: %s with no wildcard did not fit", engine.Count(left, "file"))
	}
	if t.Datastore.URL != o.Datastore.URL || o.to != "" && t.Destination.URL != o.to {
		a.say("note: the secrets in the URLs were left out; give them in the environment, or as credentials")
	}
	a.say("wrote %s, with %s; look it over, and then: sluice run %[1]s", o.write, engine.Count(int64(len(t.TransferEntity)), "table"))
	return nil
}

// tableFor names a table after an alias or a file, without its extensions.
func tableFor(name string) string {
	stem, _, _ := strings.Cut(strings.TrimLeft(path.Base(name), "."), ".")
	table := engine.SafeName(stem)
	if table == "" || strings.HasSuffix(table, "_rejects") || strings.HasSuffix(table, "_superseded") {
		table = strings.TrimPrefix(table+"_files", "_")
	}
	const maxName = 50 // with a number or _superseded, it fits every database
	return strings.ToValidUTF8(table[:min(len(table), maxName)], "")
}

func escapeGlob(name string) string {
	var glob strings.Builder
	for _, c := range []byte(path.Base(name)) {
		if strings.IndexByte(`\*?[]{}()!+@|`, c) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(c)
	}
	return glob.String()
}

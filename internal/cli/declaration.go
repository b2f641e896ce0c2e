package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// A declaration is gathered from transfer files.
type declaration struct {
	service.Declaration
	// files has the file that each item, such as shares[2], first came from.
	files map[string]string
}

func (d *declaration) read(root string) error {
	info, err := os.Stat(root)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && d.Prune:
		return errors.New("--prune takes the whole folder, since with one file it would delete all the other transfers")
	case !info.IsDir():
		return d.add(root)
	}
	if err := d.addFolder(root); err != nil || len(d.Transfers) > 0 {
		return err
	}
	return fmt.Errorf("%s holds no .yaml, .yml or .json file", root)
}

// addFolder follows links, or --prune would delete the transfers behind them. It
// leaves out hidden names, such as .github and the inner folders of a Kubernetes volume.
func (d *declaration) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") }) {
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = d.addFolder(path)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			err = d.add(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *declaration) add(path string) error {
	f, t, err := engine.ReadWritten(path)
	if err != nil {
		return err
	}
	name := cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	datastore := catalog.Datastore{Name: cmp.Or(f.Datastore.Name, name), Datastore: t.Datastore, Stored: writtenAs(f.Datastore.Login)}
	share := catalog.Share{Name: cmp.Or(f.Share, name), Datastore: datastore.Name, Destination: t.Destination, Stored: writtenAs(f.Destination)}
	if at := slices.IndexFunc(d.Transfers, func(o service.DeclaredTransfer) bool { return o.Name == name }); at >= 0 {
		return fmt.Errorf("%s and %s both name the transfer %q; give one another name", d.files[itemOf("transfers", at)], path, name)
	}
	d.files[itemOf("transfers", len(d.Transfers))] = path
	d.Transfers = append(d.Transfers, service.DeclaredTransfer{
		Name: name, Share: share.Name, TransferEntity: t.TransferEntity, Schedule: t.Schedule,
		Expect: f.Expect, NotifyOnDelivery: f.NotifyOnDelivery, Paused: f.Paused,
	})
	return cmp.Or(
		addOnce(d, path, "datastore", &d.Datastores, datastore, func(o catalog.Datastore) bool { return reflect.DeepEqual(o.Datastore, t.Datastore) }),
		addOnce(d, path, "share", &d.Shares, share, func(o catalog.Share) bool {
			return o.Datastore == share.Datastore && reflect.DeepEqual(o.Destination, t.Destination)
		}),
	)
}

// addOnce adds a record that several files may describe, if they all do so alike.
func addOnce[T catalog.Named](d *declaration, path, noun string, list *[]T, record T, isAlike func(T) bool) error {
	_, name := record.Identity()
	at := slices.IndexFunc(*list, func(o T) bool { _, its := o.Identity(); return its == name })
	if at < 0 {
		d.files[itemOf(noun+"s", len(*list))] = path
		*list = append(*list, record)
	} else if !isAlike((*list)[at]) {
		return fmt.Errorf("%s and %s describe the %s %q differently; make them the same, or give one another name", d.files[itemOf(noun+"s", at)], path, noun, name)
	}
	return nil
}

func itemOf(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// writtenAs lets export give a login's references back, unless it has secrets written out.
func writtenAs(login engine.Login) catalog.Stored {
	if login.HoldsSecrets() {
		return catalog.Stored{}
	}
	return catalog.Stored{Written: &login}
}

// locate names the file that the service found a mistake in.
func (d *declaration) locate(err error) error {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || refused.Status != http.StatusUnprocessableEntity || len(refused.Errors) == 0 {
		return err
	}
	item, field, _ := strings.Cut(strings.TrimPrefix(refused.Errors[0].Location, "body."), ".")
	if d.files[item] == "" {
		return usageError{err}
	}
	if strings.HasPrefix(item, "datastores") {
		field = "datastore." + field
	} else if strings.HasPrefix(item, "shares") && field == "name" {
		field = "share"
	}
	return usagef("%s: %s: %s", d.files[item], field, refused.Errors[0].Message)
}

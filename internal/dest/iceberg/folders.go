package iceberg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/snapshot"
)

// A catalog chooses where a table's files go, which may be inside the source.

// Folders returns the IDs of the folders that have the files of some tables, their
// ledgers and the tables beside them. It leaves out those that do not begin with within.
func Folders(ctx context.Context, c catalog.Catalog, at catalog.Address, tables []string, within string) ([]string, error) {
	found := make([][]string, len(tables))
	var loading errgroup.Group
	loading.SetLimit(maxScans)
	for i, text := range tables {
		loading.Go(func() error {
			name, err := at.Name(text)
			if err != nil {
				return err
			}
			table, err := find(ctx, c, name)
			if err == nil && table != nil {
				found[i], err = foldersOf(ctx, c, table, within)
			}
			return err
		})
	}
	err := loading.Wait()
	return slices.Concat(found...), err
}

// find returns the table of a name or, failing that, of the name in lower case, or nil.
func find(ctx context.Context, c catalog.Catalog, name catalog.Name) (*snapshot.Table, error) {
	table, err := snapshot.Load(ctx, c, name)
	if lower, _ := catalog.ParseName(strings.ToLower(name.String())); errors.Is(err, catalog.ErrNoTable) && lower.String() != name.String() {
		table, err = snapshot.Load(ctx, c, lower)
	}
	if errors.Is(err, catalog.ErrNoTable) {
		return nil, nil
	}
	return table, err
}

func foldersOf(ctx context.Context, c catalog.Catalog, table *snapshot.Table, within string) (ids []string, err error) {
	add := func(t *snapshot.Table) error {
		for _, folder := range []string{t.DataFolder(), t.MetadataFolder()} {
			id, err := t.Storage.FolderID(ctx, folder)
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
		return nil
	}
	if err := add(table); err != nil || !sameStore(ids[0], within) {
		return nil, err // the others are kept in the same store
	}
	latest, _ := parsePointer(table.Properties[ledgerKey]) // opening the table reports a damaged one
	for _, text := range []string{cmp.Or(latest.Table, ledgerName(table)), table.Name.String() + rejectsSuffix, table.Name.String() + supersededSuffix} {
		name, err := catalog.ParseName(text)
		if err != nil {
			return nil, err
		}
		other, err := snapshot.Load(ctx, c, name)
		if err == nil {
			err = add(other)
		}
		if err != nil && !errors.Is(err, catalog.ErrNoTable) {
			return nil, err
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, within) }), nil
}

// sameStore reports whether two IDs have the same scheme and host.
func sameStore(a, b string) bool {
	root := func(id string) []string { return strings.SplitN(id+"///", "/", 4)[:3] }
	return slices.Equal(root(a), root(b))
}

// Folders implements [load.Placed].
func (t tx) Folders(within string) (ids []string, err error) {
	v := cmp.Or(t.made, t.base)
	if v.table == nil || strings.HasPrefix(within, "file:") { // a local catalog's folders are never listed
		return nil, nil
	}
	if known, ok := t.folders[within]; ok {
		return known, nil
	}
	if ids, err = foldersOf(t.ctx, t.owner.catalog, v.table, within); err == nil {
		t.folders[within] = ids
	}
	return ids, err
}

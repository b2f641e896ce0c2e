// Package iceberg lets a transfer load Apache Iceberg tables. Import it for that
// effect, along with the driver of the store that has their files.
package iceberg

import (
	"context"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/dest/iceberg"
	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load"
)

func init() {
	driver.Link("iceberg", driver.Driver{Refuse: refuse, LocalPaths: localPaths, OwnFolders: ownFolders, TableFolders: tableFolders, Open: open, Tables: tables, Probe: probe})
}

func refuse(table string, _ load.Options) error {
	_, err := catalog.ParseName(table)
	return invalid.Under("table", err)
}

func localPaths(url string) (paths []string, embedded bool, err error) {
	address, err := catalog.Parse(url, nil)
	return address.LocalPaths(), address.Server == "", err
}

func ownFolders(ctx context.Context, c driver.Config) ([]string, error) {
	address, err := catalog.Parse(c.URL, c.Credentials)
	if err != nil {
		return nil, invalid.Under("destination.url", err)
	}
	return address.OwnFolders(ctx)
}

func open(ctx context.Context, c driver.Config) (dest.Sink, error) {
	table, err := iceberg.Open(ctx, iceberg.Config{URL: c.URL, Credentials: c.Credentials, Table: c.Table, Options: c.Options, ReadOnly: c.ReadOnly, Note: c.Note})
	if err != nil {
		return nil, err
	}
	loader, err := load.New(ctx, table, c.Loading())
	if err != nil {
		return nil, err
	}
	return loader, nil
}

func connect(ctx context.Context, c driver.Config, readOnly bool) (catalog.Catalog, catalog.Address, error) {
	address, err := catalog.Parse(c.URL, c.Credentials)
	if err != nil {
		return nil, address, invalid.Under("destination.url", err)
	}
	opened, err := catalog.Open(ctx, address, readOnly)
	return opened, address, err
}

func tables(ctx context.Context, c driver.Config) ([]string, error) {
	opened, address, err := connect(ctx, c, true)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return iceberg.Tables(ctx, opened, address)
}

func tableFolders(ctx context.Context, c driver.Config, tables []string, within string) ([]string, error) {
	opened, address, err := connect(ctx, c, true)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return iceberg.Folders(ctx, opened, address, tables, within)
}

func probe(ctx context.Context, c driver.Config) (found driver.Probed, err error) {
	opened, address, err := connect(ctx, c, false)
	if err != nil {
		return found, err
	}
	defer opened.Close()
	if found.Server = "an Iceberg REST catalog"; address.Server == "" {
		found.Server = "an Iceberg SQL catalog, which the first load creates if need be"
	}
	if found.Tables, err = iceberg.Tables(ctx, opened, address); err == nil {
		found.CannotWrite = opened.TryWriting(ctx)
	}
	return found, err
}

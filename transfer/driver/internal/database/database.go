// Package database makes a driver out of a dialect of SQL.
package database

import (
	"context"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/load"
)

// Link links the driver of this name.
func Link(name string, open sql.Opener) {
	sql.Link(name, open)
	// In SQLite a dot is only a character.
	refuse := func(table string, _ load.Options) error { return sql.CheckName(table, name != "sqlite") }
	driver.Link(name, driver.Driver{Refuse: refuse, Open: openTable, Tables: tables, Probe: probe})
}

func openTable(ctx context.Context, c driver.Config) (dest.Sink, error) {
	loader, err := sql.Open(ctx, sql.Config{URL: c.URL, Credentials: c.Credentials, Table: c.Table, Config: c.Loading(), Note: c.Note})
	if err != nil {
		return nil, err
	}
	return loader, nil
}

func tables(ctx context.Context, c driver.Config) ([]string, error) {
	return sql.Tables(ctx, c.URL, c.Credentials)
}

func probe(ctx context.Context, c driver.Config) (driver.Probed, error) {
	found, err := sql.Probe(ctx, c.URL, c.Credentials)
	return driver.Probed(found), err
}

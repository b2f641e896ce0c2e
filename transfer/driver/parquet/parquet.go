// Package parquet lets a transfer load a folder of Parquet files. Import it for that effect.
package parquet

import (
	"context"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/dest/parquet"
)

func init() {
	driver.Link("parquet", driver.Driver{Refuse: parquet.Validate, Open: open, Tables: tables})
}

func tables(ctx context.Context, c driver.Config) ([]string, error) {
	return parquet.Tables(ctx, c.Place)
}

func open(ctx context.Context, c driver.Config) (dest.Sink, error) {
	table, err := parquet.Open(ctx, parquet.Config{
		Place: c.Place, Table: c.Table, State: c.State, LedgerDB: c.LedgerDB, Archives: c.Archives, Note: c.Note, Config: c.Loading(),
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

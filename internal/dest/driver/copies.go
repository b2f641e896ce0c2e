package driver

import (
	"context"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
)

// openCopies needs no library of its own, so every program has it.
func openCopies(ctx context.Context, c Config) (dest.Sink, error) {
	return files.Open(ctx, files.Config{
		Place: c.Place, State: c.State, LedgerDB: c.LedgerDB, Repair: c.Repair, OnChange: c.Options.OnChange,
		ReadOnly: c.ReadOnly, Note: c.Note, Parallel: c.Parallel,
	})
}

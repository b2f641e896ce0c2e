package engine

import (
	"context"
	"errors"
	"path/filepath"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/dest/parquet"
	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/store/local"
)

// A target is one open table or folder of a destination.
type target struct {
	dest.Sink
	table  string
	copies *files.Sink    // the same sink, where files are copied
	place  *connect.Place // nil for a database

	replaces bool
	// kept has the files that a dry run of mode replace has selected. They are
	// hashed, since there may be millions.
	kept map[uint64]bool
}

// openTarget opens the table or folder that an entity delivers to.
func openTarget(ctx context.Context, d Destination, e Entity, opts Options) (*target, error) {
	t := &target{table: e.Table, replaces: e.replaces()}
	url, isFolder := d.Folder()
	var err error
	if !isFolder {
		t.Sink, err = sql.Open(ctx, sql.Config{
			URL: url, Credentials: d.Credentials, Table: e.Table, Options: e.Loading, RunID: opts.RunID,
			ReadOnly: opts.DryRun, Note: opts.OnNote,
		})
		return t, err
	}
	if t.place, err = openFolder(ctx, url, d.Credentials); err != nil {
		return nil, err
	}
	if d.TakesRows() {
		t.Sink, err = parquet.Open(ctx, parquet.Config{
			Place: t.place, Table: e.Table, State: opts.State, LedgerDB: opts.LedgerDB, Options: e.Loading, RunID: opts.RunID,
			ReadOnly: opts.DryRun, Note: opts.OnNote,
		})
	} else {
		t.copies, err = files.Open(ctx, files.Config{
			Place: t.place, State: opts.State, LedgerDB: opts.LedgerDB, Repair: e.Repair, OnChange: e.OnChange,
			ReadOnly: opts.DryRun, Note: opts.OnNote,
		})
		t.Sink = t.copies
	}
	if err != nil {
		return nil, errors.Join(err, t.place.Store.Close())
	}
	return t, nil
}

func (t *target) Close() error {
	err := t.Sink.Close()
	if t.place != nil {
		err = errors.Join(err, t.place.Store.Close())
	}
	return err
}

func openFolder(ctx context.Context, url string, credentials map[string]string) (*connect.Place, error) {
	address, err := connect.ParseFolder(url)
	if err != nil {
		return nil, invalid.Under("destination.url", err)
	}
	return connect.Open(ctx, address, credentials)
}

// localID returns the ID that a local store would give a path on this machine.
func localID(path string) (string, error) {
	parent, err := local.Open(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	defer parent.Close()
	return parent.ID(filepath.Base(path)), nil
}

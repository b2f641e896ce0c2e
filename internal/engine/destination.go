package engine

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store/local"
)

// A target is one open table or folder of a destination.
type target struct {
	dest.Sink
	// named is the entities' own word for the table, which may be a template.
	table, named string
	place        *connect.Place // nil unless it lives in a folder
	options      Loading
	replaces     bool

	// kind is what the template took from the files that it has. The run's opening lock guards it.
	kind string
	// turn is held for each delivery, if the destination takes only one at a time.
	turn wait.Gate
	// knowsSource says that the source has been found not to have moved, and
	// followedLink that the ledger knew it by a path which is now a link to it.
	knowsSource, followedLink atomic.Bool
	// A dry run looks under former for the IDs under present, where a real one would relocate them.
	former, present string
	// kept has the files that a dry run of mode replace has selected. They are
	// hashed, since there may be millions.
	kept map[uint64]bool
}

// policy returns what bears on the target's decisions. Only a table knows what its columns allow.
func (t *target) policy() ledger.Policy {
	if table, ok := t.Sink.(interface{ Policy() ledger.Policy }); ok {
		return table.Policy()
	}
	return ledger.Policy{Mode: t.options.Mode, OnChange: t.options.OnChange}
}

// copies returns the sink of a target that is not a table.
func (t *target) copies() *files.Sink { return t.Sink.(*files.Sink) }

// connect returns the destination's driver, and what to give it. The caller
// closes the store of any Place.
func (d Destination) connect(ctx context.Context, opts Options) (driver.Driver, driver.Config, error) {
	state, ledgerDB := opts.ledgers()
	config := driver.Config{
		URL: d.URL, Credentials: d.Credentials, State: state, LedgerDB: ledgerDB, RunID: opts.RunID,
		ReadOnly: opts.DryRun, Note: opts.OnNote, Reopen: opts.reopener.reopen,
	}
	drv, err := driver.Of(d.Kind())
	if url, isFolder := d.Folder(); isFolder && err == nil {
		config.Place, err = openFolder(ctx, url, d.Kind().ForStore(d.Credentials))
	}
	return drv, config, err
}

// openTarget opens the table or folder that an entity delivers to.
func openTarget(ctx context.Context, d Destination, e Entity, table string, opts Options) (*target, error) {
	if opts.draft {
		return draftTarget(ctx, d, e, table)
	}
	drv, config, err := d.connect(ctx, opts)
	if err != nil {
		return nil, err
	}
	config.Table, config.Options, config.Repair = table, e.loading(), e.Repair
	config.Archives, config.Parallel = e.ArchiveTo != "", e.Parallel
	t := &target{table: table, named: e.Table, place: config.Place, options: config.Options, replaces: e.replaces()}
	if d.Kind().OneWriter {
		t.turn = wait.NewGate()
	}
	if t.Sink, err = drv.Open(ctx, config); err != nil {
		return nil, errors.Join(err, closePlace(t.place))
	}
	return t, nil
}

// errNoTableList is the error of a destination that cannot list its tables.
var errNoTableList error = &invalid.Field{Path: "table", Problem: "name the table"}

// tables returns those of the destination's tables that have a ledger.
func (d Destination) tables(ctx context.Context, opts Options) ([]string, error) {
	drv, config, err := d.connect(ctx, opts)
	if err != nil {
		return nil, err
	}
	if drv.Tables == nil {
		return nil, errors.Join(errNoTableList, closePlace(config.Place))
	}
	tables, err := drv.Tables(ctx, config)
	return tables, errors.Join(err, closePlace(config.Place))
}

func (t *target) Close() error {
	err := t.Sink.Close()
	return errors.Join(err, closePlace(t.place))
}

func closePlace(place *connect.Place) error {
	if place == nil {
		return nil
	}
	return place.Store.Close()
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

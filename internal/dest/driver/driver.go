// Package driver opens the destinations of [dest.Kinds]. Each kind's package under
// transfer/driver links itself here, so a program holds only those that it imports.
package driver

import (
	"context"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/reshape"
)

// A Config says what to open.
type Config struct {
	// URL is as the user gave it.
	URL         string
	Credentials map[string]string
	// Place is the open folder of a kind that lives in one. The caller closes its store.
	Place *connect.Place
	// Table is empty for copies.
	Table   string
	Options load.Options
	// Repair has copies that are gone sent again.
	Repair bool
	// Parallel is the most files in flight, or zero for the destination's own number.
	Parallel int
	// Archives says that source files are moved away once they are delivered.
	Archives bool
	// State is the folder for ledgers that cannot lie in the destination, unless
	// LedgerDB names a PostgreSQL database for them.
	State, LedgerDB string
	// RunID is the same for all the sinks of one run.
	RunID string
	// ReadOnly creates nothing. What is not there is empty.
	ReadOnly bool
	// Note, if set, hears what the user should read during calls that have no observer.
	Note func(text string)
	// Reopen is as in [load.Config].
	Reopen load.Reopen
}

// Loading returns the part of the configuration that is the loader's.
func (c Config) Loading() load.Config {
	return load.Config{Options: c.Options, HashKey: reshape.HashKey(c.Credentials), RunID: c.RunID, ReadOnly: c.ReadOnly, Reopen: c.Reopen, Parallel: c.Parallel}
}

// A Driver is what a kind of destination does. Only Open is required.
type Driver struct {
	// Refuse returns an [*invalid.Field] for a table's name or an option that this
	// kind cannot honour. It sends no request.
	Refuse func(table string, options load.Options) error
	// LocalPaths returns the files and folders of this machine that the URL of a kind
	// on a server names, and whether the destination itself is among them.
	LocalPaths func(url string) (paths []string, embedded bool, err error)
	// OwnFolders returns the IDs of the folders that such a kind writes into, which are never read as a source.
	OwnFolders func(context.Context, Config) ([]string, error)
	// TableFolders returns the IDs of the folders in which such a kind keeps these tables'
	// files, if it chooses them itself. It leaves out those that do not begin with within.
	TableFolders func(ctx context.Context, c Config, tables []string, within string) ([]string, error)
	// Open opens a table or a folder, which need not exist yet.
	Open func(context.Context, Config) (dest.Sink, error)
	// Tables returns the tables that have a ledger.
	Tables func(context.Context, Config) ([]string, error)
	// Probe tries the destination out, and leaves nothing behind. It is given no
	// Place. Its error is from connecting: store.ErrDenied for a refused login, and
	// store.ErrNotFound for a database that the server does not have. A kind that
	// has no Probe is tested as the folder that it lives in.
	Probe func(context.Context, Config) (Probed, error)
}

// Probed is what [Driver.Probe] found out.
type Probed struct {
	// Server is its name and version, or "" for a file that does not exist yet.
	Server string
	// Tables are those that have a ledger.
	Tables []string
	// CannotWrite says why a table could not be made and filled.
	CannotWrite error
}

var linked = map[string]Driver{dest.Copies.Driver: {Open: openCopies}}

// Link makes a driver available. Only an init function may call it.
func Link(name string, d Driver) { linked[name] = d }

// Of returns a kind's driver, or an error that names the import which would link it.
func Of(kind *dest.Kind) (Driver, error) {
	d, ok := linked[kind.Driver]
	if !ok {
		return d, connect.NotLinked(kind.Label, kind.Driver)
	}
	refuse := d.Refuse
	d.Refuse = func(table string, options load.Options) error {
		switch {
		case len(options.PartitionBy) > 0 && !kind.Partitions:
			return invalid.Fieldf("partitionBy", "sluice does not partition tables in %s; leave this out", kind.Label)
		case options.FileSize != "" && !kind.SizesFiles:
			return invalid.Fieldf("fileSize", "applies only to Iceberg tables; leave this out")
		case refuse == nil:
			return nil
		}
		return refuse(table, options)
	}
	open := d.Open
	d.Open = func(ctx context.Context, c Config) (dest.Sink, error) {
		if err := c.Options.CheckHashKey(c.Loading().HashKey); err != nil { // before a database is made
			return nil, err
		}
		return open(ctx, c)
	}
	return d, nil
}

// Package parquet is a table that is a folder of Parquet files, with one output
// for each source file.
//
// All outputs share one schema, and a reader may take one the moment it appears.
// The folder's journal holds the ledger and the columns. A commit that changes
// outputs takes two segments: the first says what is about to happen and keeps
// other writers out, and the second says what did. Whoever finds the first
// without the second looks at the outputs to tell.
package parquet

import (
	"context"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A Config describes a table of Parquet files.
type Config struct {
	// Place is the folder that holds the table's own. The caller closes its store.
	Place *connect.Place
	Table string
	// State is the folder for a cache of the table's ledger, unless LedgerDB names
	// a PostgreSQL database for it.
	State, LedgerDB string
	// Archives says that source files are moved away once they are loaded.
	Archives bool
	// Note, if set, hears what the user should read.
	Note func(text string)
	load.Config
}

// Validate returns an [*invalid.Field] if a table's name or options do not suit Parquet.
func Validate(name string, o load.Options) error {
	const remedy = "; leave it out, or load into a database"
	switch {
	case strings.Trim(name, ". ") == "" || strings.ContainsAny(name, `/\`):
		return invalid.Fieldf("table", "%q cannot name a folder of Parquet files; give a name without slashes", name)
	case o.Mode != "" && o.Mode != ledger.Append:
		return invalid.Fieldf("mode", "Parquet files can only be appended to, so %s does not apply"+remedy, o.Mode)
	case o.OnChange == ledger.Keep:
		return invalid.Fieldf("onChange", "each source file has one Parquet file, so keep does not apply"+remedy)
	case o.MaxBadRows != 0:
		return invalid.Fieldf("maxBadRows", "a Parquet destination has no table for rejected rows"+remedy)
	case len(o.ReplaceBy) > 0:
		return invalid.Fieldf("replaceBy", "one Parquet file cannot take another's place in one step"+remedy)
	case o.SkipDuplicates:
		return invalid.Fieldf("skipDuplicates", "a Parquet destination does not compare files by content"+remedy)
	}
	if _, err := partitionKeys(o); err != nil {
		return err
	}
	return o.Validate()
}

// Open opens a table. Its folder is made when something is first recorded.
func Open(ctx context.Context, config Config) (*load.Loader, error) {
	if err := Validate(config.Table, config.Options); err != nil {
		return nil, err
	}
	t, err := openTable(ctx, config)
	if err != nil {
		return nil, err
	}
	return load.New(ctx, t, config.Config)
}

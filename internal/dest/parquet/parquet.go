// Package parquet loads files into a folder of Parquet files, one for each.
//
// All the files of a table share one schema, and readers may take a file the
// moment it appears. So a run writes only while its files fit the table's
// columns. From the first that does not, it only surveys them; Finish then
// settles the columns, brings the earlier outputs into line, and asks for
// another pass. Package files does the claiming, sending and recording.
package parquet

import (
	"context"
	"strings"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// A Config describes a table of Parquet files.
type Config struct {
	// Place is the folder that holds the table's own. The caller closes its store.
	Place *connect.Place
	Table string
	// State, LedgerDB, ReadOnly and Note are as in [files.Config].
	State, LedgerDB string
	ReadOnly        bool
	Note            func(text string)
	Options         load.Options
	// RunID is the same for all the sinks that work on one run.
	RunID string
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
	case o.SkipDuplicates:
		return invalid.Fieldf("skipDuplicates", "a Parquet destination does not compare files by content"+remedy)
	}
	return o.Validate()
}

type tableSink struct {
	*files.Sink
	name      string
	converter *converter
}

// Open opens a table. Its folder is made when the first file is offered.
func Open(ctx context.Context, config Config) (dest.Sink, error) {
	if err := Validate(config.Table, config.Options); err != nil {
		return nil, err
	}
	rules, err := config.Options.Rules()
	if err != nil {
		return nil, err
	}
	folder := *config.Place
	folder.Path += config.Table + "/"
	s := &tableSink{name: config.Table, converter: &converter{rules: rules, runID: config.RunID}}
	s.Sink, err = files.Open(ctx, files.Config{
		Place: &folder, State: config.State, LedgerDB: config.LedgerDB, ReadOnly: config.ReadOnly, Note: config.Note,
		OnChange: config.Options.OnChange, Converter: s.converter,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Finish implements [dest.Sink].
func (s *tableSink) Finish(ctx context.Context, run dest.Run, observer dest.Observer) (again bool, err error) {
	settings, err := s.Settings(ctx)
	if err != nil {
		return false, err
	}
	saved, err := decodeState(settings)
	if err != nil {
		return false, err
	}
	if saved.Runs[s.converter.runID] == nil && !saved.Uneven {
		return s.Sink.Finish(ctx, run, observer)
	}
	note := func(text string) { observer.Note(remedy.Sprintf("%s: %s", s.name, text)) }
	err = s.Locked(ctx, note, func(save func() error) error {
		again = s.converter.endPass(note)
		// The columns are saved first, so that a later run completes an interrupted rewrite.
		if err := save(); err != nil {
			return err
		}
		return s.rewriteAll(ctx, note)
	})
	return again, err
}

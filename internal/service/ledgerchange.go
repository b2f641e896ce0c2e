package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
)

// A Choice picks some of a transfer's files, in exactly one of three ways. A window narrows any of them.
type Choice struct {
	Files          []string `json:"files,omitempty" doc:"each a file's URL, or its path below the datastore"`
	Globs          []string `json:"globs,omitempty" doc:"globs below the datastore's URL"`
	All            bool     `json:"all,omitempty" doc:"every file that the transfer selects"`
	Table          string   `json:"table,omitempty" doc:"only in this table"`
	ModifiedAfter  string   `json:"modifiedAfter,omitempty" doc:"only files from this time on"`
	ModifiedBefore string   `json:"modifiedBefore,omitempty" doc:"only files from before this time"`
}

// Forget makes files due again, and counts them. The next run that lists them
// delivers them in place of their earlier copies or rows.
func (s *Service) Forget(ctx context.Context, transferID string, choice Choice) (int64, error) {
	changed, err := s.changeLedger(ctx, transferID, choice, false, (*engine.History).Forget)
	if changed > 0 {
		err = errors.Join(err, s.runner.SweepNext(ctx, transferID))
	}
	return changed, err
}

// Skip sets failed files aside until they change, and counts them.
func (s *Service) Skip(ctx context.Context, transferID string, choice Choice) (int64, error) {
	return s.changeLedger(ctx, transferID, choice, false, (*engine.History).Skip)
}

// An Unloading picks the files whose rows are to leave their tables.
type Unloading struct {
	Choice
	DryRun bool `json:"dryRun,omitempty" doc:"count the files, and change nothing"`
}

// Unload moves the rows of files to TABLE_superseded, keeps those versions from
// loading again, and counts the files.
func (s *Service) Unload(ctx context.Context, transferID string, files Unloading) (int64, error) {
	return s.changeLedger(ctx, transferID, files.Choice, files.DryRun, (*engine.History).Unload)
}

type ledgerChange func(*engine.History, context.Context, engine.Filter, func(engine.Record)) (int64, error)

func (s *Service) changeLedger(ctx context.Context, transferID string, choice Choice, dryRun bool, change ledgerChange) (changed int64, err error) {
	ways := []bool{len(choice.Files) > 0, len(choice.Globs) > 0, choice.All}
	if len(slices.DeleteFunc(ways, func(used bool) bool { return !used })) != 1 {
		return 0, invalid.Fieldf("files", "give exactly one of files, globs and \"all\": true")
	}
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return 0, err
	}
	tables, err := s.tablesOf(ctx, t, choice.Table)
	if err != nil {
		return 0, err
	}
	filter := engine.Filter{
		Source: t.Datastore, SourceMayBeAway: choice.mayDoWithoutSource(t.Datastore), Members: choice.Files, Selection: engine.Selection{Globs: choice.Globs},
	}
	for _, e := range t.TransferEntity {
		own := slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !e.MayFill(table) })
		if len(own) == 0 {
			continue
		}
		if filter.Within = []engine.Selection{e.Selection}; choice.All {
			filter.Selection = e.Selection
		}
		if choice.ModifiedAfter+choice.ModifiedBefore != "" {
			filter.Selection.ModifiedAfter, filter.Selection.ModifiedBefore = choice.ModifiedAfter, choice.ModifiedBefore
		}
		history, err := engine.OpenHistory(ctx, t.Destination, own, s.engineOptions(dryRun))
		if err != nil {
			return changed, unreachable(err)
		}
		n, err := change(history, ctx, filter, nil)
		changed += n
		if err = errors.Join(err, history.Close()); err != nil {
			return changed, unreachable(err)
		}
	}
	return changed, nil
}

// mayDoWithoutSource reports whether the chosen files can be told from another source's by their URLs.
// Only a file server knows its own home folder and links, so its files must be named in full. A bucket opens without a request.
func (c Choice) mayDoWithoutSource(d engine.Datastore) bool {
	address, err := connect.Parse(d.URL)
	isPath := func(name string) bool { return !strings.Contains(name, "://") }
	return err == nil && (address.Scheme == "" || len(c.Files) > 0 && !slices.ContainsFunc(c.Files, isPath))
}

package service

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/wait"
)

// A LedgerQuery narrows a ledger. Its zero value picks every record.
type LedgerQuery struct {
	Contains string       `query:"contains" doc:"text that the file's URL holds"`
	State    ledger.State `query:"state" enum:"delivered,marked,duplicate,superseded,archived,skipped,unloaded,failed,forgotten"`
	Table    string       `query:"table"`
}

// Ledger lists what a transfer's destination knows of the files that it selects in any
// window, by table and then by URL. It does not need the source.
func (s *Service) Ledger(ctx context.Context, transferID string, query LedgerQuery, paging catalog.Paging) (_ catalog.Page[engine.Record], err error) {
	ctx, stop := briefly(ctx)
	defer func() { err = orObstacle(ctx, err); stop(nil) }()
	page := catalog.Page[engine.Record]{Items: []engine.Record{}}
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return page, err
	}
	cursor, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil {
		return page, catalog.ErrBadCursor
	}
	lastTable, lastID, _ := strings.Cut(string(cursor), "\x00")
	tables, err := s.tablesOf(ctx, t, query.Table)
	for _, table := range tables {
		filter := engine.Filter{Source: t.Datastore, SourceMayBeAway: true, Within: selectionsFor(t, table), State: query.State, Contains: query.Contains}
		if table == lastTable {
			filter.After = lastID
		}
		if table >= lastTable && len(page.Items) <= paging.Size() {
			records, err := s.records(ctx, t, table, filter, paging.Size()+1-len(page.Items))
			if err != nil {
				return page, err
			}
			page.Items = append(page.Items, records...)
		}
	}
	if size := paging.Size(); len(page.Items) > size {
		last := page.Items[size-1]
		page.Items, page.Next = page.Items[:size], base64.RawURLEncoding.EncodeToString([]byte(last.Table+"\x00"+last.ID))
	}
	return page, err
}

// selectionsFor returns those of a transfer's entries that may fill a table.
func selectionsFor(t engine.Transfer, table string) (selections []engine.Selection) {
	for _, e := range t.TransferEntity {
		if e.MayFill(table) {
			selections = append(selections, e.Selection)
		}
	}
	return selections
}

// records returns the first few records that a filter picks from one table.
func (s *Service) records(ctx context.Context, t engine.Transfer, table string, filter engine.Filter, limit int) (records []engine.Record, err error) {
	history, err := engine.OpenHistory(ctx, t.Destination, []string{table}, s.engineOptions(true))
	if err != nil {
		return nil, unreachable(err)
	}
	defer history.Close()
	for record, err := range history.Records(ctx, filter) {
		if err != nil {
			return nil, unreachable(err)
		}
		if records = append(records, record); len(records) == limit {
			break
		}
	}
	return records, nil
}

// tablesOf returns a transfer's tables in order, or just the one that is named.
// A folder counts as the table "".
func (s *Service) tablesOf(ctx context.Context, t engine.Transfer, only string) ([]string, error) {
	if only == "" {
		tables, err := t.Tables(ctx, s.engineOptions(true))
		return tables, unreachable(err)
	}
	if !slices.ContainsFunc(t.TransferEntity, func(e engine.Entity) bool { return e.MayFill(only) }) {
		return nil, invalid.Fieldf("table", "the transfer loads no table named %q", only)
	}
	return []string{only}, nil
}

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
// Only a file server knows its own home folder and links, so its files must be named in full.
func (c Choice) mayDoWithoutSource(d engine.Datastore) bool {
	address, err := connect.Parse(d.URL)
	isPath := func(name string) bool { return !strings.Contains(name, "://") }
	return err == nil && (!address.OnServer() || len(c.Files) > 0 && !slices.ContainsFunc(c.Files, isPath))
}

// briefly returns a context that ends once a lock or a server has held it up for longer than a
// person should wait. Its cause says what did.
func briefly(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	return wait.WithListener(ctx, func(o wait.Obstacle) {
		if time.Since(o.Since) > ledgerPatience {
			stop(Conflict("sluice is waiting for " + o.What + "; try again after that"))
		}
	}), stop
}

// orObstacle returns what ended a context from [briefly], in place of the error that came of it.
func orObstacle(ctx context.Context, err error) error {
	if obstacle, ok := errors.AsType[Conflict](context.Cause(ctx)); ok && err != nil {
		return obstacle
	}
	return err
}

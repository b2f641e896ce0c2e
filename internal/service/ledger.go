package service

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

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

package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A table implements [load.Table].
type table struct {
	*journal.Journal
	config Config
	// overtaken has the changes that this writer was making when another took it for dead.
	overtaken []pending
}

func openTable(ctx context.Context, config Config) (_ *table, err error) {
	folder := *config.Place
	folder.Path += config.Table + "/"
	t := &table{config: config}
	t.Journal, err = journal.Open(ctx, journal.Config{
		Place: &folder, State: config.State, LedgerDB: config.LedgerDB, ReadOnly: config.ReadOnly,
		Waiting:    sync.OnceFunc(func() { t.notef("waiting for another run that is writing to %s", folder.Store.URL(folder.Path)) }),
		HasOutputs: hasOutputs, Adopt: t.adopt,
	})
	if err != nil {
		return nil, err
	}
	s, err := t.state(ctx)
	if err == nil {
		_, err = s.partitioned(config.Options)
	}
	// What a killed run left is finished now, in case nothing is pending.
	if err == nil && !config.ReadOnly && (s.unfinished() || t.Disk != nil && t.staging().Exists()) {
		err = t.Update(ctx, func(load.Tx) error { return nil })
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *table) notef(format string, args ...any) {
	if t.config.Note != nil {
		t.config.Note(t.config.Table + ": " + fmt.Sprintf(format, args...))
	}
}

func (t *table) state(ctx context.Context) (state, error) {
	head, err := t.Head(ctx)
	if err != nil {
		return state{}, err
	}
	return decodeState(head.State)
}

func (t *table) Traits() load.Traits {
	return load.Traits{Name: t.config.Table, NoHashes: true, FinalTypesOnly: true}
}

func (t *table) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	return t.Ledger.Lookup(ctx, ids)
}

func (t *table) Read(ctx context.Context, work func(load.Reader) error) error {
	return work(reader{t, ctx})
}

func (t *table) Update(ctx context.Context, work func(load.Tx) error) error {
	for {
		w, err := t.Lock(ctx)
		if err != nil {
			return err
		}
		if err = t.recover(ctx, w); err == nil {
			err = t.commit(ctx, w, work)
		}
		if err = cmp.Or(err, w.Unlock()); !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
}

// A reader implements [load.Reader] outside a transaction.
type reader struct {
	*table
	ctx context.Context
}

func (r reader) Snapshot() (load.Snapshot, error) {
	s, err := r.state(r.ctx)
	return s.snapshot(), err
}

func (r reader) Get(ids []string) (map[string]ledger.Entry, error) { return r.Ledger.Get(r.ctx, ids) }

func (r reader) Page(q ledger.Query, size int) ([]ledger.Entry, error) {
	return r.Ledger.Page(r.ctx, q, size)
}

func (reader) WithHash([]string, bool) ([]ledger.Entry, error) { return nil, nil }

// Census goes by the ledger and whether each output is there, and reads them only
// to count all. One that a consumer has taken counts for nothing.
func (r reader) Census(ids []string) (counts []load.Count, err error) {
	if ids == nil {
		err = describeOutputs(r.ctx, r.Folder, nil, func(outputs []description) error {
			for _, o := range outputs {
				counts = append(counts, o.Count)
			}
			return nil
		})
		return counts, err
	}
	entries, err := r.Get(ids)
	if err != nil {
		return nil, err
	}
	counts = make([]load.Count, len(ids))
	return counts, eachAtOnce(len(ids), func(i int) error {
		e := entries[ids[i]]
		if e.Copy == "" {
			return nil
		}
		_, err := r.Store.Stat(r.ctx, r.Prefix+e.Copy)
		if err == nil {
			counts[i] = load.Count{ID: e.ID, LoadedAt: e.LoadedAt, Rows: e.Rows}
		}
		return unlessTaken(err)
	})
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// A History is the open ledgers of one destination.
type History struct {
	targets []*target
	opts    Options
}

// A Record is a ledger's entry, with its table if it has one.
type Record struct {
	Table string `json:"table,omitempty"`
	ledger.Entry
}

// OpenHistory opens a destination's ledgers: those of the given tables or, with
// none, all that it has. With opts.DryRun it only reads.
func OpenHistory(ctx context.Context, d Destination, tables []string, opts Options) (*History, error) {
	if err := invalid.Under("destination", d.Validate()); err != nil {
		return nil, err
	}
	var err error
	switch {
	case !d.TakesRows():
		if slices.ContainsFunc(tables, func(name string) bool { return name != "" }) {
			return nil, invalid.Fieldf("table", "applies only to databases, and this destination is a folder")
		}
		tables = []string{""}
	case len(tables) == 0:
		if tables, err = d.tables(ctx, opts); err != nil {
			return nil, err
		}
	}
	opts.reopener = &reopener{permit: opts.Permit}
	h := &History{opts: opts}
	for _, name := range tables {
		t, err := openTarget(ctx, d, Entity{Table: name}, name, opts)
		if err != nil {
			return nil, errors.Join(err, h.Close())
		}
		h.targets = append(h.targets, t)
	}
	return h, nil
}

// Close releases the ledgers.
func (h *History) Close() error {
	var errs []error
	for _, t := range h.targets {
		errs = append(errs, t.Close())
	}
	h.opts.reopener.close()
	return errors.Join(errs...)
}

// Records yields the records that a filter picks, by table and then by ID.
func (h *History) Records(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for record, err := range h.stored(ctx, f) {
			if !yield(h.opts.record(record.Table, record.Entry), err) {
				return
			}
		}
	}
}

// record returns an entry with its error in the interface's words.
func (o Options) record(table string, entry ledger.Entry) Record {
	entry.Error = o.spell(remedy.Message{Text: entry.Error, Remedies: entry.Remedies})
	return Record{table, entry}
}

// stored is Records, with each entry exactly as its ledger has it.
func (h *History) stored(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		query, picks, err := f.compile(ctx)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for _, t := range h.targets {
			for entry, err := range t.Entries(ctx, query) {
				if (err != nil || picks(entry)) && !yield(Record{t.table, entry}, err) || err != nil {
					return
				}
			}
		}
	}
}

// Forget makes the picked files due again, and counts them. It leaves archived
// files alone: they are gone, and a later file must not take their rows' place.
func (h *History) Forget(ctx context.Context, f Filter, each func(Record)) (int64, error) {
	return h.change(ctx, f, ledger.Forgotten, each, func(from ledger.State) bool {
		return from != ledger.Archived && from != ledger.Forgotten
	})
}

// Skip sets aside the picked files that are waiting for another try, and counts
// them. A later version of such a file is due as usual.
func (h *History) Skip(ctx context.Context, f Filter, each func(Record)) (int64, error) {
	return h.change(ctx, f, ledger.Skipped, each, func(from ledger.State) bool {
		return from == ledger.Failed || from == ledger.Forgotten
	})
}

func (h *History) change(ctx context.Context, f Filter, to ledger.State, each func(Record), applies func(ledger.State) bool) (int64, error) {
	var changed int64
	var pending []ledger.Entry
	var tableName string
	flush := func() error {
		if len(pending) > 0 && !h.opts.DryRun {
			t := h.targets[slices.IndexFunc(h.targets, func(t *target) bool { return t.table == tableName })]
			if err := t.Record(ctx, pending); err != nil {
				return fmt.Errorf("write the ledger: %w", err)
			}
		}
		for _, entry := range pending {
			if changed++; each != nil {
				each(h.opts.record(tableName, entry))
			}
		}
		pending = pending[:0]
		return nil
	}
	for record, err := range h.stored(ctx, f) {
		if err == nil && (record.Table != tableName || len(pending) == recordsAtOnce) {
			err = flush()
		}
		if err != nil {
			return changed, err
		}
		if tableName = record.Table; applies(record.State) {
			record.State, record.At = to, time.Now()
			if to == ledger.Forgotten {
				record.Error, record.Remedies = "", nil
			}
			pending = append(pending, record.Entry)
		}
	}
	err := flush()
	return changed, err
}

package engine

import (
	"context"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
)

// An unloader is a table that can give up a file's rows.
type unloader interface {
	Unload(ctx context.Context, ids []string) ([]ledger.Entry, error)
}

// Unload takes the rows of the picked files out of their tables, and keeps those versions
// from loading again. It counts the files. Each table changes whole or not at all.
// The filter's Source also has the secrets for files that must be read again.
func (h *History) Unload(ctx context.Context, f Filter, each func(Record)) (files int64, err error) {
	for _, t := range h.targets {
		if _, ok := t.Sink.(unloader); !ok {
			return 0, invalid.Fieldf("destination.url", "this destination keeps no rows aside, so it cannot unload files; delete what they brought yourself")
		}
	}
	h.opts.reopener.known = f.Source
	ids := map[string][]string{}
	for record, err := range h.stored(ctx, f) {
		if err != nil {
			return 0, err
		}
		ids[record.Table] = append(ids[record.Table], record.ID)
	}
	for _, t := range h.targets {
		if len(ids[t.table]) == 0 {
			continue
		}
		unloaded, err := t.Sink.(unloader).Unload(ctx, ids[t.table])
		if err != nil {
			return files, err
		}
		for _, entry := range unloaded {
			if files++; each != nil {
				entry.State = ledger.Unloaded
				each(h.opts.record(t.table, entry))
			}
		}
	}
	return files, nil
}

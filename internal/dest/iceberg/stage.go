package iceberg

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/load"
)

// A stage's rows are parked in the table's folder, in files that no snapshot has.
// A swap rewrites them, since by then the table's columns have other IDs.

func (tx) StageName(runID string) string { return fmt.Sprintf("%016x", xxh3.HashString(runID)) }

func (t tx) Stage(name string) load.Tx {
	t.stage = name
	return t
}

func (t tx) Swap(swap load.Swap) (deleted int64, err error) {
	t.stage = swap.Stage
	staged, stagedEntries := t.rows(true), t.entries(true)
	if err := staged.storeRowsOf(t.ctx, nil); err != nil {
		return 0, err
	}
	if err := t.live.storeRowsOf(t.ctx, nil); err != nil {
		return 0, err
	}
	if swap.Carries {
		deleted, err = t.removeUncarried(stagedEntries, swap.Base)
	} else {
		deleted, err = t.empty()
	}
	if err != nil {
		return 0, err
	}
	t.live.take(staged)
	set(&t.workspace, &t.head.Entries, stagedEntries.space)
	set(&t.workspace, &t.book(true).Entries, t.newSpace())
	set(&t.workspace, &t.urgent, true)
	return deleted, nil
}

func (t tx) removeUncarried(staged entries, base int64) (deleted int64, err error) {
	var last string
	var carried bool
	err = t.live.search(t.ctx, t.live.byStamps(nil, func(id string, _, rows int64) (bool, error) {
		if id != last {
			found, err := staged.get([]string{id})
			if err != nil {
				return false, err
			}
			e, exists := found[id]
			last, carried = id, exists && e.Revision <= base
		}
		if !carried {
			deleted += rows
		}
		return !carried, nil
	}), t.live.remove)
	return deleted, err
}

// empty takes all the table's files out, without reading them.
func (t tx) empty() (deleted int64, err error) {
	d := t.live
	if len(d.loose) > 0 { // what this batch has added must still be deleted, so it is searched like a carried table
		return t.removeUncarried(entries{t.ctx, t.records, 0}, 0)
	}
	err = d.files(t.ctx, func(f *dataFile) error {
		gone, err := d.deletes.of(t.ctx, d.table, f)
		if deleted += f.described.Count() - f.dead.with(gone).count(); isRefusal(err) {
			return nil // only the count is the worse for it
		}
		return err
	})
	set(&t.workspace, &d.emptied, true)
	return deleted, err
}

func (t tx) DropStage(name string) error {
	if t.stage = name; t.head.Stages[name] == nil {
		return nil
	}
	// Its files may yet be read for a swap, and are deleted after the commit.
	set(&t.workspace, &t.dropped, append(slices.Clip(t.dropped), t.rows(true)))
	set(&t.workspace, &t.stages, withEntry(t.stages, name, nil))
	set(&t.workspace, &t.head.Stages, withEntry(t.head.Stages, name, nil))
	return nil
}

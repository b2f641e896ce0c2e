package engine

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// wouldKeep notes, in a dry run of mode replace, that a file is to be in the table.
func (r *Run) wouldKeep(t *target, o store.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.kept == nil {
		t.kept = map[uint64]bool{}
	}
	t.kept[xxh3.HashString(r.source.Store.ID(o.Key))] = true
}

// foretellReplace says what the end of a run of mode replace would do to a table.
func (r *Run) foretellReplace(ctx context.Context, t *target, ended dest.Run, due int64) error {
	switch {
	case !ended.Complete:
		r.note(t.table + ": the table would be left as it is, because not every file can be loaded")
		return nil
	case ended.Selected == 0:
		r.note(t.table + ": the table would be left as it is, because no file is selected")
		return nil
	}
	var files, rows int64
	var example string
	for entry, err := range t.Entries(ctx, ledger.Query{}) {
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		if entry.Rows > 0 && !t.kept[xxh3.HashString(entry.ID)] {
			files, rows, example = files+1, rows+entry.Rows, entry.ID
		}
	}
	switch {
	case files > 0:
		r.note(fmt.Sprintf("%s: would remove %s of %s no longer selected, such as %q",
			t.table, Count(rows, "row"), Count(files, "file"), r.source.display(example)))
	case due > 0: // the ledger does not know of rows that others wrote
		r.note(fmt.Sprintf("%s: would remove any row that is not from the %s now selected", t.table, Count(ended.Selected, "file")))
	}
	return nil
}

package engine

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// wouldKeep notes, in a dry run of mode replace, that a file is to be in the table,
// and whether the rows that it has there would stay.
func (r *Run) wouldKeep(t *target, o store.Object, carried bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.kept == nil {
		t.kept = map[uint64]bool{}
	}
	t.kept[xxh3.HashString(r.idsIn(t, []store.Object{o})[0])] = carried
}

type rowCounter interface {
	Census(context.Context) ([]load.Count, error)
}

// previewReplace says what the end of a run of mode replace would do to a table.
func (r *Run) previewReplace(ctx context.Context, t *target, ended dest.Run, due int64) error {
	switch {
	case !ended.Complete:
		r.note(remedy.Sprintf("%s: the table would be left as it is, because not every file can be loaded", t.table))
		return nil
	case ended.Selected == 0:
		r.note(remedy.Sprintf("%s: the table would be left as it is, because no file is selected", t.table))
		return nil
	}
	var files, rows int64
	var example string
	for entry, err := range t.entries(ctx, ledger.Query{}) {
		if err != nil {
			return err
		}
		if _, selected := t.kept[xxh3.HashString(entry.ID)]; entry.Rows > 0 && !selected {
			files, rows, example = files+1, rows+entry.Rows, entry.ID
		}
	}
	if files > 0 {
		r.note(remedy.Sprintf("%s: would remove %s of %s no longer selected, such as %q",
			t.table, Count(rows, "row"), Count(files, "file"), r.source.display(example)))
	}
	table, ok := t.Sink.(rowCounter)
	if !ok || due == 0 && files == 0 {
		return nil
	}
	// The table is asked, since the ledger does not know of rows that others wrote.
	counts, err := table.Census(ctx)
	if err != nil {
		return fmt.Errorf("count the rows of %s: %w", t.table, err)
	}
	for _, c := range counts {
		if !t.kept[xxh3.HashString(c.ID)] {
			r.count(t, Tally{Removed: c.Rows})
		}
	}
	return nil
}

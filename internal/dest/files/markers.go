package files

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// heldQueue has the IDs of source markers that wait for the rest of their folders.
const heldQueue = "held markers"

// doneQueue has the folders that have had a copy since their last marker of this name.
func doneQueue(marker string) string { return "done marker " + marker }

// HoldMarkers notes that these source files are due, but must arrive last.
func (s *Sink) HoldMarkers(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	items := make([]ledger.Item, len(ids))
	for i, id := range ids {
		items[i] = ledger.Item{Queue: heldQueue, Name: id}
	}
	return s.update(ctx, func(tx *ledger.Tx) error { return tx.Enqueue(items) })
}

// HeldMarkers returns the IDs that have been held and not released, in order.
func (s *Sink) HeldMarkers(ctx context.Context) ([]string, error) { return s.queued(ctx, heldQueue) }

// ReleaseMarkers undoes [Sink.HoldMarkers].
func (s *Sink) ReleaseMarkers(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.update(ctx, func(tx *ledger.Tx) error { return tx.Dequeue(heldQueue, ids) })
}

// UnmarkedFolders returns those that have had a copy since their last done marker
// of this name. Each is empty or ends in a slash.
func (s *Sink) UnmarkedFolders(ctx context.Context, marker string) ([]string, error) {
	return s.queued(ctx, doneQueue(marker))
}

func (s *Sink) queued(ctx context.Context, queue string) (names []string, err error) {
	err = s.Ledger.Items(ctx, queue, "", func(item ledger.Item) { names = append(names, item.Name) })
	return names, err
}

// MarkDone puts an empty file of this name in each folder, the deepest first. It
// leaves alone a copy that has the name.
func (s *Sink) MarkDone(ctx context.Context, marker string, folders []string) error {
	if len(folders) == 0 {
		return nil
	}
	return s.locked(ctx, s.config.Note, func(held *session) error {
		for _, level := range DeepestFirst(folders, func(folder string) string { return folder }) {
			if err := s.markLevel(ctx, held, marker, level); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Sink) markLevel(ctx context.Context, held *session, marker string, folders []string) error {
	slots, copied := make([]string, len(folders)), map[string]bool{}
	for i, folder := range folders {
		slots[i] = ledger.Slot(folder + marker)
	}
	err := held.Update(ctx, func(tx *ledger.Tx) error {
		occupants, err := tx.Occupants(slots)
		for _, e := range occupants {
			copied[e.Copy] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	errs := make([]error, len(folders))
	s.InParallel(len(folders), func(i int) {
		if path := folders[i] + marker; !copied[path] {
			s.DiscardPartial(ctx, path)
			errs[i] = s.Store.Put(ctx, s.Prefix+path, strings.NewReader(""), store.PutOptions{})
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return held.Update(ctx, func(tx *ledger.Tx) error { return tx.Dequeue(doneQueue(marker), folders) })
}

// DeepestFirst groups things by how many slashes their paths have, from the most to the fewest.
func DeepestFirst[T any](things []T, path func(T) string) (levels [][]T) {
	for _, thing := range things {
		depth := strings.Count(path(thing), "/")
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], thing)
	}
	slices.Reverse(levels)
	return slices.DeleteFunc(levels, func(level []T) bool { return len(level) == 0 })
}

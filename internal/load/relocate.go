package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
)

// Apply returns an ID after the move, and whether that is another.
func (m Move) Apply(id string) (string, bool) {
	rest, ok := strings.CutPrefix(id, m.From)
	if !ok || strings.HasPrefix(m.To, m.From) && strings.HasPrefix(id, m.To) {
		return id, false
	}
	return m.To + rest, true
}

// Relocate gives the files whose IDs begin with from another beginning, in the
// ledger and in _file, all or none. It counts them, and that is all that a
// read-only Loader does.
func (l *Loader) Relocate(ctx context.Context, from, to string) (moved int64, err error) {
	move := Move{from, to}
	if l.ReadOnly {
		err = l.table.Read(ctx, func(r Reader) (err error) {
			moved, err = move.check(r)
			return err
		})
		return moved, err
	}
	err = l.write(ctx, func(t *txn) (err error) {
		if moved, err = move.check(t.live.tx); err != nil || moved == 0 {
			return err
		}
		return t.relocate(move)
	})
	return moved, err
}

// check counts the files that would move, and fails if one would meet another.
func (m Move) check(r Reader) (moved int64, err error) {
	for page, err := range pages(r.Page, ledger.Query{Prefix: m.From}) {
		var ids []string
		for _, e := range page {
			if id, moves := m.Apply(e.ID); moves {
				ids = append(ids, id)
			}
		}
		var taken map[string]ledger.Entry
		if err == nil {
			taken, err = get(r, ids)
		}
		if err != nil {
			return 0, err
		}
		for _, e := range inOrder(taken) {
			if _, moves := m.Apply(e.ID); e.Holds() || moves {
				return 0, fmt.Errorf("%q has been loaded under both its old name and its new one, so nothing was changed; unload one of them first", e.ID)
			}
		}
		moved += int64(len(ids))
	}
	return moved, nil
}

func (t *txn) relocate(m Move) error {
	live := t.live
	live.Revision++
	if err := t.mark(live); err != nil {
		return err
	}
	if err := live.tx.Relocate(m); err != nil {
		return err
	}
	arrived := map[string]bool{} // those that would seem to have to move again
	for page, err := range pages(live.tx.Page, ledger.Query{Prefix: m.From}) {
		page = slices.DeleteFunc(page, func(e ledger.Entry) bool {
			_, moves := m.Apply(e.ID)
			return !moves || arrived[e.ID]
		})
		if err == nil && len(page) > 0 {
			err = live.tx.Delete(idsOf(page))
		}
		for i := range page {
			page[i].ID, _ = m.Apply(page[i].ID)
			if _, again := m.Apply(page[i].ID); again {
				arrived[page[i].ID] = true
			}
		}
		if err == nil {
			err = put(live.tx, page)
		}
		if err != nil {
			return err
		}
	}
	err := revise(live.tx, ledger.Query{Prefix: ownEntries}, func(e *ledger.Entry) bool {
		before := e.Path
		if members := membersOf(*e); len(members) > 0 {
			for i := range members {
				members[i], _ = m.Apply(members[i])
			}
			e.Path = groupEntry(e.ID, members).Path
		} else {
			e.Path, _ = m.Apply(e.Path)
		}
		return e.Path != before
	})
	if err != nil {
		return err
	}
	return fault.At("load.relocated")
}

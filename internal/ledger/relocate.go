package ledger

import (
	"fmt"
	"slices"
	"strings"
)

// relocating begins no ID. Entries wait below it while others may have their new IDs.
const relocating = "\x00"

// Relocate gives the entries whose IDs begin with from the prefix to in its
// place, and counts them. Where to begins with from, those that have it already
// stay. It fails if the destination holds a file by both IDs.
func (tx *Tx) Relocate(from, to string) (int64, error) {
	if strings.HasPrefix(from, to) {
		if _, err := tx.move(from, relocating+from); err != nil {
			return 0, err
		}
		from = relocating + from
	}
	return tx.move(from, to)
}

func (tx *Tx) move(from, to string) (moved int64, err error) {
	for rest := (Query{Prefix: from}); ; {
		page, err := tx.Page(rest, pageSize)
		if err != nil || len(page) == 0 {
			return moved, err
		}
		rest.After = page[len(page)-1].ID
		page = slices.DeleteFunc(page, func(e Entry) bool { return strings.HasPrefix(e.ID, to) })
		oldIDs, newIDs := make([]string, len(page)), make([]string, len(page))
		for i, e := range page {
			oldIDs[i], newIDs[i] = e.ID, to+e.ID[len(from):]
		}
		present, err := tx.Get(newIDs)
		if err != nil {
			return moved, err
		}
		for i, e := range page {
			other := present[newIDs[i]]
			switch {
			case !other.Holds() && other.Copy == "":
				page[i].ID = newIDs[i]
			case !e.Holds() && e.Copy == "":
				page[i] = other
			default:
				return moved, fmt.Errorf("both %s and %s have been delivered, so one cannot become the other; nothing was changed",
					strings.TrimPrefix(e.ID, relocating), other.ID)
			}
		}
		if err := tx.Delete(oldIDs); err != nil {
			return moved, err
		}
		if err := tx.Put(page); err != nil {
			return moved, err
		}
		moved += int64(len(page))
	}
}

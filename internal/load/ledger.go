package load

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/ledger"
)

// ownEntries begins the IDs of the entries that stand for no file.
const ownEntries = "_sluice/"

func isOwn(e ledger.Entry) bool { return strings.HasPrefix(e.ID, ownEntries) }

// Lookup implements [ledger.Ledger].
func (l *Loader) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	if l.unwritten.dropped {
		return make([]ledger.Status, len(ids)), nil
	}
	statuses, err := l.table.Lookup(ctx, ids)
	for i := 0; i < len(ids) && err == nil && len(l.unwritten.entries) > 0; i++ {
		if e, ok := l.unwritten.entries[ids[i]]; ok {
			statuses[i] = e.Status
		}
	}
	return statuses, err
}

// Get returns the entries that exist among these IDs.
func (l *Loader) Get(ctx context.Context, ids []string) (entries map[string]ledger.Entry, err error) {
	if l.unwritten.dropped {
		return nil, nil
	}
	err = l.table.Read(ctx, func(r Reader) (err error) {
		entries, err = get(r, ids)
		return err
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		if e, ok := l.unwritten.entries[ids[i]]; ok {
			entries[e.ID] = e
		}
	}
	return entries, err
}

// get is [Reader.Get], with a map that can be added to.
func get(r Reader, ids []string) (entries map[string]ledger.Entry, err error) {
	if len(ids) > 0 {
		entries, err = r.Get(ids)
	}
	if entries == nil {
		entries = map[string]ledger.Entry{}
	}
	return entries, err
}

// pager reads pages of the ledger, each at a time of its own.
func (l *Loader) pager(ctx context.Context) func(ledger.Query, int) ([]ledger.Entry, error) {
	return func(q ledger.Query, size int) (page []ledger.Entry, err error) {
		if l.unwritten.dropped {
			return nil, nil
		}
		err = l.table.Read(ctx, func(r Reader) (err error) {
			page, err = r.Page(q, size)
			return err
		})
		return page, err
	}
}

// Entries implements [ledger.Ledger].
func (l *Loader) Entries(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Entry, error] {
	return func(yield func(ledger.Entry, error) bool) {
		for e, err := range entries(l.pager(ctx), q) {
			if repaired, ok := l.unwritten.entries[e.ID]; ok && q.State == "" {
				e = repaired
			}
			if !isOwn(e) && !yield(e, err) {
				return
			}
		}
	}
}

// entries yields what q picks, a page at a time. The caller may write meanwhile.
func entries(read func(ledger.Query, int) ([]ledger.Entry, error), q ledger.Query) iter.Seq2[ledger.Entry, error] {
	return func(yield func(ledger.Entry, error) bool) {
		for page, err := range pages(read, q) {
			if err != nil {
				yield(ledger.Entry{}, err)
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

func pages(read func(ledger.Query, int) ([]ledger.Entry, error), q ledger.Query) iter.Seq2[[]ledger.Entry, error] {
	// Pages grow, since a screen wants few entries and each page may cost a scan.
	const firstPage, largestPage = 256, 32 << 10
	return func(yield func([]ledger.Entry, error) bool) {
		for size, rest := firstPage, q; ; size = min(4*size, largestPage) {
			page, err := read(rest, size)
			more := err == nil && len(page) >= size
			if more {
				rest.After = page[len(page)-1].ID
			}
			page = slices.DeleteFunc(page, func(e ledger.Entry) bool {
				return !strings.HasPrefix(e.ID, q.Prefix) || !strings.Contains(e.ID, q.Contains) || q.State != "" && e.State != q.State
			})
			if !yield(page, err) || !more {
				return
			}
		}
	}
}

// revise stores the entries that q picks and that change changes.
func revise(tx Tx, q ledger.Query, change func(*ledger.Entry) bool) error {
	for page, err := range pages(tx.Page, q) {
		var changed []ledger.Entry
		for _, e := range page {
			if change(&e) {
				changed = append(changed, e)
			}
		}
		if err == nil {
			err = put(tx, changed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func put(tx Tx, entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return tx.Put(entries)
}

func inOrder(entries map[string]ledger.Entry) []ledger.Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b ledger.Entry) int { return strings.Compare(a.ID, b.ID) })
}

func idsOf(entries []ledger.Entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// Record implements [ledger.Ledger].
func (l *Loader) Record(ctx context.Context, entries []ledger.Entry) error {
	for _, e := range entries {
		if err := l.checkID(e.ID); err != nil {
			return err
		}
	}
	return l.records.Record(ctx, entries, func(all []ledger.Entry) error {
		return l.write(ctx, func(t *txn) error {
			if err := t.identify(t.live); err != nil {
				return err
			}
			return t.record(all)
		})
	})
}

// record notes versions of files in the ledger of the table itself.
func (t *txn) record(seen []ledger.Entry) error {
	latest, err := get(t.live.tx, idsOf(seen))
	if err != nil {
		return err
	}
	var changed []ledger.Entry
	for _, e := range seen {
		if e.At.IsZero() {
			e.At = time.Now()
		}
		earlier := latest[e.ID]
		if e = e.After(earlier); e.State == ledger.Marked && e.LoadedAt == 0 {
			e.LoadedAt = e.At.UnixMicro() // someone else may have loaded its rows
		}
		if earlier.Original && !e.Original {
			changed = append(changed, keptHash(earlier))
		}
		latest[e.ID] = e
	}
	return put(t.live.tx, append(changed, inOrder(latest)...))
}

func (l *Loader) checkID(id string) error {
	if limit := l.traits.MaxID; limit > 0 && len(ledger.Escape(id)) > limit {
		return fmt.Errorf("the URL %.60q… has more than the %d bytes that a ledger holds; shorten the file's path", id, limit)
	}
	return nil
}

package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/scratch"
	"example.com/sluice/store"
)

// CheckpointEvery is the fewest segments between two checkpoints. A large ledger
// has more, so that a segment's share of one is at most [batchSize] entries. Only
// tests change it.
var CheckpointEvery int64 = 100

// prunedAtOnce is how many old segments go when one is added.
const prunedAtOnce = 4

// A Tx makes one segment. Its reads see its own changes.
type Tx struct {
	// Head is the table's, to be changed in place.
	Head
	*ledger.Tx
	draft draft
	// needed has the segment put even if it changes nothing.
	needed bool
}

// Put stores entries as they are. Their IDs must differ.
func (tx *Tx) Put(entries []ledger.Entry) error {
	stamped := make([]ledger.Entry, len(entries))
	for i, e := range entries {
		if e.At.IsZero() {
			e.At = time.Now()
		}
		stamped[i] = e
		tx.draft.add(change{Put: new(e.Stored())})
	}
	return tx.Tx.Put(stamped)
}

// Delete removes entries.
func (tx *Tx) Delete(ids []string) error {
	for _, id := range ids {
		tx.draft.add(change{Delete: new(ledger.Raw(id))})
	}
	return tx.Tx.Delete(ids)
}

// Clear removes all entries.
func (tx *Tx) Clear() error {
	tx.draft.add(change{Clear: true})
	return tx.Tx.Clear()
}

// Append makes all that work does durable, or none of it, or returns [ErrConflict].
// After any other error, only the next [Journal.Lock] can tell which.
func (w *Writer) Append(ctx context.Context, work func(*Tx) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.append(ctx, work); err != nil || w.at.Busy || w.at.Number-w.at.Base < max(CheckpointEvery, w.at.BaseEntries/batchSize) {
		return err
	}
	_ = w.checkpoint(ctx) // the next writer tries again
	return nil
}

// next returns the header of the segment that follows the cache's last.
func (w *Writer) next() header {
	h := w.at.header
	h.Version, h.Number, h.ID, h.At, h.Owner = formatVersion, h.Number+1, rand.Text(), time.Now().UTC(), w.owner
	return h
}

func (w *Writer) append(ctx context.Context, work func(*Tx) error) error {
	tx := &Tx{Head: w.at.Head}
	defer tx.draft.lines.Discard()
	h := w.next()
	if h.Base == 0 {
		h.Base = h.Number
		tx.draft.add(change{Clear: true})
	}
	unchanged := tx.draft.changes
	return w.commit(ctx, &tx.draft, func(cache *ledger.Tx) (*header, error) {
		tx.Tx = cache
		err := work(tx)
		if err != nil || tx.draft.changes == unchanged && !tx.needed && tx.Busy == h.Busy && bytes.Equal(tx.State, h.State) {
			return nil, err
		}
		if h.Head, h.At = tx.Head, time.Now().UTC(); !h.Busy {
			h.Oldest = w.prune(ctx, h)
		}
		return &h, nil
	})
}

// commit puts a segment, unless work returns no header, and makes it the cache's
// last. The journal comes first, so that a cache is never ahead of it. A blind
// writer could not catch up, so there the cache does.
func (w *Writer) commit(ctx context.Context, d *draft, work func(*ledger.Tx) (*header, error)) error {
	var h *header
	err := w.update(ctx, func(tx *ledger.Tx) (err error) {
		if h, err = work(tx); err != nil || h == nil {
			return err
		}
		if !w.blind {
			if err := w.put(ctx, *h, d); err != nil {
				return err
			}
		}
		return position{header: *h, Unsent: w.blind}.save(tx)
	})
	if err != nil || h == nil {
		return err
	}
	w.at = position{header: *h, Unsent: w.blind, exists: true}
	if w.blind {
		return w.confirm(ctx, w.put(ctx, *h, d))
	}
	w.saw(w.at, false)
	return nil
}

// confirm records what came of a blind writer's put.
func (w *Writer) confirm(ctx context.Context, outcome error) error {
	if outcome != nil && !errors.Is(outcome, ErrConflict) {
		return outcome
	}
	w.at.Unsent, w.at.Taken = false, outcome != nil
	if err := w.update(ctx, w.at.save); err != nil || outcome != nil {
		return errors.Join(outcome, err)
	}
	w.saw(w.at, true)
	return nil
}

// put stores a segment under its number, unless another has that.
func (w *Writer) put(ctx context.Context, h header, d *draft) error {
	w.lastID = ""
	var segment scratch.Buffer
	defer segment.Discard()
	if err := errors.Join(d.encode(h, &segment), fault.At("journal.put")); err != nil {
		return err
	}
	key, opts := w.Prefix+segmentPath(h.Number), store.PutOptions{Size: segment.Size(), IfAbsent: true}
	// The first attempt is made alone, since a later one may meet our own segment.
	err := store.Driver(w.Store).Put(ctx, key, segment.Reader(), opts)
	if errors.Is(err, store.ErrExists) {
		return ErrConflict
	}
	if err != nil {
		// A file system without links cannot put if absent, but there the lock serves.
		opts.IfAbsent = w.Disk == nil
		err = w.Store.Put(ctx, key, segment.Reader(), opts)
	}
	if errors.Is(err, store.ErrExists) {
		var there header
		if there, err = w.readHeader(ctx, h.Number); errors.Is(err, store.ErrDenied) {
			err = nil
		} else if err == nil && there.ID != h.ID {
			err = ErrConflict
		}
	}
	if err != nil {
		return err
	}
	return fault.At("journal.appended")
}

// checkpoint adds a segment that holds the whole cache.
func (w *Writer) checkpoint(ctx context.Context) error {
	var d draft
	defer d.lines.Discard()
	if err := w.dump(ctx, &d); err != nil {
		return err
	}
	h := w.next()
	h.Base, h.PriorBase, h.BaseEntries = h.Number, h.Base, d.changes
	return w.commit(ctx, &d, func(*ledger.Tx) (*header, error) { return &h, nil })
}

// resend puts the whole cache in place of a last segment that may be missing.
func (w *Writer) resend(ctx context.Context) error {
	var d draft
	defer d.lines.Discard()
	err := w.dump(ctx, &d)
	if err == nil {
		err = w.put(ctx, w.at.header, &d)
	}
	if errors.Is(err, ErrConflict) {
		err = nil // it had arrived
	}
	return w.confirm(ctx, err)
}

func (w *Writer) dump(ctx context.Context, d *draft) error {
	d.add(change{Clear: true})
	for e, err := range w.Ledger.Entries(ctx, ledger.Query{}) {
		if err != nil {
			return err
		}
		d.add(change{Put: new(e.Stored())})
	}
	return nil
}

// prune removes a few segments from before the last checkpoint but one, and
// returns the oldest that is left. They go in order, so that a cache whose last
// segment is there can trust a gap after it. Where deleting is denied they stay.
func (w *Writer) prune(ctx context.Context, h header) (oldest int64) {
	oldest = max(h.Oldest, 1)
	for end := min(oldest+prunedAtOnce, h.PriorBase); oldest < end && !w.blind; oldest++ {
		key := w.Prefix + segmentPath(oldest)
		if oldest > 1 {
			if w.Store.Delete(ctx, store.Object{Key: key}) != nil {
				break
			}
			continue
		}
		// A writer that cannot read must still find its first number taken.
		var stub scratch.Buffer
		if new(draft).encode(header{Version: formatVersion, Number: 1, Pruned: true}, &stub) != nil ||
			w.Store.Put(ctx, key, stub.Reader(), store.PutOptions{Size: stub.Size()}) != nil {
			break
		}
	}
	return oldest
}

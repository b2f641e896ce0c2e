package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"

	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// Recover resolves the claims of writers that were killed, removes what they
// left, and reports whether there were any.
// Unclaimed paths are those that such a writer may have been putting without a claim.
func (f *Folder) Recover(ctx context.Context, held *ledger.Writer, unclaimed ...string) (killed bool, err error) {
	err = held.Recover(ctx, func(dead ledger.WriterID) error {
		killed = true
		for _, path := range unclaimed {
			f.DiscardPartial(ctx, path)
		}
		return f.recoverWriter(ctx, held, dead)
	})
	return killed, err
}

func (f *Folder) recoverWriter(ctx context.Context, held *ledger.Writer, dead ledger.WriterID) error {
	var claims []ledger.Claim
	err := held.Update(ctx, func(tx *ledger.Tx) error {
		all, err := tx.Claims()
		for _, c := range all {
			if c.Writer == dead {
				claims = append(claims, c)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	published, err := f.publishedBy(dead)
	if err != nil {
		return err
	}
	f.InParallel(len(claims), func(i int) { f.DiscardPartial(ctx, claims[i].Path) })
	var delivered []ledger.Entry
	var items []ledger.Item
	var released []string
	var unconfirmed []ledger.Claim
	for _, c := range claims {
		if r, ok := published[c.ID]; ok {
			delivered, items = append(delivered, r.entry), append(items, r.items...)
		} else {
			unconfirmed = append(unconfirmed, c)
		}
		released = append(released, c.ID)
	}
	err = held.Update(ctx, func(tx *ledger.Tx) error {
		return inOrder(
			func() error { return tx.Put(delivered) },
			func() error { return tx.Enqueue(items) },
			func() error { return markMaybeSent(tx, unconfirmed) },
			func() error { return tx.Release(dead, released) })
	})
	if err = cmp.Or(err, fault.At("files.recovered")); err != nil || f.Disk == nil {
		return err
	}
	return f.stagingOf(dead).Remove()
}

// A receipt is what is to be recorded of one copy.
type receipt struct {
	entry ledger.Entry
	items []ledger.Item
}

// encodeReceipts writes the entries, and then their items, which the first format lacked.
func encodeReceipts(jobs []*job) ([]byte, error) {
	entries, items := make([]ledger.Entry, len(jobs)), make([][]ledger.Item, len(jobs))
	for i, j := range jobs {
		entries[i], items[i] = j.entry(), j.items()
	}
	var encoded bytes.Buffer
	encoder := gob.NewEncoder(&encoded)
	err := cmp.Or(encoder.Encode(entries), encoder.Encode(items))
	return encoded.Bytes(), err
}

// publishedBy returns, by ID, the receipts of copies that a dead writer gave their
// names but may not have recorded.
func (f *Folder) publishedBy(dead ledger.WriterID) (map[string]receipt, error) {
	if f.Disk == nil {
		return nil, nil
	}
	receipts := map[string]receipt{}
	err := f.stagingOf(dead).Receipts(func(encoded []byte, published []bool) error {
		var entries []ledger.Entry
		var items [][]ledger.Item
		decoder := gob.NewDecoder(bytes.NewReader(encoded))
		if err := decoder.Decode(&entries); err != nil {
			return err
		}
		if err := decoder.Decode(&items); eof.Reached(err) {
			items = make([][]ledger.Item, len(entries))
		} else if err != nil {
			return err
		}
		for i := range min(len(entries), len(items), len(published)) {
			if e := entries[i]; published[i] {
				e.HeldSize = e.Size // which the first format lacked too
				receipts[e.ID] = receipt{e, items[i]}
			}
		}
		return nil
	})
	return receipts, err
}

// A partialDiscarder is a store in which a killed Put leaves something behind.
type partialDiscarder interface {
	DiscardPartial(ctx context.Context, key string) error
}

// DiscardPartial removes what a killed write of this path has left.
func (f *Folder) DiscardPartial(ctx context.Context, path string) {
	if d, ok := store.Driver(f.Store).(partialDiscarder); ok {
		_ = d.DiscardPartial(ctx, f.Prefix+path) // putting is the only permission that a run needs
	}
}

// markMaybeSent notes that these files' copies may or may not have been written.
func markMaybeSent(tx *ledger.Tx, claims []ledger.Claim) error {
	ids := make([]string, len(claims))
	for i := range claims {
		claims[i].Writer, ids[i] = ledger.Nobody, claims[i].ID
	}
	earlier, err := tx.Get(ids)
	if err != nil {
		return err
	}
	// An earlier copy may have been overwritten, so it no longer counts, even if
	// the source goes back to that version.
	var unsure []ledger.Entry
	for _, e := range earlier {
		if e.State == ledger.Delivered {
			e.State, e.Error = ledger.Failed, "a run was stopped while it was replacing or removing the copy"
			unsure = append(unsure, e)
		}
	}
	if err := tx.Put(unsure); err != nil {
		return err
	}
	return tx.Claim(claims)
}

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

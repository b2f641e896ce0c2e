package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// recover settles the claims of writers that were killed, and removes what they left.
func (s *Sink) recover(ctx context.Context, held *session) error {
	return held.Recover(ctx, func(dead ledger.WriterID) error { return s.tidyAfter(ctx, held, dead) })
}

func (s *Sink) tidyAfter(ctx context.Context, held *session, dead ledger.WriterID) error {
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
	published, err := s.publishedBy(dead)
	if err != nil {
		return err
	}
	s.discardPartial(ctx, claims)
	var delivered []ledger.Entry
	var settled []string
	var doubtful []ledger.Claim
	for _, c := range claims {
		if e, ok := published[c.ID]; ok {
			delivered = append(delivered, e)
		} else {
			doubtful = append(doubtful, c)
		}
		settled = append(settled, c.ID)
	}
	err = held.Update(ctx, func(tx *ledger.Tx) error {
		return inTurn(
			func() error { return tx.Put(delivered) },
			func() error { return leaveInDoubt(tx, doubtful) },
			func() error { return tx.Release(dead, settled) })
	})
	if err = cmp.Or(err, fault.At("files.recovered")); err != nil || s.disk == nil {
		return err
	}
	return s.stagingOf(dead).Remove()
}

// publishedBy returns the entries of copies that a dead writer gave their names
// but may not have recorded.
func (s *Sink) publishedBy(dead ledger.WriterID) (map[string]ledger.Entry, error) {
	if s.disk == nil {
		return nil, nil
	}
	entries := map[string]ledger.Entry{}
	err := s.stagingOf(dead).Receipts(func(receipt []byte, published []bool) error {
		var group []ledger.Entry
		err := gob.NewDecoder(bytes.NewReader(receipt)).Decode(&group)
		for i := range min(len(group), len(published)) {
			if published[i] {
				entries[group[i].ID] = group[i]
			}
		}
		return err
	})
	return entries, err
}

// A partialDiscarder is a store in which a killed Put leaves something behind.
type partialDiscarder interface {
	DiscardPartial(ctx context.Context, key string) error
}

func (s *Sink) discardPartial(ctx context.Context, claims []ledger.Claim) {
	if d, ok := store.Driver(s.store).(partialDiscarder); ok {
		// Putting is the only permission that a run needs, so this may be refused.
		s.inParallel(len(claims), func(i int) { _ = d.DiscardPartial(ctx, s.prefix+claims[i].Path) })
	}
}

// leaveInDoubt notes that these files' copies may or may not have been written.
func leaveInDoubt(tx *ledger.Tx, claims []ledger.Claim) error {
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

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

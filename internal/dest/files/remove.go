package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// Remove deletes the copies of these entries, the folders that this empties,
// and then the entries. It passes over an entry that has changed since it was
// read, and leaves a file that is not the copy that was sent. One that cannot be
// deleted keeps its entry, and the others go on.
func (s *Sink) Remove(ctx context.Context, entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return s.locked(ctx, s.config.Note, func(held *session) error {
		var failures []error
		for batch := range slices.Chunk(entries, claimBatch) {
			claimed, err := claimForRemoval(ctx, held, batch)
			if err != nil {
				return err
			}
			errs := make([]error, len(claimed))
			s.InParallel(len(claimed), func(i int) { errs[i] = s.deleteCopy(ctx, claimed[i]) })
			s.prune(ctx, claimed)
			if err := held.failOn(recordRemoval(held, claimed, errs)); err != nil {
				return err
			}
			failures = append(failures, errs...)
		}
		return cmp.Or(context.Cause(ctx), errors.Join(failures...))
	})
}

func claimForRemoval(ctx context.Context, held *session, entries []ledger.Entry) (claimed []ledger.Entry, err error) {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	err = held.Update(ctx, func(tx *ledger.Tx) error {
		current, err := tx.Get(ids)
		if err != nil {
			return err
		}
		others, err := tx.Claims()
		if err != nil {
			return err
		}
		busy := map[string]bool{}
		for _, c := range others {
			if c.Writer != ledger.Nobody {
				delete(current, c.ID)
				busy[c.Path] = true
			}
		}
		var claims []ledger.Claim
		for _, seen := range entries {
			if e, ok := current[seen.ID]; ok && e.Version == seen.Version && !busy[e.Copy] {
				claimed, claims = append(claimed, e), append(claims, ledger.Claim{Writer: held.ID, ID: e.ID, Path: e.Copy})
				delete(current, e.ID)
			}
		}
		return tx.Claim(claims)
	})
	return claimed, err
}

func recordRemoval(held *session, claimed []ledger.Entry, errs []error) error {
	var all, removed []string
	for i, e := range claimed {
		if all = append(all, e.ID); errs[i] == nil {
			removed = append(removed, e.ID)
		}
	}
	return held.Update(context.Background(), func(tx *ledger.Tx) error {
		return inOrder(
			func() error { return fault.At("files.removed") },
			func() error { return tx.Delete(removed) },
			func() error { return tx.Release(ledger.Nobody, removed) },
			func() error { return tx.Release(held.ID, all) })
	})
}

func (s *Sink) deleteCopy(ctx context.Context, e ledger.Entry) error {
	if e.Copy == "" {
		return nil
	}
	there, err := s.Store.Stat(ctx, s.Prefix+e.Copy)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	ours, err := s.isCopy(ctx, there, e)
	if err != nil {
		return err
	}
	if !ours {
		s.config.Note(fmt.Sprintf("kept %s, which is no longer the copy that was delivered", s.URL(e.Copy)))
		return nil
	}
	return s.Store.Delete(ctx, there)
}

// clockSlack is how far a service's clock may be ahead of this machine's.
const clockSlack = time.Minute

// isCopy reports whether a file at the destination is the one that was sent
// there. It reads the file only if its time suggests that someone else wrote it.
func (s *Sink) isCopy(ctx context.Context, there store.Object, e ledger.Entry) (bool, error) {
	if there.Size != e.CopySize {
		return false, nil
	}
	untouched := there.ModTime.UnixMicro() == e.ModTime.UnixMicro()
	if _, stampsOwnTime := s.Store.(store.Bucket); stampsOwnTime {
		untouched = !there.ModTime.After(e.At)
		if e.Hash == "" { // copied within the service, so the time is all there is to go by
			return !there.ModTime.After(e.At.Add(clockSlack)), nil
		}
	}
	if untouched || e.Hash == "" {
		return true, nil
	}
	hash, err := store.HashOf(ctx, s.Store, there)
	return hash == e.Hash, err
}

// A folderRemover is a store with real folders, which removes one if it is empty.
type folderRemover interface {
	RemoveFolder(ctx context.Context, folder string) error
}

// prune removes the empty folders above these copies, short of the destination itself.
func (s *Sink) prune(ctx context.Context, removed []ledger.Entry) {
	remover, ok := store.Driver(s.Store).(folderRemover)
	if !ok {
		return
	}
	folders := map[string]bool{}
	for _, e := range removed {
		for folder := path.Dir(e.Copy); folder != "." && folder != "/"; folder = path.Dir(folder) {
			folders[folder+"/"] = true
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		_ = remover.RemoveFolder(ctx, s.Prefix+folder) // most are not empty
	}
}

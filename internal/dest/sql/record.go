package sql

import (
	"context"
	"slices"
	"sync"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
)

// recordings lets calls of Record that overlap share a transaction.
type recordings struct {
	turn    wait.Gate
	mu      sync.Mutex
	waiting []*recording
}

type recording struct {
	entries []ledger.Entry
	done    bool // guarded by turn
}

// Record implements [ledger.Ledger].
func (s *Sink) Record(ctx context.Context, entries []ledger.Entry) error {
	for _, e := range entries {
		if err := checkID(Escape(e.ID)); err != nil {
			return err
		}
	}
	r, mine := &s.recordings, &recording{entries: entries}
	r.mu.Lock()
	r.waiting = append(r.waiting, mine)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waiting = slices.DeleteFunc(r.waiting, func(other *recording) bool { return other == mine })
	}()
	if err := r.turn.Enter(ctx); err != nil {
		return err
	}
	defer r.turn.Leave()
	if mine.done || len(entries) == 0 {
		return nil
	}
	r.mu.Lock()
	taken := slices.DeleteFunc(slices.Clone(r.waiting), func(other *recording) bool { return other.done })
	r.mu.Unlock()
	var all []ledger.Entry
	for _, other := range taken {
		all = append(all, other.entries...)
	}
	err := s.write(ctx, func(t *txn) error {
		if err := t.identify(t.live); err != nil {
			return err
		}
		return t.record(all)
	})
	for _, other := range taken {
		other.done = err == nil
	}
	return err
}

// record notes versions of files in the ledger of the table itself.
func (t *txn) record(seen []ledger.Entry) error {
	files := make([]string, len(seen))
	for i, e := range seen {
		files[i] = Escape(e.ID)
	}
	entries, err := t.readEntries(t.live, files)
	if err != nil {
		return err
	}
	for i, e := range seen {
		entries[files[i]].record(e)
	}
	slices.Sort(files)
	var changed []*entry
	for _, file := range slices.Compact(files) {
		changed = append(changed, entries[file])
	}
	return t.writeEntries(changed)
}

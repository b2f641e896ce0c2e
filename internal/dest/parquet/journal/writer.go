package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

// Lease is how long a busy writer may be silent before one that does not share
// its lock takes it for dead. Only tests change it.
var Lease = 30 * time.Second

const (
	// clockSlack is how far another machine's clock may be behind ours.
	clockSlack = time.Minute
	// freshFor is how long a remote journal is taken to be as it was last seen. If
	// it is not, the next put conflicts.
	freshFor = 5 * time.Second
)

// ErrConflict says that another writer has added to the journal. Unlock, and lock again.
var ErrConflict = errors.New("another run wrote to the table first")

// A Writer holds a journal's locks. It is safe for concurrent use.
type Writer struct {
	*Journal
	cache      *ledger.Writer
	unlockDisk func()

	mu sync.Mutex
	at position
}

// Lock waits for other writers, and then brings the cache up to date. It makes the table's folder.
func (j *Journal) Lock(ctx context.Context) (*Writer, error) {
	if err := j.turn.Enter(ctx); err != nil {
		return nil, err
	}
	cache, err := j.Ledger.Join(ctx, j.config.Waiting)
	if err != nil {
		j.turn.Leave()
		return nil, err
	}
	w := &Writer{Journal: j, cache: cache, unlockDisk: func() {}}
	if err := w.prepare(ctx); err != nil {
		return nil, cmp.Or(err, w.Unlock())
	}
	return w, nil
}

// Unlock ends a Writer.
func (w *Writer) Unlock() error {
	defer w.turn.Leave()
	w.unlockDisk()
	return w.cache.Leave()
}

// Head returns the table's head.
func (w *Writer) Head() Head {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.at.Head
}

// Blind reports whether the table may be written but not read.
func (w *Writer) Blind() bool { return w.blind }

func (w *Writer) prepare(ctx context.Context) error {
	if w.Disk != nil { // its lock ends with its holder, so it needs no lease
		if err := os.MkdirAll(w.URL(store.JournalFolder), 0o777); err != nil {
			return err
		}
		unlock, err := ledger.LockFile(ctx, w.URL(store.JournalFolder+"lock"), w.config.Waiting)
		if err != nil {
			return err
		}
		w.unlockDisk = unlock
	}
	last, err := w.position(ctx)
	if err != nil {
		return err
	}
	killed, err := w.Recover(ctx, w.cache, segmentPath(last.Number), segmentPath(last.Number+1))
	if err != nil {
		return err
	}
	var holder string
	var expiry time.Time
	for began := time.Now(); ; {
		if err := w.sync(ctx, killed); errors.Is(err, ErrConflict) {
			continue
		} else if err != nil || !w.at.Busy || w.Disk != nil || w.at.Owner == w.owner {
			return err
		}
		if holder != w.at.ID {
			holder, expiry = w.at.ID, time.Now().Add(Lease)
		}
		if time.Now().After(expiry) || time.Since(w.at.At) > Lease+clockSlack {
			return nil
		}
		w.config.Waiting()
		wait.Report(ctx, wait.Obstacle{What: "another run that is writing to " + w.URL(""), Since: began})
		if w.lastID = ""; !wait.For(ctx, Lease/100) {
			return context.Cause(ctx)
		}
	}
}

// sync makes the cache and the journal agree.
func (w *Writer) sync(ctx context.Context, afterKill bool) (err error) {
	if w.at, err = w.position(ctx); err != nil {
		return err
	}
	if w.Disk == nil && !afterKill && w.at.ID != "" && w.at.ID == w.lastID && time.Since(w.lastSeen) < freshFor {
		return nil
	}
	found, err := w.compare(ctx, w.at)
	if err != nil {
		return err
	}
	if w.blind = found.standing == unreadable; w.blind && w.at.Taken {
		return fmt.Errorf("%s has been written with another state folder, and its journal may not be read; allow reading %s, or use that state folder",
			w.URL(""), w.URL(store.JournalFolder))
	}
	if len(found.segments) > 0 || found.standing == broken || w.at.ID == "" {
		err := w.update(ctx, func(tx *ledger.Tx) (err error) {
			w.at, err = w.catchUp(ctx, tx, w.at, found)
			return err
		})
		if err != nil {
			return err
		}
	}
	if w.Disk != nil { // a writer with another state folder may have been killed
		w.DiscardPartial(ctx, segmentPath(w.at.Number))
		w.DiscardPartial(ctx, segmentPath(w.at.Number+1))
	}
	switch {
	case w.at.ID == "" && w.at.exists:
		return w.checkpoint(ctx)
	case w.at.Unsent && w.blind:
		return w.resend(ctx)
	}
	w.saw(w.at, w.blind)
	return nil
}

// update runs a transaction of the cache, and returns an error of change's as it is.
func (w *Writer) update(ctx context.Context, change func(*ledger.Tx) error) error {
	var own error
	err := w.cache.Update(ctx, func(tx *ledger.Tx) error {
		own = change(tx)
		return own
	})
	return cmp.Or(own, err)
}

// KeepAlive renews the lease of a busy writer until stop is called.
func (w *Writer) KeepAlive(ctx context.Context) (stop func()) {
	waiting, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for wait.For(waiting, Lease/10) {
			_ = w.Renew(ctx) // the writer's own next call fails too
		}
	})
	return func() { cancel(); renewer.Wait() }
}

// Renew makes sure that most of a busy writer's lease is left. Call it before changing an output.
func (w *Writer) Renew(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The wall clock counts, since it goes on while the machine is suspended.
	if w.Disk != nil || !w.at.Busy || w.at.Owner == w.owner && time.Since(w.at.At.Round(0)) < Lease/3 {
		return nil
	}
	return w.append(ctx, func(tx *Tx) error {
		tx.needed = true
		return nil
	})
}

package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// recordGrace is how long a run that is stopped may take to record what it did.
const recordGrace = 10 * time.Second

// An outcome says what came of a pending change. The zero outcome is that nothing did.
type outcome struct {
	done bool
	// unknown is why its output may or may not have been put.
	unknown error
}

// commit stages what work does, puts the first segment, and carries it out.
func (t *table) commit(ctx context.Context, w *journal.Writer, work func(load.Tx) error) error {
	staging := &tx{reader: reader{t, ctx}, blind: w.Blind(), byID: map[string]*change{}}
	defer staging.discard()
	s := &staging.staged
	err := w.Append(ctx, func(segment *journal.Tx) (err error) {
		staging.segment = segment
		if *s, err = decodeState(segment.State); err != nil {
			return err
		}
		if err := work(staging); err != nil {
			return err
		}
		for _, c := range staging.changes {
			s.Pending, s.Written = append(s.Pending, c.pending), s.Written || c.Put != ""
		}
		segment.Busy = s.unfinished()
		segment.State, err = s.encode()
		return err
	})
	if err != nil || !s.unfinished() {
		return err
	}
	defer w.KeepAlive(ctx)()
	err = t.publish(ctx, w, staging.changes, func(outcomes []outcome) error { return t.finish(ctx, w, *s, outcomes) })
	if errors.Is(err, journal.ErrConflict) {
		t.overtaken = append(s.Pending, pending{})
	}
	return err
}

// publish puts the outputs, and calls record with what came of each.
func (t *table) publish(ctx context.Context, w *journal.Writer, changes []*change, record func([]outcome) error) error {
	outcomes, errs := make([]outcome, len(changes)), make([]error, len(changes))
	if t.Disk != nil {
		return t.publishOnDisk(ctx, changes, record)
	}
	sending, release := files.WithGrace(ctx, files.StopGrace)
	defer release()
	starting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limiter := files.NewLimiter(0)
	t.InParallel(len(changes), func(i int) {
		c := changes[i]
		if c.output == nil {
			outcomes[i].done = true
			return
		}
		leave, err := limiter.Enter(starting, c.output.size())
		if err == nil {
			defer leave()
			err = w.Renew(starting)
		}
		if err == nil {
			err = c.output.put(sending, t.Store, t.Prefix+c.Put)
			outcomes[i] = outcome{done: err == nil, unknown: err}
		}
		if errs[i] = cmp.Or(err, fault.At("parquet.put")); errs[i] != nil {
			stop(errs[i])
		}
	})
	if err := record(outcomes); err != nil || cmp.Or(errs...) == nil {
		return err
	}
	return context.Cause(starting)
}

// staging is where a commit's outputs wait for their names. The lock keeps it to one writer.
func (t *table) staging() *local.Staging { return t.Disk.Staging("commit") }

func (t *table) publishOnDisk(ctx context.Context, changes []*change, record func([]outcome) error) error {
	outcomes := make([]outcome, len(changes))
	var written []int
	for i, c := range changes {
		if outcomes[i].done = c.output == nil; c.output != nil {
			written = append(written, i)
		}
	}
	if len(written) == 0 {
		return record(outcomes)
	}
	staging := t.staging()
	defer staging.Close()
	staged, errs := make([]*local.Staged, len(written)), make([]error, len(written))
	err := staging.Create()
	if err == nil {
		t.InParallel(len(written), func(i int) {
			c := changes[written[i]]
			staged[i] = staging.Stage()
			errs[i] = cmp.Or(c.output.put(ctx, staged[i], c.Put), fault.At("parquet.put"))
		})
		err = cmp.Or(errs...)
	}
	if err != nil {
		return errors.Join(err, staging.Remove(), record(outcomes))
	}
	err = staging.Publish(staged, nil, func() error {
		for i, file := range staged {
			outcomes[written[i]].done, errs[i] = file.Err == nil, file.Err
		}
		return cmp.Or(record(outcomes), fault.At("parquet.recorded"))
	})
	if err != nil {
		return err
	}
	return cmp.Or(cmp.Or(errs...), staging.Remove())
}

// finish does the rest of a state's unfinished work, and puts the second segment.
// A rewrite that fails is left to the next writer.
func (t *table) finish(ctx context.Context, w *journal.Writer, s state, outcomes []outcome) error {
	errs := make([]error, len(outcomes))
	t.InParallel(len(outcomes), func(i int) {
		if p := s.Pending[i]; outcomes[i].done && p.Remove != "" {
			if errs[i] = w.Renew(ctx); errs[i] == nil {
				errs[i] = t.Store.Delete(ctx, store.Object{Key: t.Prefix + p.Remove})
			}
		}
	})
	for i, err := range errs {
		if err != nil && s.Pending[i].Put != "" {
			return err // the table stays busy, since the ledger cannot name both outputs
		}
		outcomes[i].done = outcomes[i].done && err == nil
	}
	var entries []ledger.Entry
	for i, p := range s.Pending {
		switch {
		case p.Entry == nil:
		case outcomes[i].done:
			entries = append(entries, p.Entry.Entry())
		case outcomes[i].unknown != nil:
			entries = append(entries, p.unconfirmed(outcomes[i].unknown))
		}
	}
	rewriting := t.rewriteAll(ctx, w, s)
	if s.Pending = nil; rewriting == nil {
		s.Uneven, s.Move = false, nil
	}
	ctx, release := files.WithGrace(ctx, recordGrace)
	defer release()
	return cmp.Or(w.Append(ctx, func(segment *journal.Tx) (err error) {
		segment.Busy = false
		if segment.State, err = s.encode(); err != nil {
			return err
		}
		return segment.Put(entries)
	}), rewriting, cmp.Or(errs...))
}

// unconfirmed returns the entry of a file whose output may be the new one, an
// earlier one or none. Whatever version comes next takes its path.
func (p pending) unconfirmed(why error) ledger.Entry {
	e := p.Entry.Entry().Fail(why)
	e.Held = ""
	return e
}

var errStopped = errors.New("a run was stopped while it was writing the Parquet file")

// recover finishes what an earlier commit left unfinished.
func (t *table) recover(ctx context.Context, w *journal.Writer) error {
	if err := t.resume(ctx, w); err != nil || t.overtaken == nil {
		return err
	}
	// Our puts may have landed after those of the writer that took over.
	err := w.Append(ctx, func(segment *journal.Tx) error {
		s, err := decodeState(segment.State)
		for i := 0; i < len(t.overtaken) && err == nil; i++ {
			err = t.overtaken[i].dispute(segment)
		}
		if s.Uneven = !w.Blind(); err == nil {
			segment.State, err = s.encode()
		}
		return err
	})
	if err != nil {
		return err
	}
	t.overtaken = nil
	return t.resume(ctx, w)
}

// dispute makes a file due again, unless the ledger has the version that p put.
func (p pending) dispute(segment *journal.Tx) error {
	if p.Put == "" || p.Entry == nil {
		return nil
	}
	ours := p.Entry.Entry()
	entries, err := segment.Get([]string{ours.ID})
	if e := entries[ours.ID]; err != nil || e.Archivals > ours.Archivals || e.Held == ours.Held && e.Copy == ours.Copy {
		return err
	}
	return segment.Put([]ledger.Entry{p.unconfirmed(errStopped)})
}

func (t *table) resume(ctx context.Context, w *journal.Writer) error {
	s, err := decodeState(w.Head().State)
	if err != nil {
		return err
	}
	if s.unfinished() {
		defer w.KeepAlive(ctx)()
		err := w.Append(ctx, func(segment *journal.Tx) error {
			segment.Busy = true
			return nil
		})
		var outcomes []outcome
		if err == nil {
			outcomes, err = t.inspect(ctx, s.Pending)
		}
		if err == nil {
			err = t.finish(ctx, w, s, outcomes)
		}
		if err != nil {
			return err
		}
	}
	if t.Disk == nil {
		return nil
	}
	return t.staging().Remove()
}

// inspect works out what came of a dead writer's changes.
func (t *table) inspect(ctx context.Context, changes []pending) ([]outcome, error) {
	outcomes, errs := make([]outcome, len(changes)), make([]error, len(changes))
	var written []int
	for i, p := range changes {
		if outcomes[i].done = p.Put == ""; p.Put != "" {
			written = append(written, i)
		}
	}
	if t.Disk != nil { // there is proof even of outputs that a consumer has taken
		err := t.staging().Receipts(func(_ []byte, published []bool) error {
			for i := range min(len(published), len(written)) {
				outcomes[written[i]].done = published[i]
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.URL(""), err)
		}
	}
	t.InParallel(len(changes), func(i int) {
		if !outcomes[i].done {
			outcomes[i], errs[i] = t.look(ctx, changes[i])
		}
	})
	return outcomes, cmp.Or(errs...)
}

func (t *table) look(ctx context.Context, p pending) (outcome, error) {
	t.DiscardPartial(ctx, p.Put)
	var hash string
	there, err := t.Store.Stat(ctx, t.Prefix+p.Put)
	if err == nil {
		hash, err = store.HashOf(ctx, t.Store, there)
	}
	switch {
	case dest.MovedOn(err):
		return outcome{}, nil
	case errors.Is(err, store.ErrDenied):
		return outcome{unknown: errStopped}, nil
	}
	return outcome{done: hash == p.Hash}, err
}

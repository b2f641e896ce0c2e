package load

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/wait"
)

// A txn is one attempt at a transaction on a Loader's table.
type txn struct {
	*Loader
	ctx  context.Context
	live *target
	// stage is this run's own, in mode replace, once it has been asked for.
	stage *target
	// notes are for the user, if the transaction commits.
	notes []remedy.Message
}

// A commit makes some transactions on a [Buffered] table durable.
type commit struct {
	done bool
	err  error
}

var errReadOnly = errors.New("the table was opened only to be read")

// write runs work in a transaction, perhaps more than once, and commits it.
func (l *Loader) write(ctx context.Context, work func(*txn) error) error {
	for {
		pending, err := l.update(ctx, work)
		if err == nil {
			err = l.flush(ctx, pending)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
		if !backOff(ctx) {
			return context.Cause(ctx)
		}
	}
}

// backOff keeps writers that have met from meeting again at once.
func backOff(ctx context.Context) bool { return wait.For(ctx, rand.N(100*time.Millisecond)) }

// update runs work in a transaction, perhaps more than once, and stores the states
// that it changed. That is durable once the returned commit has been flushed.
func (l *Loader) update(ctx context.Context, work func(*txn) error) (*commit, error) {
	if l.ReadOnly {
		return nil, errReadOnly
	}
	if err := l.writing.Enter(ctx); err != nil {
		return nil, err
	}
	defer l.writing.Leave()
	return l.next, l.table.Update(ctx, func(tx Tx) (err error) {
		t := &txn{Loader: l, ctx: ctx}
		if t.live, err = openTarget(tx); err != nil {
			return err
		}
		if err := t.reconcile(); err != nil {
			return err
		}
		if err := t.alter(t.live, nil); err != nil {
			return err
		}
		l.adoptColumns(t.live)
		if err := work(t); err != nil {
			return err
		}
		return t.save()
	})
}

// flush makes a commit, unless another caller has, and returns its outcome.
func (l *Loader) flush(ctx context.Context, c *commit) error {
	table, buffered := l.table.(Buffered)
	if !buffered {
		return nil
	}
	if err := l.writing.Enter(ctx); err != nil {
		return err
	}
	defer l.writing.Leave()
	if !c.done {
		c.done, c.err, l.next = true, table.Commit(ctx), new(commit)
	}
	if seen := l.latest.Load(); c.err != nil && seen != nil { // it has columns and a revision that never came to be
		l.latest.Store(&view{rules: seen.rules, policy: seen.policy})
	}
	return c.err
}

func (t *txn) save() error {
	if err := t.live.save(); err != nil || t.stage == nil {
		return err
	}
	return t.stage.save()
}

func (t *txn) viewOf(to *target) (*view, error) { return viewOf(to, t.Options, t.rules) }

// tell passes notes about the table on to the user, if the transaction commits.
func (t *txn) tell(notes ...remedy.Message) {
	for _, note := range notes {
		note = t.about(note)
		if !slices.ContainsFunc(t.notes, func(told remedy.Message) bool { return told.Text == note.Text }) {
			t.notes = append(t.notes, note)
		}
	}
}

// about puts the table's name before a note.
func (l *Loader) about(note remedy.Message) remedy.Message {
	return remedy.Sprintf("%s: %v", l.traits.Name, note)
}

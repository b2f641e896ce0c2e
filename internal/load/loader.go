// Package load turns files into the rows of a table, each exactly once. It holds
// every rule about modes, types and changed files, for every kind of [Table].
//
// Each change is one transaction, which holds the rows, their ledger entries and
// what is remembered of the table. A [Loader] keeps nothing else that matters, so
// any number may work on one table, and any may be killed.
//
// Files are read and converted outside the transaction, against the columns as
// they were last seen. Within it each file is claimed, and read again only if the
// columns have come out otherwise. See commit.go for the steps.
package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync/atomic"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/wait"
)

// A Config says how to load a table.
type Config struct {
	Options Options
	// HashKey is the secret for the columns that are hashed.
	HashKey string
	// RunID is the same for all the Loaders of one run.
	RunID string
	// ReadOnly changes nothing.
	ReadOnly bool
	// Reopen lets an upsert give keys back to the files that had them before.
	Reopen Reopen
	// Parallel, if set, is the most files that are read at once.
	Parallel int
	// StreamAbove, if set, is the size from which files are streamed.
	StreamAbove int64
}

// Reopen returns an entry's file as it is now, to be read by a [dest.Reading]'s Recipe.
type Reopen func(ctx context.Context, recipe json.RawMessage, e ledger.Entry) (dest.File, error)

// A Loader is the [dest.Sink] of one table.
type Loader struct {
	Config
	table  Table
	traits Traits
	rules  schema.Rules

	// openedAt is the table's revision when the Loader was made.
	openedAt int64
	// latest is what files are read against before their transaction.
	latest atomic.Pointer[view]
	// unwritten is what a read-only Loader would have done to the ledger on opening.
	unwritten repair
	// opening has the notes from then.
	opening []remedy.Message

	// reads has a slot for each file that may be read at once, or is nil.
	reads chan struct{}
	// writing is held for each call that changes the table.
	writing wait.Gate
	// next is the commit that a [Buffered] table will make next. It is guarded by writing.
	next    *commit
	records *ledger.Batcher
}

var _ dest.Sink = (*Loader)(nil)

// A view is what it takes to read a file for a table, and to decide on it.
type view struct {
	schema   schema.Schema
	rules    schema.Rules
	policy   ledger.Policy
	revision int64
}

// New returns the loader of a table, which it closes, even after an error.
func New(ctx context.Context, table Table, config Config) (*Loader, error) {
	config.RunID, config.StreamAbove = cmp.Or(config.RunID, rand.Text()), cmp.Or(config.StreamAbove, largeFile)
	l := &Loader{Config: config, table: table, traits: table.Traits(), writing: wait.NewGate(), next: new(commit), records: ledger.NewBatcher()}
	if config.Parallel > 0 {
		l.reads = make(chan struct{}, config.Parallel)
	}
	err := cmp.Or(config.Options.Validate(), config.Options.CheckHashKey(config.HashKey))
	if err == nil {
		l.rules, err = l.rulesFor(config.Options)
	}
	if err == nil {
		err = l.look(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, table.Close())
	}
	return l, nil
}

func (l *Loader) rulesFor(options Options) (schema.Rules, error) {
	rules, err := options.Rules(l.HashKey)
	rules.NoNUL, rules.Name = l.traits.NoNUL, l.traits.ColumnName
	return rules, err
}

// look reads the table's columns, and repairs its ledger if the table is not the
// one that the ledger describes.
func (l *Loader) look(ctx context.Context) error {
	var live *target
	var needed repair
	err := l.table.Read(ctx, func(r Reader) (err error) {
		if live, err = readTarget(r); err == nil {
			needed, err = live.check(r)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case l.ReadOnly:
		l.unwritten = needed
		if needed.dropped {
			live.state = state{}
		}
		l.adoptColumns(live)
	case needed.dropped || len(needed.entries) > 0:
		err = l.write(ctx, func(t *txn) error { live, l.opening = t.live, t.notes; return nil })
	default:
		l.adoptColumns(live)
	}
	if err != nil {
		return err
	}
	l.openedAt = live.Revision
	v, err := viewOf(live, l.Options, l.rules)
	l.latest.Store(v)
	return err
}

// viewOf applies options to the columns of a target.
func viewOf(t *target, options Options, rules schema.Rules) (*view, error) {
	v := &view{schema: t.Schema, rules: rules, policy: t.policy(options), revision: t.Revision}
	if t.Survey != nil {
		v.schema = *t.Survey
	}
	v.rules.Fixed = t.Fixed
	err := v.schema.CheckHashes(v.rules)
	if err != nil {
		return v, invalid.Under("hash", err)
	}
	v.schema, err = v.schema.Choose(v.rules)
	return v, invalid.Under("type", err)
}

// Policy returns what [ledger.Decide] needs to know of the table, as it was last seen.
func (l *Loader) Policy() ledger.Policy {
	if l.Options.Mode == ledger.Replace { // it loads into a stage, which has no history
		return ledger.Policy{Mode: ledger.Replace, Refusal: l.latest.Load().policy.Refusal}
	}
	return l.latest.Load().policy
}

// beginRead waits until one more file may be read. Whoever has a slot waits for
// no transaction, so one soon comes free.
func (l *Loader) beginRead() (end func()) {
	if l.reads == nil {
		return func() {}
	}
	l.reads <- struct{}{}
	return func() { <-l.reads }
}

// beginReread is beginRead within a transaction, which has a slot for a large file already.
func (l *Loader) beginReread(j *job) (end func()) {
	if j.large {
		return func() {}
	}
	return l.beginRead()
}

// Close lets go of the table.
func (l *Loader) Close() error { return l.table.Close() }

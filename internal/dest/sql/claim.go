package sql

import (
	"context"
	"errors"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// A fate is what becomes of the rows that a file brought before.
type fate int

const (
	noRows    fate = iota
	stay           // beside the new ones
	drop           // because the new ones include them
	supersede      // move to TABLE_superseded
)

var (
	errChanged = errors.New("changed since it was loaded, and --on-change is fail; " +
		"load it in place of its rows with `sluice forget`, or set it aside with `sluice skip`")
	errNoFileColumn = errors.New("was loaded before, and the table has no _file column by which to replace its rows; " +
		"set it aside with `sluice skip`, or delete those rows yourself, run `sluice forget` and load with --on-change keep")
	errUpserted = errors.New("the table was loaded with --mode upsert, and appending could double its keys; " +
		"pass that mode and its --key, or start the table over with --mode replace")
	errNoTimeColumn = errors.New("was loaded more than once before, and the table has no _loaded_at column by which to tell its rows apart; " +
		"set it aside with `sluice skip`")
)

// claim reads each file's ledger entry, which nobody else can now change, and
// decides whether the file is still due and what it does to its earlier rows.
func (t *txn) claim(to *target, loads []*load) error {
	entries, err := t.readEntries(to, filesOf(loads))
	if err != nil {
		return err
	}
	var again []*load
	for _, l := range loads {
		e := entries[l.file]
		l.verdict = verdict{entry: e, result: dest.Result{Replaced: l.replaces}}
		switch {
		case !e.status().Due(l.Version()):
			l.result = dest.Result{Outcome: dest.Unchanged, Rows: e.rows}
		case to.Upserted && t.sink.options.Mode != Upsert: // a replace loads into a stage, which never is
			l.fail(errUpserted)
		case e.holds():
			again = append(again, l)
		}
	}
	inParallel(again, func(l *load) {
		if err := t.reclaim(to, l); err != nil {
			l.fail(err)
		}
	})
	return errors.Join(context.Cause(t.ctx), fault.At("table.claimed"))
}

func filesOf(loads []*load) []string {
	files := make([]string, len(loads))
	for i, l := range loads {
		files[i] = l.file
	}
	return files
}

// reclaim decides on a file that has been loaded before.
func (t *txn) reclaim(to *target, l *load) (err error) {
	e, options := l.entry, t.sink.options
	forgotten := e.heldVersion == ""
	rewound := e.heldVersion == Escape(l.Version())
	changed := !forgotten && !rewound
	if l.against != nil && (e.archived == 1 && rewound || l.against.revision < e.revision && !rewound) {
		// Another run may have loaded a later version since this one read the file,
		// or have loaded this very version and moved it away.
		if now, err := l.Source.Stat(t.ctx, l.Key); err != nil {
			return err
		} else if now.Version() != l.Version() {
			return store.ErrChanged
		}
	}
	if e.archived == 1 && !forgotten {
		l.earlier = stay // it is another file of the same name
		return nil
	}
	l.result.Repeated = rewound && e.run == t.sink.runID
	l.result.Replaced = changed
	switch {
	case changed && options.OnChange == Fail:
		return errChanged
	case changed && options.OnChange == Ignore:
		l.result = dest.Result{Outcome: dest.Ignored}
		return nil
	case to.table == nil || e.rows == 0 && e.hash != "" && !to.has(schema.FileColumn):
		return nil
	case options.Mode == Upsert && (!rewound || to.Fixed):
		l.earlier = stay
		return nil
	}

	includes := rewound
	if !rewound {
		if includes, err = l.beginsWith(t.ctx, e.heldSize, e.hash); err != nil {
			return err
		}
	}
	switch hasFile := to.has(schema.FileColumn); {
	case !includes && (e.archived == 1 || changed && options.OnChange == Keep):
		l.earlier = stay
	case !hasFile && forgotten && (options.OnChange == Keep || e.hash == ""):
		l.earlier = stay
	case !hasFile:
		return errNoFileColumn
	case e.kept == 1 && !to.has(schema.LoadedAtColumn):
		return errNoTimeColumn
	case includes || to.Stage != nil:
		l.earlier = drop
	default:
		l.earlier = supersede
	}
	return nil
}

// beginsWith reports whether the file's first size bytes have this hash.
func (l *load) beginsWith(ctx context.Context, size int64, hash string) (bool, error) {
	if l.Size == size && l.surveyed {
		return l.hash == hash, nil
	}
	return store.BeginsWith(ctx, l.Source, l.Object, size, hash)
}

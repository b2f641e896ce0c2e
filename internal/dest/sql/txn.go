package sql

import (
	"context"
	"encoding/json"
	"errors"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/remedy"
)

// A txn is a transaction under the lock of a Sink's table.
type txn struct {
	*session
	sink *Sink
	live *target
	// stage is this run's own, in mode replace, once it has been asked for.
	stage *target
	// varied names the columns of a new table that take the dialect's VariedText.
	varied map[string]bool
	// notes are for the user, if the transaction commits.
	notes []remedy.Message
}

var errReadOnly = errors.New("the table was opened only to be read")

// write runs work in a transaction, perhaps more than once, and stores the states
// that it changed.
func (s *Sink) write(ctx context.Context, work func(*txn) error) error {
	if s.readOnly {
		return errReadOnly
	}
	if err := s.writing.Enter(ctx); err != nil {
		return err
	}
	defer s.writing.Leave()
	return s.db.use(ctx, func(c *session) error {
		if !s.hasLedger.Load() || s.options.Mode == Upsert && !s.hasKeys {
			if err := s.createLedger(c); err != nil {
				return err
			}
			s.hasLedger.Store(true)
			s.hasKeys = true
		}
		return c.transact(dialect.Name{Schema: s.name.Schema, Table: c.keyOf(s.name)}, func() error {
			t := &txn{session: c, sink: s}
			if err := t.openLive(); err != nil {
				return err
			}
			if err := work(t); err != nil {
				return err
			}
			return t.save()
		})
	})
}

func (t *txn) openLive() (err error) {
	if t.live, err = t.sink.readLive(t.session); err != nil {
		return err
	}
	dropped, err := t.wasDropped(t.live)
	if err != nil {
		return err
	}
	if dropped {
		if err := errors.Join(t.deleteOwn(ledgerTable, t.live.key), t.forgetKeys()); err != nil {
			return err
		}
		t.live.state = state{Revision: t.live.Revision + 1, Stages: t.live.Stages}
	}
	if err := t.alter(t.live); err != nil {
		return err
	}
	t.reconcile(t.live)
	return nil
}

// deleteOwn deletes what one of sluice's own tables holds about a table.
func (t *txn) deleteOwn(table, key string) error {
	return t.exec("DELETE FROM "+t.sink.own(table)+" WHERE table_name = ?", key)
}

func (t *txn) save() error {
	for _, to := range []*target{t.live, t.stage} {
		if to == nil {
			continue
		}
		encoded, err := json.Marshal(to.state)
		switch {
		case err != nil || string(encoded) == to.saved:
		case to.saved == "":
			err = t.exec("INSERT INTO "+t.sink.own(stateTable)+" (table_name, format, state) VALUES (?, ?, ?)", to.key, formatVersion, string(encoded))
		default:
			err = t.exec("UPDATE "+t.sink.own(stateTable)+" SET state = ? WHERE table_name = ?", string(encoded), to.key)
		}
		if err != nil {
			return err
		}
		to.saved = string(encoded)
	}
	return nil
}

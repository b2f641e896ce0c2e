package ledger

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/sluice/store"
)

// A WriterID names one [Writer] for as long as anything of its work remains.
type WriterID int64

// Nobody holds the claims of writers that stopped without saying what came of them.
const Nobody WriterID = 0

// A Writer changes a ledger. SQLite admits one at a time. PostgreSQL admits
// many, which keep out of each other's way by claiming files. It is safe for
// concurrent use.
type Writer struct {
	ID WriterID

	db          *DB
	destination int64
	leave       func()

	mu sync.Mutex
	// conn carries both the writer's sign of life and its transactions, so one
	// that is taken for dead can record nothing more.
	conn *sql.Conn
	// claims mirrors this writer's rows in the claims table, by file ID.
	claims map[string]Claim
}

// Join makes the caller a writer, and creates the destination's folder. If it
// has to wait for another writer, it calls waiting first.
func (db *DB) Join(ctx context.Context, waiting func()) (*Writer, error) {
	if db.config.ReadOnly {
		return nil, db.failure(errors.New("it is open for reading only"))
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return nil, db.failure(err)
	}
	w := &Writer{ID: 1 + WriterID(rand.Int64N(math.MaxInt64)), db: db, conn: conn, claims: map[string]Claim{}}
	if w.leave, err = db.dialect.lockWriter(ctx, conn, db.config, waiting); err != nil {
		_ = conn.Close()
		return nil, db.failure(err)
	}
	if _, err = db.dialect.tryLock(ctx, conn, w.ID); err == nil {
		err = w.Update(ctx, w.register)
	}
	if err != nil {
		w.Abandon()
		if ofFolder, ok := errors.AsType[*store.Error](err); ok {
			return nil, ofFolder
		}
		return nil, err
	}
	return w, nil
}

// register decides which folder the writer serves and records that it is at work.
func (w *Writer) register(tx *Tx) error {
	_, existed, err := w.db.current(tx.ctx, tx.on)
	if err != nil {
		return err
	}
	if folder := w.db.config.Folder; folder != nil {
		if err := folder.Create(); err != nil {
			return err
		}
	}
	if tx.scope, _, err = w.db.current(tx.ctx, tx.on); err != nil {
		return err
	}
	w.destination = tx.destination
	// Some file systems give every folder the same incarnation.
	if !existed {
		if err := tx.erase(); err != nil {
			return err
		}
	}
	url := []byte(w.db.config.Destination)
	err = tx.exec(`insert into sluice_ledger_destinations (destination, url, used_at) values (?, ?, ?)
		on conflict (destination) do update set used_at = excluded.used_at`, url, time.Now().UnixMicro())
	if err != nil {
		return err
	}
	if err := tx.eraseOldIncarnations(url); err != nil {
		return err
	}
	return tx.exec("insert into sluice_ledger_writers values (?, ?)", w.ID)
}

// eraseOldIncarnations spares the latest of the earlier folders at this path,
// which may only be unmounted or moved aside.
func (s scope) eraseOldIncarnations(url []byte) error {
	earlier, err := s.numbers("select destination from sluice_ledger_destinations where destination <> ? and url = ? order by used_at desc", url)
	for i := 1; i < len(earlier) && err == nil; i++ {
		s.destination = earlier[i]
		err = s.erase()
	}
	return err
}

func (s scope) erase() error {
	for _, table := range []string{"files", "claims", "items", "writers", "destinations"} {
		if err := s.exec("delete from sluice_ledger_" + table + " where destination = ?"); err != nil {
			return err
		}
	}
	return nil
}

func (s scope) numbers(query string, args ...any) (numbers []int64, err error) {
	err = s.query(func(rows *sql.Rows) error {
		numbers = append(numbers, 0)
		return rows.Scan(&numbers[len(numbers)-1])
	}, query, args...)
	return numbers, err
}

// Update runs change in a transaction, which excludes all others on this
// destination and is durable when Update returns.
func (w *Writer) Update(ctx context.Context, change func(*Tx) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Interrupting a statement would end the connection, and the writer with it.
	ctx = context.WithoutCancel(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	sqlTx, err := w.conn.BeginTx(ctx, nil)
	if err != nil {
		return w.db.failure(err)
	}
	defer func() { _ = sqlTx.Rollback() }() // it does nothing after a commit
	if err := w.db.dialect.serialize(ctx, sqlTx, numberFor(w.db.config.Destination)); err != nil {
		return w.db.failure(err)
	}
	tx := &Tx{scope: scope{ctx: ctx, on: sqlTx, dialect: w.db.dialect, destination: w.destination}, writer: w, claimed: map[string]Claim{}}
	if err := change(tx); err != nil {
		return w.db.failure(err)
	}
	if err := sqlTx.Commit(); err != nil {
		return w.db.failure(err)
	}
	for _, id := range tx.released {
		delete(w.claims, id)
	}
	maps.Copy(w.claims, tx.claimed)
	return nil
}

// HasWriters reports whether any writer has joined and not left, alive or dead.
func (db *DB) HasWriters(ctx context.Context) (bool, error) {
	writers, err := read(ctx, db, func(s scope) ([]int64, error) {
		return s.numbers("select writer from sluice_ledger_writers where destination = ?")
	})
	return len(writers) > 0, err
}

// Recover calls tidy for each writer that died without leaving, and then
// deregisters it. No two writers tidy up after the same one at once.
func (w *Writer) Recover(ctx context.Context, tidy func(dead WriterID) error) error {
	var dead []WriterID
	err := w.Update(ctx, func(tx *Tx) error {
		others, err := tx.numbers("select writer from sluice_ledger_writers where destination = ? and writer <> ?", w.ID)
		for i := 0; i < len(others) && err == nil; i++ {
			var seized bool
			if seized, err = tx.dialect.tryLock(tx.ctx, w.conn, WriterID(others[i])); seized {
				dead = append(dead, WriterID(others[i]))
			}
		}
		return err
	})
	for _, id := range dead {
		if err == nil {
			err = tidy(id)
		}
		if err == nil {
			err = w.deregister(ctx, id)
		}
		w.mu.Lock()
		err = errors.Join(err, w.db.failure(w.db.dialect.unlock(context.WithoutCancel(ctx), w.conn, id)))
		w.mu.Unlock()
	}
	return err
}

func (w *Writer) deregister(ctx context.Context, id WriterID) error {
	return w.Update(ctx, func(tx *Tx) error {
		return tx.exec("delete from sluice_ledger_writers where destination = ? and writer = ?", id)
	})
}

// Leave ends a writer that holds no claims and has tidied up.
func (w *Writer) Leave() error {
	defer w.Abandon()
	return w.deregister(context.Background(), w.ID)
}

// Abandon ends a writer as a kill would, so that the next one tidies up after it.
func (w *Writer) Abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leave()
	_ = w.conn.Close()
}

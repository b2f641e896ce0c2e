package ledger

import (
	"context"
	"database/sql"
)

// An Item is a piece of work that must outlast a kill, such as a copy that no
// manifest names yet. It is queued in the transaction that gives rise to it.
type Item struct {
	Queue string
	// Batch is empty until [Tx.Seal].
	Batch string
	// Name is unique in its batch.
	Name, Value string
}

// Enqueue stores items, each in place of any with its name.
func (tx *Tx) Enqueue(items []Item) error {
	var values []any
	seen := map[Item]bool{}
	for i := len(items) - 1; i >= 0; i-- {
		item := items[i]
		if key := (Item{Queue: item.Queue, Name: item.Name}); !seen[key] {
			seen[key], values = true, append(values, tx.destination, []byte(item.Queue), "", []byte(item.Name), []byte(item.Value))
		}
	}
	return tx.insert("sluice_ledger_items", 5, values, " on conflict (destination, queue, batch, name) do update set value = excluded.value")
}

// Seal puts the items of a queue that have no batch into this one, which must be new.
func (tx *Tx) Seal(queue, batch string) error {
	statement := tx.dialect.rebind("update sluice_ledger_items set batch = ? where destination = ? and queue = ? and batch = ''")
	_, err := tx.on.ExecContext(tx.ctx, statement, batch, tx.destination, []byte(queue))
	return err
}

// Dequeue removes items that have no batch, by name.
func (tx *Tx) Dequeue(queue string, names []string) error {
	return inLists(names, func(list string, args []any) error {
		return tx.exec("delete from sluice_ledger_items where destination = ? and queue = ? and batch = '' and name in "+list, append([]any{[]byte(queue)}, args...)...)
	})
}

// DequeueBatch removes the items of a batch.
func (tx *Tx) DequeueBatch(queue, batch string) error {
	return tx.exec("delete from sluice_ledger_items where destination = ? and queue = ? and batch = ?", []byte(queue), batch)
}

// Batches returns those of a queue that have items, in order. One may be the empty name.
func (db *DB) Batches(ctx context.Context, queue string) (batches []string, err error) {
	s, exists, err := db.current(ctx, db.pool)
	if err == nil && exists && !s.outdated {
		err = s.query(func(rows *sql.Rows) error {
			batches = append(batches, "")
			return rows.Scan(&batches[len(batches)-1])
		}, "select distinct batch from sluice_ledger_items where destination = ? and queue = ? order by batch", []byte(queue))
	}
	return batches, db.failure(err)
}

// Items visits the items of a batch as they are at one moment, by name.
func (db *DB) Items(ctx context.Context, queue, batch string, visit func(Item)) error {
	s, exists, err := db.current(ctx, db.pool)
	if err == nil && exists && !s.outdated {
		err = s.query(func(rows *sql.Rows) error {
			item := Item{Queue: queue, Batch: batch}
			err := rows.Scan(&item.Name, &item.Value)
			if err == nil {
				visit(item)
			}
			return err
		}, "select name, value from sluice_ledger_items where destination = ? and queue = ? and batch = ? order by name", []byte(queue), batch)
	}
	return db.failure(err)
}

//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"fmt"
)

// maxLogged is DuckDB's default for the size of its log at which it makes a checkpoint.
const maxLogged = 16 << 20

// A volume is what a transaction has been fed.
type volume struct{ rows, textBytes int }

// overflowsLog reports whether the rows would be logged only to be compressed by
// the next commit. DuckDB logs none that fill a row group, nor any that it expects
// to set off a checkpoint, but its estimate leaves out their text.
func (v volume) overflowsLog() bool { return v.rows < traits.RowGroup && v.textBytes >= maxLogged }

// Commit lifts the memory limit meanwhile. A commit may set off a checkpoint, which
// holds a whole row group's text, and one that runs out makes the database unusable.
func (in *instance) Commit(ctx context.Context, conn *sql.Conn) error {
	in.memoryMu.Lock()
	defer in.memoryMu.Unlock()
	settings, overflows := fmt.Sprintf("SET memory_limit = '%dB'; ", in.maxMemory), in.feed.fed.overflowsLog()
	if overflows {
		settings += "SET checkpoint_threshold = '1B'; SET auto_checkpoint_skip_wal_threshold = 1; "
		in.checkpointsEarly = true
	} else if in.checkpointsEarly {
		settings += "RESET checkpoint_threshold; RESET auto_checkpoint_skip_wal_threshold; "
	}
	_, err := conn.ExecContext(ctx, settings+"COMMIT")
	if err == nil {
		in.checkpointsEarly = overflows
		_ = setLimit(conn, in.memory) // if too much is in use for that, the next commit tries again
	}
	return err
}

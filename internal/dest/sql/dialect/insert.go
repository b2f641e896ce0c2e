package dialect

import (
	"context"
	"database/sql"
	"fmt"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger/sqltext"
)

// An Inserter adds rows by INSERT, many to a statement.
type Inserter struct {
	Traits Traits
	// MaxValues is the most values in one statement.
	MaxValues int
	// Value returns the argument for a value that is not null.
	Value func(c Column, v *column.Vector, i int) (any, error)
}

// Copy implements [Database.Copy].
func (in Inserter) Copy(ctx context.Context, conn *sql.Conn, table Name, columns []Column, rows Source) error {
	// Large values end a statement early, to stay within a server's packet size.
	const maxBytes = 1 << 20
	statement := func(values int) string {
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s",
			in.Traits.Table(table), in.Traits.Names("", columns), sqltext.Rows(values/len(columns), len(columns)))
	}
	full := max(in.MaxValues/len(columns), 1) * len(columns)
	prepared, err := conn.PrepareContext(ctx, statement(full))
	if err != nil {
		return err
	}
	defer prepared.Close()

	args, size := make([]any, 0, full), 0
	flush := func() (err error) {
		if len(args) == full {
			// Watching a context would cost a goroutine for each statement.
			_, err = prepared.ExecContext(context.WithoutCancel(ctx), args...)
		} else if len(args) > 0 {
			_, err = conn.ExecContext(ctx, statement(len(args)), args...)
		}
		args, size = args[:0], 0
		return err
	}
	for batch, ok := rows(); ok; batch, ok = rows() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for row := range batch.Len {
			for col, c := range columns {
				var arg any
				if v, i := batch.At(col, row); v != nil {
					if arg, err = in.Value(c, v, i); err != nil {
						return err
					}
					if len(v.Offsets) > 0 {
						size += len(v.Text(i))
					}
				}
				args = append(args, arg)
			}
			if len(args) == full || size > maxBytes {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

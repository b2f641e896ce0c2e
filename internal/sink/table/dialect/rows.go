package dialect

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"

	"example.com/sluice/internal/column"
)

// Rows are at most [column.MaxRows] rows for [Database.Copy].
type Rows struct {
	Len int
	// Vectors has one for each column, of that column's Type. Nil is null in
	// every row, and a vector of one value has it in every row.
	Vectors []*column.Vector
}

// A Source returns the next rows, or false at the end. They are valid until the
// next call, which may come from another thread; an iterator cannot allow that.
type Source func() (Rows, bool)

// At returns the vector and index of a value, or nil for null.
func (r Rows) At(col, row int) (*column.Vector, int) {
	v := r.Vectors[col]
	if v == nil {
		return nil, 0
	}
	if row = min(row, len(v.Nulls)-1); v.Nulls[row] {
		return nil, 0
	}
	return v, row
}

// Stream returns the rows as bytes, each batch spelled by encode. It must be closed.
func Stream(rows Source, head, tail []byte, encode func([]byte, Rows) []byte) io.ReadCloser {
	// A goroutine of its own lets the encoding overlap with the sending.
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer writer.Close()
		const enough = 256 << 10
		buffer := append(make([]byte, 0, 2*enough), head...)
		for batch, ok := rows(); ok; batch, ok = rows() {
			if buffer = encode(buffer, batch); len(buffer) >= enough {
				if _, err := writer.Write(buffer); err != nil {
					return
				}
				buffer = buffer[:0]
			}
		}
		if buffer = append(buffer, tail...); len(buffer) > 0 {
			_, _ = writer.Write(buffer) // it fails only if the reader has given up
		}
	}()
	return stream{reader, done}
}

type stream struct {
	*io.PipeReader
	done chan struct{}
}

func (s stream) Close() error {
	err := s.PipeReader.Close()
	<-s.done
	return err
}

// A Speller appends a value that is not null.
type Speller func(dst []byte, v *column.Vector, i int) []byte

// TabSeparated returns an encoder for the text that COPY and LOAD DATA read.
func TabSeparated(spell Speller) func([]byte, Rows) []byte {
	var value []byte
	return func(dst []byte, rows Rows) []byte {
		for row := range rows.Len {
			for col := range rows.Vectors {
				if v, i := rows.At(col, row); v == nil {
					dst = append(dst, `\N`...)
				} else {
					value = spell(value[:0], v, i)
					dst = appendEscaped(dst, value)
				}
				dst = append(dst, '\t')
			}
			dst[len(dst)-1] = '\n'
		}
		return dst
	}
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped(dst, value []byte) []byte {
	start := 0
	for i, c := range value {
		if escape := escapes[c]; escape != 0 {
			dst = append(append(dst, value[start:i]...), '\\', escape)
			start = i + 1
		}
	}
	return append(dst, value[start:]...)
}

// AppendShort spells a value without the zeros that only pad a decimal.
func AppendShort(dst []byte, v *column.Vector, i int) []byte {
	dst = v.AppendText(dst, i)
	if v.Type.Kind == column.Decimal && v.Type.Scale > 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	return dst
}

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
		row := "(?" + strings.Repeat(",?", len(columns)-1) + ")"
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s%s",
			in.Traits.Table(table), in.Traits.Names("", columns), row, strings.Repeat(","+row, values/len(columns)-1))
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

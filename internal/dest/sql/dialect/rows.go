package dialect

import (
	"io"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/column"
)

// LargeFileRows is the number of rows from which a file is worth a statement of its own.
const LargeFileRows = 4 * column.MaxRows

// Rows are a batch for [Database.Copy], with a vector for each of its columns.
type Rows = load.Batch

// A Source returns the next rows, or false at the end. They are valid until the
// next call, which may come from another thread; an iterator cannot allow that.
type Source func() (Rows, bool)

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

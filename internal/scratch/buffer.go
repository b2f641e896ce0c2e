package scratch

import (
	"bytes"
	"io"
)

// bufferMemory is the size above which a Buffer moves to disk.
const bufferMemory = 4 << 20

// A Buffer holds bytes in memory, or in a [File] once they are many. Its zero
// value is empty. Call [Buffer.Discard] when done with it.
type Buffer struct {
	memory []byte
	file   *File
	size   int64
	err    error
}

// Write never fails, since some encoders panic if it does. Ask [Buffer.Err] instead.
func (b *Buffer) Write(p []byte) (int, error) {
	if b.err != nil {
		return len(p), nil
	}
	b.size += int64(len(p))
	if b.file == nil && b.size > bufferMemory {
		if b.file, b.err = New("buffer"); b.err == nil {
			_, b.err = b.file.Write(b.memory)
		}
		b.memory = nil
	}
	if b.file == nil {
		b.memory = append(b.memory, p...)
	} else if b.err == nil {
		_, b.err = b.file.Write(p)
	}
	return len(p), nil
}

// Err returns the first failure to write.
func (b *Buffer) Err() error { return b.err }

// Size counts the bytes written.
func (b *Buffer) Size() int64 { return b.size }

// Reader reads what has been written so far.
func (b *Buffer) Reader() *io.SectionReader {
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.memory), 0, b.size)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// Discard frees the file, if there is one.
func (b *Buffer) Discard() { b.file.Discard() }

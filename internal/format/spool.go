package format

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"io"
	"sync"

	"example.com/sluice/internal/scratch"
)

// spoolInMemory is small enough for a hundred files to be open at once.
const spoolInMemory = 1 << 20

var spools = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func pooledBuffer(held *closers) *bytes.Buffer {
	buffer := spools.Get().(*bytes.Buffer)
	held.add(func() {
		if buffer.Reset(); buffer.Cap() <= 4*spoolInMemory {
			spools.Put(buffer)
		}
	})
	return buffer
}

// spool reads body to its end, for formats whose index comes last. The whole
// file has to be hashed anyway. Large ones go to a temporary file.
func (r *Reader) spool(body io.Reader, held *closers) (*io.SectionReader, error) {
	if r.ranges != nil && !r.unpacked {
		r.stored.count = r.ranges.Object.Size
		return io.NewSectionReader(r.ranges, 0, r.ranges.Object.Size), nil
	}
	head := pooledBuffer(held)
	size, err := head.ReadFrom(io.LimitReader(body, spoolInMemory))
	if err != nil || size < spoolInMemory {
		return io.NewSectionReader(bytes.NewReader(head.Bytes()), 0, size), err
	}
	file, err := scratch.New("input")
	if err != nil {
		return nil, err
	}
	held.add(file.Discard)
	var place spoolFile = file
	if r.secret {
		place = newSealedFile(file)
	}
	size, err = io.Copy(place, io.MultiReader(head, body))
	return io.NewSectionReader(place, 0, size), err
}

// A spoolFile is written from start to end, and then read anywhere.
type spoolFile interface {
	io.Writer
	io.ReaderAt
}

// A sealedFile keeps what was sent encrypted from reaching a disk in plain text.
// Its key lives only in memory.
type sealedFile struct {
	cipher.StreamWriter
	file  spoolFile
	block cipher.Block
}

func newSealedFile(file spoolFile) *sealedFile {
	var key [32]byte
	_, _ = rand.Read(key[:])          // which never fails
	block, _ := aes.NewCipher(key[:]) // nor does this, with a key of this size
	s := &sealedFile{file: file, block: block}
	s.StreamWriter = cipher.StreamWriter{S: s.streamAt(0), W: file}
	return s
}

func (s *sealedFile) streamAt(offset int64) cipher.Stream {
	var counter, before [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(s.block, counter[:])
	stream.XORKeyStream(before[:], before[:offset%aes.BlockSize])
	return stream
}

func (s *sealedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	s.streamAt(offset).XORKeyStream(p, p[:n])
	return n, err
}

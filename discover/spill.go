package discover

import (
	"bytes"
	"encoding/gob"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/scratch"
)

// blockSize is how many entries of a run are read back at a time.
const blockSize = 256

// A spillSpace is the temporary file that the sorters of a listing share.
type spillSpace struct {
	inMemory atomic.Int64

	mu   sync.Mutex
	file *scratch.File // made on first use
	size int64
}

// A run is a sorted sequence of entries, of which only the first are in memory.
type run struct {
	loaded []sortEntry
	blocks []*io.SectionReader
}

// write stores sorted entries as a run. Errors cannot be stored, so they become a second run, in memory.
func (s *spillSpace) write(entries []sortEntry) ([]*run, error) {
	r, failures := new(run), new(run)
	entries = slices.DeleteFunc(entries, func(e sortEntry) bool {
		if e.err != nil {
			failures.loaded = append(failures.loaded, e)
		}
		return e.err != nil
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := scratch.New("sort")
		if err != nil {
			return nil, err
		}
		s.file = file
	}
	var buffer bytes.Buffer
	for block := range slices.Chunk(entries, blockSize) {
		buffer.Reset()
		if err := gob.NewEncoder(&buffer).Encode(block); err != nil {
			return nil, err
		}
		n, err := s.file.WriteAt(buffer.Bytes(), s.size)
		if err != nil {
			return nil, err
		}
		r.blocks = append(r.blocks, io.NewSectionReader(s.file, s.size, int64(n)))
		s.size += int64(n)
	}
	return []*run{r, failures}, nil
}

func (s *spillSpace) close() { s.file.Discard() }

package discover

import (
	"bytes"
	"container/heap"
	"encoding/gob"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// blockSize is how many entries of a run are read back at a time.
const blockSize = 256

// A spillSpace is the temporary file that the sorters of a listing share.
type spillSpace struct {
	inMemory atomic.Int64

	mu   sync.Mutex
	file *os.File // made on first use
	size int64
}

// A run is a sorted sequence of entries, of which only the first are in memory.
type run struct {
	loaded []sortEntry
	blocks []*io.SectionReader
}

// write stores sorted entries, none of which is a failure.
func (s *spillSpace) write(entries []sortEntry) (*run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp("", "sluice-sort-")
		if err != nil {
			return nil, err
		}
		s.file = file
		os.Remove(file.Name()) // where the system allows it, a killed process leaves nothing
	}
	r := new(run)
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
	return r, nil
}

func (s *spillSpace) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}

// load reads the next block if the last is used up.
func (r *run) load() error {
	if len(r.loaded) > 0 || len(r.blocks) == 0 {
		return nil
	}
	block := r.blocks[0]
	r.loaded, r.blocks = nil, r.blocks[1:]
	return gob.NewDecoder(block).Decode(&r.loaded)
}

// A merge is a heap of runs, by their first keys.
type merge []*run

func newMerge(runs []*run) (*merge, error) {
	var m merge
	for _, r := range runs {
		if err := r.load(); err != nil {
			return nil, err
		}
		if len(r.loaded) > 0 {
			m = append(m, r)
		}
	}
	heap.Init(&m)
	return &m, nil
}

// next returns the n least entries, or all that are left.
func (m *merge) next(n int) ([]sortEntry, error) {
	batch := make([]sortEntry, 0, n)
	for len(batch) < n && len(*m) > 0 {
		r := (*m)[0]
		batch, r.loaded = append(batch, r.loaded[0]), r.loaded[1:]
		if err := r.load(); err != nil {
			return nil, err
		}
		if len(r.loaded) == 0 {
			heap.Pop(m)
		} else {
			heap.Fix(m, 0)
		}
	}
	return batch, nil
}

func (m *merge) Len() int           { return len(*m) }
func (m *merge) Less(i, j int) bool { return (*m)[i].loaded[0].Key < (*m)[j].loaded[0].Key }
func (m *merge) Swap(i, j int)      { (*m)[i], (*m)[j] = (*m)[j], (*m)[i] }
func (m *merge) Push(r any)         { *m = append(*m, r.(*run)) }
func (m *merge) Pop() any           { *m = (*m)[:len(*m)-1]; return nil }

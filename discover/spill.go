package discover

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/gob"
	"io"
	"iter"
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
		file, err := os.CreateTemp("", "sluice-sort-")
		if err != nil {
			return nil, err
		}
		s.file = file
		os.Remove(file.Name()) // where the system allows it, a killed process leaves nothing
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
type merge struct {
	runs []*run
	err  error // the first failure to read
}

func newMerge(runs []*run) *merge {
	m := new(merge)
	for _, r := range runs {
		if m.err = cmp.Or(m.err, r.load()); len(r.loaded) > 0 {
			m.runs = append(m.runs, r)
		}
	}
	heap.Init(m)
	return m
}

// next yields the n least entries, or all that are left.
func (m *merge) next(n int) iter.Seq[sortEntry] {
	return func(yield func(sortEntry) bool) {
		for ; n > 0 && m.Len() > 0 && m.err == nil && yield(m.runs[0].loaded[0]); n-- {
			r := m.runs[0]
			r.loaded = r.loaded[1:]
			if m.err = r.load(); len(r.loaded) > 0 {
				heap.Fix(m, 0)
			} else {
				heap.Pop(m)
			}
		}
	}
}

func (m *merge) Len() int           { return len(m.runs) }
func (m *merge) Less(i, j int) bool { return m.runs[i].loaded[0].Key < m.runs[j].loaded[0].Key }
func (m *merge) Swap(i, j int)      { m.runs[i], m.runs[j] = m.runs[j], m.runs[i] }
func (m *merge) Push(r any)         { m.runs = append(m.runs, r.(*run)) }
func (m *merge) Pop() any           { m.runs = m.runs[:len(m.runs)-1]; return nil }

package engine

import (
	"fmt"
	"iter"
	"sync"

	"example.com/sluice/internal/scratch"
	"example.com/sluice/store"
)

// spoolMemory is how many batches wait in memory before the rest go to disk.
const spoolMemory = 16

// A spool is a queue of batches, from one writer to one reader, whose length
// costs disk space instead of memory.
type spool struct {
	mu       sync.Mutex
	changed  sync.Cond
	waiting  []spooled
	inMemory int
	ended    bool
	readErr  error

	// partial is the batch that addOne is filling.
	partial []store.Object

	file *scratch.File
	size int64
}

// A spooled batch is either held, or lies at an offset in the file.
type spooled struct {
	held           *Batch
	offset, length int64
}

func newSpool() *spool {
	s := &spool{}
	s.changed.L = &s.mu
	return s
}

func (s *spool) add(batch Batch) error {
	if len(batch.Objects) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Signal()
	if s.inMemory < spoolMemory {
		s.inMemory++
		s.waiting = append(s.waiting, spooled{held: &batch})
		return nil
	}
	data, err := batch.MarshalBinary()
	if err == nil && s.file == nil {
		s.file, err = scratch.New("spool")
	}
	if err == nil {
		_, err = s.file.Write(data)
	}
	if err != nil {
		return fmt.Errorf("save the list of files (TMPDIR chooses where): %w", err)
	}
	s.waiting = append(s.waiting, spooled{offset: s.size, length: int64(len(data))})
	s.size += int64(len(data))
	return nil
}

// addOne adds a file. Call flush after the last.
func (s *spool) addOne(o store.Object) error {
	if s.partial = append(s.partial, o); len(s.partial) < batchSize {
		return nil
	}
	return s.flush()
}

func (s *spool) flush() error {
	batch := Batch{Objects: s.partial}
	s.partial = nil
	return s.add(batch)
}

// end says that no more batches will be added.
func (s *spool) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.changed.Signal()
}

// batches yields each batch once, waiting for more until the spool has ended.
// Check err afterwards.
func (s *spool) batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for batch, ok := s.take(); ok && yield(batch); batch, ok = s.take() {
		}
	}
}

func (s *spool) take() (batch Batch, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) == 0 {
		if s.ended {
			return batch, false
		}
		s.changed.Wait()
	}
	first := s.waiting[0]
	s.waiting[0], s.waiting = spooled{}, s.waiting[1:]
	if first.held != nil {
		s.inMemory--
		return *first.held, true
	}
	data := make([]byte, first.length)
	if _, s.readErr = s.file.ReadAt(data, first.offset); s.readErr == nil {
		s.readErr = batch.UnmarshalBinary(data)
	}
	return batch, s.readErr == nil
}

func (s *spool) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readErr
}

func (s *spool) discard() { s.file.Discard() }

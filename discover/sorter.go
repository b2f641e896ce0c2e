package discover

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/store"
)

const (
	// batchSize is how many entries are handed on at a time.
	batchSize = 2048
	// runSize is how many entries are sorted at a time. It must fit in 16 bits.
	runSize = 1 << 14
	// sortMemory is how many sorted entries a listing keeps in memory, in all its
	// folders together, before it turns to a temporary file: about 40 MB.
	sortMemory = 16 * runSize
)

// A sorter puts the entries of one folder or prefix in key order, however many there are.
type sorter struct {
	space    *spillSpace
	unsorted *[]sortEntry // borrowed from spareEntries
	runs     []*run
	inMemory int64 // this sorter's share of space.inMemory
}

var spareEntries = sync.Pool{New: func() any { return new([]sortEntry) }}

// A sortEntry is a selected file, a folder to list, or a failure.
type sortEntry struct {
	store.Object
	Subfolder bool
	err       error
}

func (s *sorter) add(e sortEntry) error {
	if s.unsorted == nil {
		s.unsorted = spareEntries.Get().(*[]sortEntry)
	}
	if *s.unsorted = append(*s.unsorted, e); len(*s.unsorted) < runSize {
		return nil
	}
	entries := slices.AppendSeq(make([]sortEntry, 0, runSize), s.drain)
	if s.space.inMemory.Load() < sortMemory {
		s.space.inMemory.Add(runSize)
		s.inMemory += runSize
		s.runs = append(s.runs, &run{loaded: entries})
		return nil
	}
	runs, err := s.space.write(entries)
	if err != nil {
		return fmt.Errorf("sorting a large folder in a temporary file (set TMPDIR, or list it unsorted): %w", err)
	}
	s.runs = append(s.runs, runs...)
	return nil
}

// drain yields, in order, the entries that are in no run yet, and forgets them.
func (s *sorter) drain(yield func(sortEntry) bool) {
	if s.unsorted == nil {
		return
	}
	entries := *s.unsorted
	order := make([]uint64, len(entries))
	for i := range order {
		order[i] = uint64(i)
	}
	sortIndexes(order, entries)
	for _, i := range order {
		if !yield(entries[uint16(i)]) {
			break
		}
	}
	clear(entries)
	*s.unsorted = entries[:0]
	spareEntries.Put(s.unsorted)
	s.unsorted = nil
}

// sortIndexes sorts by key some numbers whose low 16 bits index entries. It
// fills the other bits with the first six bytes in which the keys differ, since
// sorting plain numbers is several times quicker than comparing and moving entries.
func sortIndexes(order []uint64, entries []sortEntry) {
	if len(order) < 2 {
		return
	}
	key := func(n uint64) string { return entries[uint16(n)].Key }
	shared := key(order[0])
	for _, n := range order {
		if !strings.HasPrefix(key(n), shared) {
			shared = shared[:sharedLength(shared, key(n))]
		}
	}
	for i, n := range order {
		var head [8]byte
		copy(head[:6], key(n)[len(shared):])
		order[i] = binary.BigEndian.Uint64(head[:]) | n&0xffff
	}
	slices.Sort(order)
	for rest := order; len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied]>>16 == rest[0]>>16 {
			tied++
		}
		if tied == len(order) { // the keys are equal, but for NUL bytes at their ends
			slices.SortFunc(order, func(a, b uint64) int { return strings.Compare(key(a), key(b)) })
			return
		}
		sortIndexes(rest[:tied], entries)
		rest = rest[tied:]
	}
}

// parts returns the entries in order, with a job from open for each folder.
// Where they are many, it returns one job that hands them on in batches.
func (s *sorter) parts(open func(folder string) job) []part {
	if s.unsorted != nil && s.runs == nil && len(*s.unsorted) <= batchSize {
		return partsOf(s.drain, len(*s.unsorted), open)
	}
	if s.unsorted == nil && s.runs == nil {
		return nil
	}
	s.runs = append(s.runs, &run{loaded: slices.Collect(s.drain)})
	return []part{{job: &mergeJob{sorter: s, open: open}}}
}

func partsOf(entries iter.Seq[sortEntry], count int, open func(folder string) job) []part {
	var parts []part
	files := make([]store.Object, 0, count)
	for e := range entries {
		if e.err == nil && !e.Subfolder {
			files = append(files, e.Object)
			continue
		}
		next := part{err: e.err, key: e.Key}
		if e.err == nil {
			next.job = open(e.Key)
		}
		if len(files) > 0 {
			parts, files = append(parts, part{files: files}), files[len(files):]
		}
		parts = append(parts, next)
	}
	return append(parts, part{files: files})
}

// A mergeJob hands on the next batch of a large sorter.
type mergeJob struct {
	*sorter
	open  func(folder string) job
	merge *merge
}

func (j *mergeJob) run(context.Context) plan {
	if j.merge == nil {
		j.merge, j.runs = newMerge(j.runs), nil
	}
	parts := partsOf(j.merge.next(batchSize), batchSize, j.open)
	switch {
	case j.merge.err != nil:
		return just(part{err: fmt.Errorf("reading a large folder back from a temporary file: %w", j.merge.err)})
	case j.merge.Len() > 0:
		return just(append(parts, part{job: j})...)
	}
	j.space.inMemory.Add(-j.inMemory)
	return just(parts...)
}

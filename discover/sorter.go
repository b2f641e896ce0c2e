package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/store"
)

const (
	// batchSize is how many entries are handed on at a time.
	batchSize = 4096
	// sortMemory is how many entries a listing sorts in memory, in all its
	// folders together, before it turns to a temporary file: about 50 MB.
	sortMemory = 300_000
)

// A sorter puts the entries of one folder or prefix in key order, however many there are.
type sorter struct {
	space   *spillSpace
	entries []sortEntry
	counted int // how many of entries are in space.inMemory
	runs    []*run
}

// A sortEntry is a selected file, a folder to list, or a failure.
type sortEntry struct {
	store.Object
	Subfolder bool
	err       error
}

func byKey(a, b sortEntry) int { return strings.Compare(a.Key, b.Key) }

// add takes an entry of a tree.
func (s *sorter) add(e store.Entry) error {
	return s.push(sortEntry{Object: e.Object, Subfolder: isFolder(e.Key), err: e.Err})
}

func (s *sorter) push(e sortEntry) error {
	s.entries = append(s.entries, e)
	if len(s.entries)-s.counted < batchSize {
		return nil
	}
	s.counted += batchSize
	if s.space.inMemory.Add(batchSize) <= sortMemory {
		return nil
	}
	slices.SortFunc(s.entries, byKey)
	// Errors cannot be written out, so they become a run that stays in memory.
	failures := new(run)
	s.entries = slices.DeleteFunc(s.entries, func(e sortEntry) bool {
		if e.err != nil {
			failures.loaded = append(failures.loaded, e)
		}
		return e.err != nil
	})
	written, err := s.space.write(s.entries)
	if err != nil {
		return fmt.Errorf("sorting a large folder in a temporary file (set TMPDIR, or list it unsorted): %w", err)
	}
	s.runs, s.entries = append(s.runs, written, failures), nil
	s.release()
	return nil
}

func (s *sorter) release() {
	s.space.inMemory.Add(-int64(s.counted))
	s.counted = 0
}

// parts returns the entries in order, with a job from open for each folder.
// Where they are many, the last part is a job that goes on with them.
func (s *sorter) parts(open func(folder string) job) []part {
	slices.SortFunc(s.entries, byKey)
	if s.counted == 0 && s.runs == nil {
		return partsOf(s.entries, open)
	}
	return []part{{job: &mergeJob{sorter: s, open: open}}}
}

func partsOf(entries []sortEntry, open func(folder string) job) []part {
	var parts []part
	files := make([]store.Object, 0, len(entries))
	for _, e := range entries {
		next := part{err: e.err, key: e.Key}
		if e.err == nil && !e.Subfolder {
			files = append(files, e.Object)
			continue
		}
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
	var err error
	if j.merge == nil {
		j.merge, err = newMerge(append(j.runs, &run{loaded: j.entries}))
	}
	var batch []sortEntry
	if err == nil {
		batch, err = j.merge.next(batchSize)
	}
	if err != nil {
		return just(part{err: fmt.Errorf("reading back a large folder from a temporary file: %w", err)})
	}
	parts := partsOf(batch, j.open)
	if len(batch) < batchSize {
		j.release()
		return just(parts...)
	}
	return just(append(parts, part{job: j})...)
}

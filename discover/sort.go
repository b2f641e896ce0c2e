package discover

import (
	"iter"
	"slices"

	"example.com/sluice/store"
)

// Sorted yields files in key order, in bounded memory. It ends at the first error.
func Sorted(files iter.Seq2[store.Object, error]) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		s := sorter{space: new(spillSpace)}
		defer s.space.close()
		for file, err := range files {
			if err == nil {
				err = s.add(sortEntry{Object: file})
			}
			if err != nil {
				yield(store.Object{}, err)
				return
			}
		}
		merge := newMerge(append(s.runs, &run{loaded: slices.Collect(s.drain)}))
		for merge.err == nil && merge.Len() > 0 {
			for e := range merge.next(batchSize) {
				if !yield(e.Object, nil) {
					return
				}
			}
		}
		if merge.err != nil {
			yield(store.Object{}, merge.err)
		}
	}
}

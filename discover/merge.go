package discover

import (
	"cmp"
	"container/heap"
	"encoding/gob"
	"iter"
)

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

// load reads the next block if the last is used up.
func (r *run) load() error {
	if len(r.loaded) > 0 || len(r.blocks) == 0 {
		return nil
	}
	block := r.blocks[0]
	r.loaded, r.blocks = nil, r.blocks[1:]
	return gob.NewDecoder(block).Decode(&r.loaded)
}

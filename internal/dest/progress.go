package dest

import "sync/atomic"

// A Progress reports each byte of one file once, however often it is read.
type Progress struct{ furthest atomic.Int64 }

// Reach says that some reading has got this far.
func (p *Progress) Reach(offset int64, observer Observer) {
	for before := p.furthest.Load(); offset > before; before = p.furthest.Load() {
		if p.furthest.CompareAndSwap(before, offset) {
			observer.Moved(offset - before)
		}
	}
}

// Reading returns the callback for one more reading from the file's start.
func (p *Progress) Reading(observer Observer) (moved func(n int64)) {
	var offset atomic.Int64
	return func(n int64) { p.Reach(offset.Add(n), observer) }
}

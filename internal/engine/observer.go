package engine

import (
	"errors"
	"sync"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// maxSameContentNotes leaves room in a summary for the notes that matter more. The rest are counted.
const maxSameContentNotes = 10

// A runObserver turns what a sink reports into the run's counts.
type runObserver struct {
	run    *Run
	target *target
	entity int
	// changed is nil once it is too late to look at a file again.
	changed *changedFiles
}

// changedFiles collects the files that are to be looked at again.
type changedFiles struct {
	mu    sync.Mutex
	files []changedFile
}

func (c *changedFiles) keep(f changedFile) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.files) == maxChanged {
		return false
	}
	c.files = append(c.files, f)
	return true
}

func (w *runObserver) Moved(n int64)            { w.run.moved.Add(n) }
func (w *runObserver) Note(note remedy.Message) { w.run.note(note) }

func (w *runObserver) Done(result dest.Result) {
	if result.Outcome == dest.Removed {
		w.run.count(w.target, Tally{Removed: result.Rows})
		return
	}
	if dest.MovedOn(result.Err) {
		if !w.changed.keep(changedFile{result.File, w.entity, w.target, errors.Is(result.Err, store.ErrNotFound)}) {
			w.run.leaveUnsettled(w.target, result.File)
		}
		return
	}
	if result.Outcome == dest.Unchanged && w.run.opts.Resumed {
		result.Outcome = dest.Delivered
	}
	if result.SameAs != "" && !result.Repeated && w.run.sameContent.Add(1) <= maxSameContentNotes {
		name, other := result.File.Source.URL(result.File.Key), w.run.source.display(result.SameAs)
		if other == name {
			other = "an earlier file of that name"
		}
		w.run.note(remedy.Sprintf("%s has the same content as %s", name, other))
	}
	tally := tallyOf(result)
	if tally.Delivered+tally.Marked > 0 && w.changed != nil && w.run.parts[w.entity].FailIfEmpty {
		w.run.noteFilled(w.entity)
	}
	w.run.report(w.target, result, tally)
}

func tallyOf(result dest.Result) Tally {
	switch {
	case errors.As(result.Err, new(*store.Error)):
		return Tally{Failed: 1, Unread: 1}
	case result.Outcome == dest.Failed:
		return Tally{Failed: 1}
	case result.Outcome == dest.Unchanged || result.Repeated:
		return Tally{}
	case result.Outcome == dest.Duplicate:
		return Tally{Duplicates: 1}
	case result.Outcome == dest.Outdated:
		return Tally{Outdated: 1}
	case result.Outcome == Marked:
		return Tally{Marked: 1}
	case result.Outcome == dest.Ignored:
		return Tally{Ignored: 1}
	}
	tally := Tally{Delivered: 1, Bytes: result.File.Size, Rows: result.Rows, Rejected: result.Rejected, Superseded: result.Superseded}
	if result.Replaced {
		tally.Replaced = 1
	}
	if result.SameAs != "" {
		tally.SameContent = 1
	}
	return tally
}

package engine

import (
	"errors"
	"fmt"
	"sync"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A watcher turns what a sink reports into the run's counts.
type watcher struct {
	run    *Run
	target *target

	mu       sync.Mutex
	restless []dest.File
}

func (w *watcher) Moved(n int64)            { w.run.moved.Add(n) }
func (w *watcher) Note(note remedy.Message) { w.run.note(note.Text) }

func (w *watcher) Done(result dest.Result) {
	if dest.MovedOn(result.Err) {
		if !w.keep(result.File) {
			w.run.leaveUnsettled(w.target, result.File)
		}
		return
	}
	if result.Outcome == dest.Unchanged && w.run.opts.Resumed {
		result.Outcome = dest.Delivered
	}
	if result.SameAs != "" && !result.Repeated {
		w.run.note(fmt.Sprintf("%s has the same content as %s", result.File.Source.URL(result.File.Key), w.run.source.display(result.SameAs)))
	}
	w.run.report(w.target, result, tallyOf(result))
}

func (w *watcher) keep(f dest.File) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.restless) == mostRestless {
		return false
	}
	w.restless = append(w.restless, f)
	return true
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

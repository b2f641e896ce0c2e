package engine

import (
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/remedy"
)

// The engine's own outcomes, beside those of a sink.
const (
	Marked    dest.Outcome = "marked"
	Vanished  dest.Outcome = "vanished"
	Unsettled dest.Outcome = "unsettled"
	Deleted   dest.Outcome = "deleted"
	Archived  dest.Outcome = "archived"
)

// A Report says what a run did with one file. A run that makes a second pass
// may report a file twice, and then the later report stands.
type Report struct {
	// File is the source file's URL as a user would type it, and Path its path
	// below the datastore.
	File    string       `json:"file"`
	Path    string       `json:"path"`
	Key     string       `json:"-"`
	Table   string       `json:"table,omitempty"`
	Outcome dest.Outcome `json:"outcome"`
	Size    int64        `json:"size"`
	Rows    int64        `json:"rows,omitempty"`
	Error   string       `json:"error,omitempty"`
	// As is the copy's path below the destination, where a template gives it one.
	As string `json:"as,omitempty"`
	// Remedies are the options and commands that Error names.
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
}

// Progress is a view of a run that is under way.
type Progress struct {
	Summary
	// Discovering says that the totals are still growing.
	Discovering bool
	// Moved counts source bytes, those of unfinished files included.
	Moved int64
}

// Summary returns what this Run has done so far.
func (r *Run) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.summary.clone()
	s.Requests, s.Scanned = r.listing.Requests.Load(), r.listing.Scanned.Load()
	return s
}

// TakeSummary returns what this Run has done since the last call. Called between
// the batches of Discover, it gives the counts to save with each cursor.
func (r *Run) TakeSummary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.summary
	r.summary = Summary{}
	s.Requests, s.Scanned = r.listing.Requests.Swap(0), r.listing.Scanned.Swap(0)
	return s
}

// Progress returns the state of the run. Any goroutine may call it.
func (r *Run) Progress() Progress {
	return Progress{Summary: r.Summary(), Discovering: r.discovering.Load(), Moved: r.moved.Load()}
}

// count adds to the tally of the run and, unless it is nil, of a target.
func (r *Run) count(t *target, more Tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.summary.add(more); t != nil {
		r.summary.addToTable(t.table, more)
		r.summary.noteTemplate(t.table, t.named)
	}
}

// noteFilled records that an entity had something to deliver.
func (r *Run) noteFilled(entity int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.noteFilled(entity)
}

// report counts one file's outcome and passes it on.
func (r *Run) report(t *target, result dest.Result, tally Tally) {
	r.count(t, tally)
	if result.Err == nil && r.opts.OnFile == nil {
		return
	}
	f := result.File
	report := Report{File: f.Source.URL(f.Key), Path: f.Path, Key: f.Key, Outcome: result.Outcome, Size: f.Size, Rows: result.Rows}
	if t != nil {
		report.Table = t.table
	}
	if f.Copying != nil && f.Copying.As != nil {
		report.As, _ = f.CopyPath() // a file that can have no path fails when it is sent
	}
	if result.Err != nil {
		problem := remedy.Of(result.Err)
		report.Error, report.Remedies = r.opts.spell(problem), problem.Remedies
		r.listFailure(report.File, problem)
	}
	if r.opts.OnFile != nil {
		r.callbacks.Lock()
		defer r.callbacks.Unlock()
		r.opts.OnFile(report)
	}
}

func (r *Run) fail(t *target, f dest.File, err error) {
	r.report(t, dest.Result{File: f, Outcome: dest.Failed, Err: err}, Tally{Failed: 1})
}

// failListing records that some of a part's selection could not be listed.
func (r *Run) failListing(p *part, err error) {
	r.count(p.target, Tally{Unlisted: 1})
	r.listFailure("", remedy.Of(err))
}

func (r *Run) listFailure(file string, problem remedy.Message) {
	failure := Failure{File: file, Error: r.opts.spell(problem)}
	fault := faultOf(failure)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.list(failure)
	r.summary.addFault(fault)
	r.summary.name(problem.Remedies)
}

func (r *Run) note(note remedy.Message) {
	text := r.opts.spell(note)
	r.mu.Lock()
	before := len(r.summary.Notes)
	r.summary.note(text)
	r.summary.name(note.Remedies)
	fresh := len(r.summary.Notes) > before
	r.mu.Unlock()
	if fresh && r.opts.OnNote != nil {
		r.callbacks.Lock()
		defer r.callbacks.Unlock()
		r.opts.OnNote(text)
	}
}

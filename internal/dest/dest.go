// Package dest defines a destination: something that takes files and keeps the
// ledger of what it took. Its subpackages copy files and load tables.
package dest

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A File is one version of a source file that is due.
type File struct {
	store.Object
	Source store.Store
	// Path is the key below the datastore's URL.
	Path string
	// Format says how a table reads the file.
	Format *format.Options
	// Labels are the columns that a table takes from the file's path.
	Labels []Label
	// Reading is set for tables, and shared by the files that one entry selects.
	Reading *Reading
	// Copying may be set for copies, and is shared in the same way.
	Copying *Copying
}

// A Reading is how some files are read, in a form that a table can remember.
type Reading struct {
	// Fingerprint differs if the same file could give other rows. It is stored in
	// each file's entry.
	Fingerprint string
	// Recipe is what it takes to open and read such a file again, as JSON, without secrets.
	Recipe json.RawMessage
	// Labels returns those of another file, by its ID, or false if the entry does not select it.
	Labels func(id string) ([]Label, bool)
}

// Entry returns what a ledger records of this version of the file.
func (f File) Entry(state ledger.State) ledger.Entry {
	e := ledger.Entry{
		ID: f.ID(), Path: f.Path, Status: ledger.Status{State: state, Version: f.Version()},
		Size: f.Size, ModTime: f.ModTime, At: time.Now(),
	}
	if state == ledger.Marked && f.Copying != nil && f.Copying.As != nil {
		e.As, _ = f.CopyPath() // one that can have none keeps its own
	}
	return e
}

// ID returns the file's identity in a ledger.
func (f File) ID() string { return f.Source.ID(f.Key) }

// A Label is a value that every row of a file shares.
type Label struct{ Column, Value string }

// An Outcome says what a run did with one file.
type Outcome string

// The outcomes of a delivery.
const (
	Delivered Outcome = "delivered"
	Unchanged Outcome = "unchanged" // another run got there first
	Duplicate Outcome = "duplicate" // left out, since another name brought the same bytes
	Ignored   Outcome = "ignored"   // changed, and left out by --on-change ignore
	Failed    Outcome = "failed"
	// Outdated is a file that was left out, since a newer one stands in for it.
	Outdated Outcome = "superseded"
	// Removed reports no file, but the Rows that the end of a replace took out of a table.
	Removed Outcome = "removed"
)

// A Result reports on one file, once its outcome is durable.
type Result struct {
	File    File
	Outcome Outcome
	// Err is the cause of a failure. If the source has [MovedOn], nothing was recorded.
	Err error
	// Replaced says that an earlier version of the file had been delivered.
	Replaced bool
	// Repeated says that this same run had delivered the file before Finish made
	// it due again, so a summary has counted it already.
	Repeated bool
	// Rows were loaded, Rejected went to the rejects table, and Superseded are
	// an earlier version's rows that were moved aside.
	Rows, Rejected, Superseded int64
	// SameAs is the ID of another file that brought the same bytes.
	SameAs string
}

// An Observer hears of a delivery's progress, from any goroutine.
type Observer interface {
	// Moved reports that n more source bytes have been handled.
	Moved(n int64)
	// Done is called once for each file, unless the delivery stops early.
	Done(Result)
	// Note passes on something that the user should read, such as a new column.
	Note(remedy.Message)
}

// A Sink is one destination: a folder or a table.
//
// A run calls Deliver any number of times and then Finish. The service spreads
// those calls over several Sinks and processes, so whatever must last for a run
// is kept in the destination or its ledger.
type Sink interface {
	ledger.Ledger

	// Get returns the entries that exist among these IDs.
	Get(ctx context.Context, ids []string) (map[string]ledger.Entry, error)

	// Relocate gives the files whose IDs begin with from another beginning, all or
	// none, and counts them.
	Relocate(ctx context.Context, from, to string) (int64, error)

	// Deliver takes each file that is still due, in parallel and in bounded
	// memory. A bad file fails alone and whole, and is recorded as failed. An
	// error means that the destination itself failed or that ctx ended.
	Deliver(ctx context.Context, files iter.Seq[File], observer Observer) error

	// Finish ends a run. If it returns true, the run has made some of its own
	// files due again, say to give a new column another type: the caller must
	// offer all of the run's files to Deliver once more, and call Finish again.
	Finish(ctx context.Context, run Run, observer Observer) (again bool, err error)

	Close() error
}

// A Run describes a run that is ending.
type Run struct {
	// Complete says that the whole selection was listed and that no file failed.
	Complete bool
	// Partial says that the source withheld some of the selection, by failing to
	// list or to serve it. Those files have yet to count in type inference.
	Partial bool
	// Selected counts the files of the selection, due or not.
	Selected int64
}

// MovedOn reports whether err says that a source file has changed or gone since
// it was listed, which is no fault of the file's.
func MovedOn(err error) bool {
	return errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound)
}

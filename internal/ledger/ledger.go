// Package ledger records which version of which file a destination has received.
package ledger

import (
	"context"
	"iter"
	"time"
)

// A State says what became of the latest version of a file that was seen.
// Ledgers store these words.
type State string

// The states of an entry.
const (
	Delivered State = "delivered"
	Marked    State = "marked"    // recorded as delivered without being sent
	Duplicate State = "duplicate" // left out, since another name brought the same bytes
	Archived  State = "archived"  // delivered and moved away, so another version is a new file
	Skipped   State = "skipped"   // set aside by the user or by --on-change ignore
	Failed    State = "failed"    // every run tries it again
	Forgotten State = "forgotten" // due again, in place of what it delivered
)

// A Status is the part of an entry that decides whether a file is due. The zero
// Status stands for a file that the ledger has never seen.
type Status struct {
	State State `json:"state"`
	// Version is a store.Object's Version.
	Version string `json:"version"`
}

// Due reports whether this version of the file has yet to be delivered.
func (s Status) Due(version string) bool {
	return s.Version != version || s.State == Failed || s.State == Forgotten
}

// An Entry is all that a ledger knows of one source file.
type Entry struct {
	// ID is the file's canonical URL. Like a key, it need not be UTF-8.
	ID string `json:"file"`
	// Path is the file's path below the datastore that it came from.
	Path string `json:"path"`
	Status
	Size    int64     `json:"size"`
	ModTime time.Time `json:"modified"`
	// Hash and Rows describe what the destination holds. They outlast a later
	// version that fails.
	Hash  string `json:"hash,omitempty"`
	Rows  int64  `json:"rows,omitempty"`
	Error string `json:"error,omitempty"`
	// At is when the state was recorded.
	At time.Time `json:"at"`

	// Copy is the path, below a folder, of the copy that was last sent there. It
	// is empty if none was, as for a file that was only marked.
	Copy     string `json:"copy,omitempty"`
	CopySize int64  `json:"-"`
	// Held is the version that a folder counts as delivered, which another
	// version would change. Forgetting or archiving the file clears it.
	Held string `json:"-"`
	// Archivals counts the earlier files of this name that were archived.
	Archivals int64 `json:"-"`
}

// A Query picks entries. Its zero value picks all.
type Query struct {
	Prefix   string // the ID begins with this
	After    string // the ID sorts after this, for paging
	Contains string // the ID holds this text
	State    State
}

// A Ledger belongs to one destination. It is safe for concurrent use.
type Ledger interface {
	// Lookup returns the status of each ID, in the same order. It is fastest
	// for about a thousand IDs that are neighbours in byte order.
	Lookup(ctx context.Context, ids []string) ([]Status, error)

	// Entries yields entries in byte order of their IDs, in bounded memory. The
	// caller may write to the ledger while it iterates.
	Entries(ctx context.Context, q Query) iter.Seq2[Entry, error]

	// Record stores entries without delivering anything. An existing entry keeps
	// its record of what the destination holds.
	Record(ctx context.Context, entries []Entry) error
}

// Occupies returns the path that the entry has in its folder, if any.
func (e Entry) Occupies() string {
	if e.Copy == "" && e.Held != "" {
		return e.Path
	}
	return e.Copy
}

// After returns e as the successor of an earlier entry, when nothing was sent.
func (e Entry) After(earlier Entry) Entry {
	if earlier.ID != "" {
		e.Hash, e.Rows = earlier.Hash, earlier.Rows
	}
	e.Copy, e.CopySize, e.Held, e.Archivals = earlier.Copy, earlier.CopySize, earlier.Held, earlier.Archivals
	if wasArchived := earlier.State == Archived; e.State == Archived && !wasArchived {
		e.Archivals++
	} else if wasArchived && (e.State == Forgotten || e.State == Delivered) {
		e.Archivals-- // the same file is expected back, or never left
	}
	switch e.State {
	case Delivered, Marked:
		e.Held = e.Version
	case Forgotten, Archived:
		e.Held = ""
	}
	return e
}

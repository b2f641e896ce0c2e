package ledger

import (
	"cmp"
	"time"

	"example.com/sluice/internal/remedy"
)

// A State says what became of the latest version of a file that was seen.
// Ledgers store these words.
type State string

// The states of an entry.
const (
	Delivered  State = "delivered"
	Marked     State = "marked"     // recorded as delivered without being sent
	Duplicate  State = "duplicate"  // left out, since another name brought the same bytes
	Superseded State = "superseded" // a newer file stands in for it
	Archived   State = "archived"   // delivered and moved away, so another version is a new file
	Skipped    State = "skipped"    // set aside by the user, or ignored when it changed
	Unloaded   State = "unloaded"   // set aside, and its rows taken out of the table
	Failed     State = "failed"     // every run tries it again
	Forgotten  State = "forgotten"  // due again, in place of what it delivered
)

// SetAside reports whether the version is to be left out, even of a replaced table.
func (s State) SetAside() bool { return s == Skipped || s == Unloaded }

// Received reports whether the destination has no more need of the version.
func (s State) Received() bool {
	return s == Delivered || s == Duplicate || s == Superseded || s == Archived
}

// A Status is the part of an entry that every run reads for every file. The zero
// Status stands for a file that the ledger has never seen.
type Status struct {
	State State `json:"state"`
	// Version is a store.Object's Version.
	Version string `json:"version"`
	// ReadWith is a fingerprint of the options under which its rows were read, if known.
	ReadWith string `json:"-"`
}

// Due reports whether this version of the file has yet to be dealt with. [Decide] says how.
func (s Status) Due(version string) bool {
	return s.Version != version || s.State == Failed || s.State == Forgotten
}

// An Entry is all that a ledger knows of one source file. Staged copies are
// recorded with encoding/gob, so its fields keep their names.
type Entry struct {
	// ID is the file's canonical URL. Like a key, it need not be UTF-8.
	ID string `json:"file"`
	// Path is the file's path below the datastore that it came from.
	Path string `json:"path"`
	Status
	Size    int64     `json:"size"`
	ModTime time.Time `json:"modified"`
	// Error says why the version failed or was left out, and names Remedies.
	Error    string          `json:"error,omitempty"`
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
	// At is when the state was recorded.
	At time.Time `json:"at"`

	// The rest describes what the destination holds of the file, and outlasts a
	// later version that fails or is left out.

	// Held is the version that it holds. Forgetting the file clears it.
	Held     string `json:"-"`
	HeldSize int64  `json:"-"`
	// Hash is that of the held bytes or, for a duplicate, of those that stand in for it.
	Hash string `json:"hash,omitempty"`
	Rows int64  `json:"rows,omitempty"`
	// Moved says that the held version was archived, so what takes its name is another file.
	Moved bool `json:"-"`

	// Copy is the path, below a folder, of the copy or output that was last sent
	// there. It is empty if none was, as for a file that was only marked.
	Copy     string `json:"copy,omitempty"`
	CopySize int64  `json:"-"`
	// As is the path that its copy would have, if that is not Path.
	As string `json:"-"`
	// Archivals counts the earlier files of this name that were archived.
	Archivals int64 `json:"-"`

	// LoadedAt is the _loaded_at of its rows in a table, in microseconds since 1970.
	LoadedAt int64 `json:"-"`
	// Since is the earliest _loaded_at of its rows. Older ones with the same _file
	// were kept, and stay whatever follows. It is zero if there are none.
	Since int64 `json:"-"`
	// Span bounds where those rows lie, if the table can tell.
	Span Span `json:"-"`
	// KeySum adds up the hashes of its rows' keys, if a database upserted them.
	KeySum int64 `json:"-"`
	// Rank orders it among other files: the time at which it first had the held
	// bytes, in nanoseconds since 1970.
	Rank int64 `json:"-"`
	// Original says that it is the one file by which a table's ledger finds Hash.
	Original bool `json:"-"`
	// Revision and Run are the table's revision and the run that loaded it.
	Revision int64  `json:"-"`
	Run      string `json:"-"`
}

// A Span is a range of positive numbers by which a table orders its rows. The zero Span says nothing.
type Span struct{ First, Last int64 }

// Holds reports whether the destination counts as having some version of the file.
func (e Entry) Holds() bool { return e.Held != "" || e.LoadedAt != 0 }

// Occupies returns the path that the entry has in its folder, if any.
func (e Entry) Occupies() string {
	if e.Copy == "" && e.Held != "" {
		return cmp.Or(e.As, e.Path)
	}
	return e.Copy
}

// After returns e as the successor of an earlier entry, when nothing was sent.
// Every change of state that delivers nothing goes through here.
func (e Entry) After(earlier Entry) Entry {
	next := earlier
	if earlier.ID == "" {
		next.Hash, next.Rows = e.Hash, e.Rows
	}
	next.ID, next.Path, next.State, next.Version = e.ID, e.Path, e.State, e.Version
	next.Size, next.ModTime, next.Error, next.Remedies, next.At = e.Size, e.ModTime, e.Error, e.Remedies, e.At
	if wasArchived := earlier.State == Archived; e.State == Archived && !wasArchived {
		next.Archivals++
	} else if wasArchived && (e.State == Forgotten || e.State == Delivered) {
		next.Archivals-- // the same file is expected back, or never left
	}
	switch e.State {
	case Delivered:
		next.Held, next.Moved = e.Version, false
	case Marked:
		if earlier.Moved { // it is another file, of which nothing was read
			next.Hash, next.Rows, next.Original, next.Copy, next.CopySize = "", 0, false, "", 0
			if earlier.LoadedAt != 0 {
				next.LoadedAt, next.Since = earlier.LoadedAt+1, earlier.LoadedAt+1
			}
		}
		next.Held, next.Moved, next.As = e.Version, false, e.As
	case Archived:
		next.Moved = true
	case Forgotten:
		next.Held = ""
	}
	return next
}

// Fail returns e in the state [Failed], for this reason.
func (e Entry) Fail(err error) Entry {
	problem := remedy.Of(err)
	e.State, e.Error, e.Remedies = Failed, problem.Text, problem.Remedies
	return e
}
